import { existsSync } from 'node:fs';
import { show } from '../../show.js';
import { parametersOf, schemeOf, type ServerAddress } from '../address.js';
import { driverCheck, driverProfile, type Check } from './driver-rules.js';
import {
  isAboutTls,
  meaningOf,
  REQUESTS,
  simplify,
  type Meaning,
  type Request,
} from './spellings.js';

export interface TlsParameter extends Meaning {
  name: string;
  value: string;
}

/** How a connection to an address uses TLS. It never falls back, so this holds once it has opened. */
export interface TlsPlan {
  /** `disable` if the address turns TLS off, and `undefined` if it asks for none. */
  mode: Check | 'disable' | undefined;
  /** The parameters that say something about TLS, and take effect. */
  used: TlsParameter[];
  /** The names of the others. */
  unused: string[];
  /** The name of a parameter that the driver reads by itself. No other then takes effect. */
  profile?: string;
}

const CHECK_OF: Partial<Record<Request, Check | 'disable'>> = {
  disable: 'disable',
  'verify-full': 'verify-full',
  'verify-ca': 'verify-ca',
  'no-verify': 'no-verify',
  'any-name': 'verify-ca',
  on: 'verify-full',
  'ca-only': 'verify-ca',
};

/** It connects to nothing. */
export function planTls(kind: ServerAddress['kind'], url: string): TlsPlan {
  const given = parametersOf(url);
  const parameters = Object.entries(given).flatMap(([name, value]) => {
    const meaning = meaningOf(name, value);
    return meaning ? [{ name, value, ...meaning }] : [];
  });
  const profile = driverProfile(kind, given);
  const mode = profile?.check ?? chooseMode(kind, url, parameters);
  const hasOwnTls = driverCheck(kind, schemeOf(url), given) !== undefined;
  const used = profile
    ? parameters.filter(({ name }) => name === profile.name)
    : withPrismaCa(parameters).filter(
        (parameter) => takesEffect(parameter, mode) && !(hasOwnTls && isForeignFile(parameter)),
      );
  const unused = Object.keys(given).filter(
    (name) => isAboutTls(name, given[name]) && !used.some((it) => it.name === name),
  );
  return { mode, used, unused, profile: profile?.name };
}

function chooseMode(
  kind: ServerAddress['kind'],
  url: string,
  parameters: TlsParameter[],
): TlsPlan['mode'] {
  const scheme = schemeOf(url);
  const fixed = driverCheck(kind, scheme, parametersOf(url));
  if (fixed) {
    // The way out that our errors recommend must work beside any other parameter.
    const isWaived = parameters.some(
      ({ name, asks }) => simplify(name) === 'sslmode' && asks === 'no-verify',
    );
    return isWaived ? 'no-verify' : fixed;
  }
  const asked = parameters.map(({ asks }) => asks);
  if (scheme === 'mongodb+srv') asked.push('on');
  const request = REQUESTS.find((it) => asked.includes(it));
  if (request === 'require') return kind === 'mysql' ? 'no-verify' : 'verify-full';
  return request && CHECK_OF[request];
}

/** To libpq, `sslcert` is the client's certificate, and comes with a key. To Prisma, it is the CA. */
function withPrismaCa(parameters: TlsParameter[]): TlsParameter[] {
  if (parameters.some(({ sets }) => sets === 'key')) return parameters;
  return parameters.map((it) => (it.name.toLowerCase() === 'sslcert' ? { ...it, sets: 'ca' } : it));
}

/**
 * Whether the parameter names a file that only another client has, such as one in Prisma's folder.
 * An address that gets TLS without such a file has connected since 0.2, and must go on doing so.
 */
function isForeignFile({ name, value, sets }: TlsParameter): boolean {
  const namesFile = sets !== undefined && sets !== 'passphrase';
  return namesFile && !/^(sslrootcert|sslcert|sslkey|ssl-ca)$/.test(name) && !existsSync(value);
}

function takesEffect({ asks, sets }: TlsParameter, mode: TlsPlan['mode']): boolean {
  if (mode === undefined || mode === 'disable') return asks === 'disable';
  if (sets) return sets !== 'unreadable' && (sets !== 'ca' || mode !== 'no-verify');
  if (asks === 'any-name') return mode !== 'verify-full';
  // A stricter check than verify-ca still makes that check.
  if (asks === 'verify-ca') return mode !== 'no-verify';
  return asks === mode || !['disable', 'verify-full', 'no-verify'].includes(asks!);
}

/** What protects a connection. It counts as verified only if the host name is checked too. */
export function encryptionOf(
  kind: ServerAddress['kind'],
  { mode }: TlsPlan,
): 'none' | 'unverified' | 'verified' {
  if (mode === undefined || mode === 'disable') return 'none';
  // Only mysql2 overrides this setting of Node's.
  const isNodeLax = process.env.NODE_TLS_REJECT_UNAUTHORIZED === '0' && kind !== 'mysql';
  return mode === 'verify-full' && !isNodeLax ? 'verified' : 'unverified';
}

export function tlsWarnings({ mode, unused }: TlsPlan): string[] {
  if (unused.length === 0) return [];
  const state = {
    disable: 'is not encrypted',
    'no-verify': "is encrypted, but the server's certificate is not checked",
    'verify-ca': "is encrypted, but the host name in the server's certificate is not checked",
    'verify-full': "is encrypted, and the server's certificate is checked",
  }[mode ?? 'disable'];
  const [has, it] = unused.length === 1 ? ['has', 'it'] : ['have', 'them'];
  return [
    `In the store's address, ${unused.map(show).join(' and ')} ${has} no effect. The connection ${state}. ` +
      `If that is what you want, you can remove ${it}. ` +
      "For TLS with every check, replace the address's TLS parameters with sslmode=verify-full, and add sslrootcert=FILE if the server has a private CA.",
  ];
}
