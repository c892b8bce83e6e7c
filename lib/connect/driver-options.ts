// What each driver is told about an address. The drivers disagree about TLS parameters, so those
// are taken out of the URL, and passed as options.
import { connect, isIP, type Socket } from 'node:net';
import type { ServerAddress } from './address.js';
import { tlsOptions } from './tls-options.js';
import { isAboutTls, type TlsPlan } from './tls-plan.js';

export interface Target extends ServerAddress {
  tls: TlsPlan;
}

/** Parameters of Prisma and of hosted databases. `mysql2` would print a warning for each. */
const UNKNOWN_TO_MYSQL2 = /^(?:schema|socket)$|_/;

/** The URL without its TLS parameters. The others stay exactly as they were written. */
export function driverUrl({ url, query }: Target, unwanted?: RegExp): string {
  const isKept = ([name]: string[]): boolean => !isAboutTls(name) && !unwanted?.test(name);
  const kept = query.split('&').filter((pair) => [...new URLSearchParams(pair)].some(isKept));
  return url.split('?')[0] + (kept.length > 0 ? `?${kept.join('&')}` : '');
}

function hostOf({ hosts }: Target): string {
  return hosts.replace(/:\d*$|[[\]]/g, '');
}

export function pgOptions(target: Target): object {
  const given = new URLSearchParams(target.query);
  const tls = tlsOptions(target.tls);
  // Before 8.23.1, pg does not tell Node the host if it is an IP address. Node then takes "localhost".
  const ssl = tls && { ...tls, host: given.get('host') || hostOf(target) || process.env.PGHOST };
  return {
    connectionString: driverUrl(target),
    // If the address says nothing about TLS, the application's `pg.defaults.ssl` still applies.
    ssl: target.tls.mode === 'disable' ? false : ssl,
    sslnegotiation: given.get('sslnegotiation') ?? undefined,
    enableChannelBinding: target.tls.given.channelBinding !== undefined,
  };
}

export function mysqlOptions(target: Target): object {
  const given = new URLSearchParams(target.query);
  const socketPath = given.get('socket') || given.get('socketPath') || undefined;
  const verifyIdentity = target.tls.mode === 'verify-full';
  const tls = tlsOptions(target.tls);
  const own = target.tls.given.driver?.value.replace(/^Amazon RDS$/, '"$&"');
  return {
    // A socket needs no host, but a URL with a login does.
    uri: driverUrl(target, UNKNOWN_TO_MYSQL2).replace(/@(?=\/|$)/, '@localhost'),
    socketPath,
    ssl: own ? JSON.parse(own) : tls && { ...tls, verifyIdentity },
    stream: verifyIdentity && !socketPath && isIP(hostOf(target)) ? connectToIp : undefined,
  };
}

/**
 * When the host is an IP address, mysql2 does not tell Node which host to look for in the
 * certificate. Node then takes the socket's `_host`, or else looks for "localhost".
 */
function connectToIp({ config }: { config: { host: string; port: number } }): Socket {
  const { host, port } = config;
  return Object.assign(connect({ host, port, noDelay: true }), { _host: host });
}
