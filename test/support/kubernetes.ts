// A real API server with its etcd, on loopback. Nothing runs pods.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { loadAll } from 'js-yaml';
import { makeCertificate } from './certificate.js';
import { freePort, launch } from './servers.js';
import { until } from './until.js';

export type Cluster = Awaited<ReturnType<typeof startKubernetes>>;

export const MANIFEST = readFileSync('docs/kubernetes.yaml', 'utf8');

/** Tests may themselves run in a pod, whose cluster they must never reach. */
export function leaveOwnCluster(): void {
  for (const name of Object.keys(process.env)) {
    if (name.startsWith('KUBERNETES_')) delete process.env[name];
  }
}

/** Needs `kube-apiserver`, `etcd` and `openssl` on the PATH. */
export async function startKubernetes() {
  leaveOwnCluster();
  const etcd = await startEtcd();
  const home = homeIn(makeCertificate());
  const adminToken = randomUUID();
  writeFileSync(join(home.folder, 'tokens.csv'), `${adminToken},admin,1,system:masters\n`);
  const ca = readFileSync(join(home.folder, 'tls.crt'), 'utf8');
  const server = await launch({
    home,
    program: 'kube-apiserver',
    args: (port) => [
      `--etcd-servers=${etcd.url}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      '--tls-cert-file=tls.crt',
      '--tls-private-key-file=tls.key',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=RBAC',
      `--service-account-issuer=https://127.0.0.1:${port}`,
      '--service-account-key-file=tls.key',
      '--service-account-signing-key-file=tls.key',
    ],
    url: (port) => `https://127.0.0.1:${port}`,
    ready: /Serving securely/,
  }).catch(async (error: unknown) => {
    await etcd.stop();
    throw error;
  });

  /** One call as the administrator. */
  async function call(method: string, path: string, body?: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${adminToken}`, 'content-type': type };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(server.url + path, { method, headers, ca, agent: false }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
    const reply = await text(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${reply}`);
    return reply.startsWith('{') ? JSON.parse(reply) : reply;
  }

  const ready = () => until('it is ready', () => call('GET', '/readyz').catch(() => false), 90_000);
  await ready();

  /** Creates each object of `yaml`, and refuses a field that the server does not know. */
  async function apply(namespace: string, yaml: string): Promise<void> {
    for (const object of loadAll(yaml) as { apiVersion: string; kind: string }[]) {
      const group = object.apiVersion === 'v1' ? '/api/v1' : `/apis/${object.apiVersion}`;
      const path = `${group}/namespaces/${namespace}/${object.kind.toLowerCase()}s`;
      await call('POST', `${path}?fieldValidation=Strict`, object);
    }
  }

  /** Makes a namespace with the objects of `yaml`, and gives what a pod of its Deployment would have. */
  async function deploy(namespace: string, yaml = MANIFEST) {
    await call('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
    await apply(namespace, yaml);
    const { items } = await call('GET', `/apis/apps/v1/namespaces/${namespace}/deployments`);
    const { serviceAccountName, containers } = items[0].spec.template.spec;
    const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccountName}`;
    const { token } = (await call('POST', `${account}/token`, { spec: {} })).status;
    const folder = mkdtempSync(join(home.folder, 'account-'));
    for (const [name, content] of Object.entries({ token, namespace, 'ca.crt': ca })) {
      writeFileSync(join(folder, name), content);
    }
    return {
      /** For `kubernetesStore` in this process. */
      options: { server: server.url, ca, namespace, tokenFile: join(folder, 'token') },
      /** For a child process. */
      env: {
        ...Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value])),
        KUBERNETES_SERVICE_HOST: '127.0.0.1',
        KUBERNETES_SERVICE_PORT: `${server.port}`,
        SERVICE_ACCOUNT_FOLDER: folder,
        NODE_OPTIONS: `--import ${new URL('mount-service-account.js', import.meta.url).href}`,
      },
    };
  }

  return {
    ...server,
    call,
    apply,
    deploy,
    /** Crashes both programs, and starts them again on the same data. */
    async restart() {
      await server.kill();
      await etcd.restart();
      await server.restart();
      await ready();
    },
    async stop() {
      await server.stop();
      await etcd.stop();
    },
  };
}

async function startEtcd() {
  const peer = `http://127.0.0.1:${await freePort()}`;
  const url = (port: number) => `http://127.0.0.1:${port}`;
  return launch({
    home: homeIn(mkdtempSync(join(tmpdir(), 'snowflake-etcd-'))),
    program: 'etcd',
    args: (port) => [
      `--listen-client-urls=${url(port)}`,
      `--advertise-client-urls=${url(port)}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ],
    url,
    ready: /ready to serve client requests/,
  });
}

function homeIn(folder: string) {
  return { folder, options: { cwd: folder } };
}
