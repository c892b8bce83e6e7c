import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { isIPv6 } from 'node:net';
import { text } from 'node:stream/consumers';
import { SnowflakeConfigError } from '../../errors.js';
import { show, showCause } from '../../show.js';

/** Where `kubernetesStore` finds the API server. In a pod, each has a default. */
export interface KubernetesStoreOptions {
  /** The Kubernetes namespace that holds the Leases. Default: the pod's own. */
  namespace?: string;
  /** The API server's `https://` URL. Default: from `KUBERNETES_SERVICE_HOST` and `_PORT`. */
  server?: string;
  /** The certificate of the server's authority, as PEM text. Default: the service account's. */
  ca?: string | Uint8Array;
  /** A file with a bearer token, which is read for each call. Default: the service account's. */
  tokenFile?: string;
}

/** `body` is absent if the server refused with one of the reasons that the caller expected. */
export interface Reply<T> {
  body?: T;
  /** The server's clock in Unix ms, rounded down to a second. */
  date: number;
}

/** One call to the Leases of a namespace. `path` follows `.../leases`. */
export type LeaseApi = <T>(
  method: 'GET' | 'POST' | 'PUT',
  path: string,
  expected: string[],
  body?: object,
) => Promise<Reply<T>>;

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const OPTIONS = ['namespace', 'server', 'ca', 'tokenFile'];
/** A socket that is silent for this long is closed, whether it is idle or a call waits on it. */
const SILENCE_MS = 10_000;

export function isNamespaceName(name: unknown): name is string {
  return typeof name === 'string' && /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name);
}

/** @throws SnowflakeConfigError if an option is wrong, or has no default outside a pod. */
export function leaseApi(options: KubernetesStoreOptions): LeaseApi {
  const { server, namespace, ca, tokenFile } = withDefaults(options);
  const leases = `${server}/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
  const agent = new Agent({ ca, keepAlive: true, maxSockets: 4, timeout: SILENCE_MS });

  return async (method, path, expected, body) => {
    const headers = {
      // The token rotates.
      authorization: `Bearer ${readAccountFile(tokenFile)}`,
      'content-type': 'application/json',
      'user-agent': 'nestjs-snowflake-id',
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(leases + path, { method, agent, headers }, resolve).on('error', reject);
      call.on('timeout', () => call.destroy(new Error(`no answer within ${SILENCE_MS} ms`)));
      call.end(body && JSON.stringify(body));
    });
    const {
      statusCode = 0,
      statusMessage,
      headers: { date = '', 'content-type': type },
    } = response;
    const content = await text(response);
    const reply = type?.startsWith('application/json') ? JSON.parse(content) : {};
    if (statusCode < 300 && reply.kind) return { body: reply, date: Date.parse(date) };
    if (expected.includes(reply.reason)) return { date: Date.parse(date) };
    throw refusal(namespace, statusCode, reply.message ?? statusMessage);
  };
}

function withDefaults(options: KubernetesStoreOptions) {
  const wrong = (what: string): Error => new SnowflakeConfigError(`kubernetesStore() ${what}.`);
  const isObject = typeof options === 'object' && options !== null;
  if (!isObject || Object.keys(options).some((name) => !OPTIONS.includes(name))) {
    throw wrong(`takes only an object with the options ${OPTIONS.join(', ')}`);
  }
  const { server = serverOfPod() } = options;
  if (!/^https:\/\/[^@?#]+$/.test(server) || !URL.canParse(server)) {
    throw wrong('needs a server such as https://10.0.0.1:6443, with no login or query in it');
  }
  const { namespace = readAccountFile(`${ACCOUNT}/namespace`) } = options;
  if (!isNamespaceName(namespace)) {
    throw wrong(`was given the namespace ${show(namespace)}, but needs a name such as "orders"`);
  }
  const { ca = readAccountFile(`${ACCOUNT}/ca.crt`), tokenFile = `${ACCOUNT}/token` } = options;
  const pem = ca instanceof Uint8Array ? Buffer.from(ca).toString() : String(ca);
  if (!pem.includes('-----BEGIN')) throw wrong('needs ca as PEM text, not as a path or in base64');
  return { server: server.replace(/\/+$/, ''), namespace, ca: pem, tokenFile };
}

function serverOfPod(): string {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (host) return `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  throw new SnowflakeConfigError(
    'The Kubernetes store needs a pod, but KUBERNETES_SERVICE_HOST is not set. Elsewhere, use another store, such as file:.snowflake, or give kubernetesStore() its server, ca, tokenFile and namespace.',
  );
}

function readAccountFile(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch (cause) {
    throw new SnowflakeConfigError(
      `The Kubernetes store cannot read its service account (${showCause(cause)}). In a pod, set automountServiceAccountToken to true. Elsewhere, give kubernetesStore() its ca, tokenFile and namespace.`,
      { cause },
    );
  }
}

function refusal(namespace: string, status: number, message: string): Error {
  // A full quota is a 403 too, and no Role helps with that.
  const user = status === 403 && /User "(.+?)" cannot/.exec(message)?.[1];
  if (!user) return new Error(`the Kubernetes API answered ${status}: ${message}`);
  const [, home, account] = /^system:serviceaccount:(.+):(.+)$/.exec(user) ?? [];
  const subject = account
    ? `{ kind: ServiceAccount, name: "${account}", namespace: "${home}" }`
    : `{ kind: User, name: "${user}" }`;
  // Named after the account, so that applying it takes no other service's binding away.
  const name = `snowflake-id-${account ? `${home}-${account}` : user.replace(/\W/g, '-')}`;
  return new SnowflakeConfigError(
    `The node store may not use its Leases (${message}). Give it this Role, with kubectl apply:
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: ${name}, namespace: "${namespace}" }
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: ${name}, namespace: "${namespace}" }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ${name} }
subjects:
  - ${subject}
`,
  );
}
