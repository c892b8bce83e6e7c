import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { isIPv6 } from 'node:net';
import { text } from 'node:stream/consumers';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { SnowflakeConfigError } from '../../errors.js';
import { show, showCause } from '../../show.js';
import { ABANDON_MS } from '../time-limit.js';
import { isNamespaceName } from './namespace-name.js';
import { refusalError } from './refusals.js';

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

/** The options, checked and complete. */
type Cluster = Record<keyof KubernetesStoreOptions, string>;

export interface Reply<T> {
  /** Absent if the server refused with one of the caller's `expectedReasons`. */
  body?: T;
  /** The server's clock in Unix ms, rounded down to a second. */
  date: number;
}

/** One call to the Leases of a namespace. `path` follows `.../leases`. */
export type LeaseApi = <T>(
  method: 'GET' | 'POST' | 'PUT',
  path: string,
  expectedReasons: string[],
  body?: object,
) => Promise<Reply<T>>;

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const OPTIONS = ['namespace', 'server', 'ca', 'tokenFile'];

export function leaseApi({ server, namespace, ca, tokenFile }: Cluster): LeaseApi {
  const leases = `${server}/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
  const agent = new Agent({
    ca,
    checkServerIdentity: checkCertificate,
    keepAlive: true,
    maxSockets: 4,
    timeout: ABANDON_MS,
  });
  // An update comes last at start-up, so one that succeeds shows that the Role is complete.
  let hasUpdated = false;

  return async (method, path, expectedReasons, body) => {
    const headers = {
      // Kubernetes replaces the token in this file from time to time.
      authorization: `Bearer ${readAccountFile(tokenFile)}`,
      'content-type': 'application/json',
      'user-agent': 'nestjs-snowflake-id',
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(leases + path, { method, agent, headers }, resolve).on('error', reject);
      call.on('timeout', () => call.destroy(new Error(`no answer within ${ABANDON_MS} ms`)));
      call.end(body && JSON.stringify(body));
    });
    const {
      statusCode: status = 0,
      statusMessage,
      headers: { date = '', 'content-type': type, 'retry-after': retryAfter },
    } = response;
    const content = await text(response);
    const reply = type?.startsWith('application/json') ? JSON.parse(content) : {};
    if (status < 300 && reply.kind) {
      hasUpdated ||= method === 'PUT';
      return { body: reply, date: Date.parse(date) };
    }
    if (expectedReasons.includes(reply.reason)) return { date: Date.parse(date) };
    const message = reply.message ?? statusMessage;
    throw refusalError({ status, message, retryAfter }, namespace, hasUpdated);
  };
}

/** Node's own check, except that some releases of Node match no IPv6 address to any certificate. */
function checkCertificate(host: string, certificate: PeerCertificate): Error | undefined {
  if (isIPv6(host) && new X509Certificate(certificate.raw).checkIP(host)) return undefined;
  return checkServerIdentity(host, certificate);
}

/** @throws SnowflakeConfigError if an option is wrong, or has no default outside a pod. */
export function withDefaults(options: KubernetesStoreOptions): Cluster {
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
    'The Kubernetes store needs a pod, but KUBERNETES_SERVICE_HOST is not set. Outside a pod, use another store, such as file:.snowflake, or give kubernetesStore() its server, ca, tokenFile and namespace.',
  );
}

function readAccountFile(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch (cause) {
    throw new SnowflakeConfigError(
      `The Kubernetes store cannot read its service account (${showCause(cause)}). In a pod, set automountServiceAccountToken to true. Outside a pod, give kubernetesStore() its ca, tokenFile and namespace.`,
      { cause },
    );
  }
}
