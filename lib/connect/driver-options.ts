// What each driver is told about an address. The drivers disagree about TLS parameters, so those
// are taken out of the URL, and passed as options.
import { connect, isIP, type Socket } from 'node:net';
import { parametersOf, withoutParameters } from './address.js';
import { driverCheck } from './tls/driver-rules.js';
import { isAboutTls } from './tls/spellings.js';
import { tlsOptions } from './tls/tls-options.js';
import { planTls } from './tls/tls-plan.js';

/** Parameters of Prisma and of hosted databases. `mysql2` would print a warning for each. */
const UNKNOWN_TO_MYSQL2 = /^(?:schema|socket)$|_/;

export function pgOptions(url: string): object {
  const plan = planTls('postgres', url);
  return {
    connectionString: withoutParameters(url, (name) => name.startsWith('ssl')),
    // If the address says nothing about TLS, the application's `pg.defaults.ssl` still applies.
    ssl: plan.mode === 'disable' ? false : tlsOptions(plan),
    sslnegotiation: parametersOf(url).sslnegotiation,
  };
}

export function mysqlOptions(url: string): object {
  const plan = planTls('mysql', url);
  const given = parametersOf(url);
  const known = withoutParameters(
    url,
    (name, value) =>
      name !== plan.profile && (UNKNOWN_TO_MYSQL2.test(name) || isAboutTls(name, value)),
  );
  // A socket needs no host, but a URL with a login does.
  const options = { uri: known.replace(/@(?=\/|$)/, '@localhost'), socketPath: given.socket };
  const tls = plan.profile ? undefined : tlsOptions(plan);
  if (!tls) return options;

  const verifyIdentity = plan.mode === 'verify-full';
  // See `connectToIp`. An address that 0.2 could verify may rely on the check of "localhost".
  const keepsDriverCheck = driverCheck('mysql', 'mysql', given) && !given.sslrootcert;
  const host = new URL(options.uri).hostname.replace(/[[\]]/g, '');
  const checksIp =
    verifyIdentity && !keepsDriverCheck && isIP(host) && !given.socket && !given.socketPath;
  return { ...options, ssl: { ...tls, verifyIdentity }, ...(checksIp && { stream: connectToIp }) };
}

/**
 * When the host is an IP address, mysql2 does not tell Node which host to look for in the
 * certificate. Node then takes the socket's `_host`, or else looks for "localhost".
 */
function connectToIp({
  config: { host, port, keepAliveInitialDelay },
}: {
  config: { host: string; port: number; keepAliveInitialDelay?: number };
}): Socket {
  const socket = connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay });
  return Object.assign(socket, { _host: host });
}

export function ioredisOptions(url: string): { url: string; options?: object } {
  const plan = planTls('redis', url);
  if (plan.profile) return { url };
  // ioredis takes any text in ?tls= for "on", even "false".
  return { url: withoutParameters(url, isAboutTls), options: { tls: tlsOptions(plan) } };
}

export function redisOptions(url: string): { url: string; socket?: object } {
  const tls = tlsOptions(planTls('redis', url));
  return tls ? { url: url.replace(/^redis:/, 'rediss:'), socket: tls } : { url };
}

export function mongoOptions(url: string): { url: string; options?: object } {
  const tls = tlsOptions(planTls('mongodb', url));
  return { url: withoutParameters(url, isAboutTls), options: { ...tls, tls: tls !== undefined } };
}
