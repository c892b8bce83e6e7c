// Some spellings have had a fixed meaning for one driver since 0.2. An address that uses them keeps
// exactly that check, whatever else it holds: a weaker one would be unsafe, and a stricter one could
// stop a service that starts today.
import type { ServerAddress } from '../address.js';

/** What is checked: nothing, who signed the server's certificate, or its host name too. */
export type Check = 'no-verify' | 'verify-ca' | 'verify-full';

/** The parameters of an address, by their exact names. */
type Given = Partial<Record<string, string>>;

/** The check that the driver's own spellings ask for, if they turn TLS on. */
export function driverCheck(
  kind: ServerAddress['kind'],
  scheme: string,
  given: Given,
): Check | undefined {
  if (kind === 'postgres') return pgCheck(given);
  if (kind === 'mysql') return mysqlCheck(given);
  return scheme === 'rediss' ? 'verify-full' : undefined;
}

/** The parameter, if any, that holds whole TLS options in a form that only the driver can read. */
export function driverProfile(
  kind: ServerAddress['kind'],
  { ssl = '', tls = '' }: Given,
): { name: string; check: Check } | undefined {
  if (kind === 'redis' && /^RedisCloud(Fixed|Flexible)$/.test(tls)) {
    return { name: 'tls', check: 'verify-full' };
  }
  if (kind !== 'mysql' || !/^\s*\{|^"?Amazon RDS"?$/.test(ssl)) return undefined;
  if (/"rejectUnauthorized"\s*:\s*false/.test(ssl)) return { name: 'ssl', check: 'no-verify' };
  const checksName = /"verifyIdentity"\s*:\s*true/.test(ssl);
  return { name: 'ssl', check: checksName ? 'verify-full' : 'verify-ca' };
}

function pgCheck(given: Given): Check | undefined {
  const { ssl, sslmode, sslrootcert } = given;
  if (sslmode === 'disable') return undefined;
  if (given.uselibpqcompat === 'true') {
    if (sslmode === 'prefer' || (sslmode === 'require' && !sslrootcert)) return 'no-verify';
    const hasOwnCa = sslrootcert && sslrootcert !== 'system';
    if (hasOwnCa && (sslmode === 'require' || sslmode === 'verify-ca')) return 'verify-ca';
  }
  if (sslmode || sslrootcert || given.sslcert || given.sslkey) return 'verify-full';
  if (ssl === undefined && given.sslnegotiation === 'direct') return 'verify-full';
  const mode = ssl ?? process.env.PGSSLMODE ?? '';
  if (mode === 'no-verify') return 'no-verify';
  const verifying = ssl === undefined ? /^(prefer|require|verify-ca|verify-full)$/ : /^(true|1)$/;
  return verifying.test(mode) ? 'verify-full' : undefined;
}

function mysqlCheck(given: Given): Check | undefined {
  const { ssl, sslaccept, sslcert } = given;
  const mode = given['ssl-mode'] ?? given.sslmode ?? given.sslMode ?? '';
  const isOn = ssl ? ssl === 'true' : sslaccept || sslcert || /^(req|ver)/i.test(mode);
  if (!isOn) return undefined;
  if (sslaccept ? sslaccept === 'accept_invalid_certs' : /^req/i.test(mode)) return 'no-verify';
  return /ca$/i.test(mode) ? 'verify-ca' : 'verify-full';
}
