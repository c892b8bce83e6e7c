// How the clients of each database ask for TLS in a URL. An address is often written for another
// client than ours, so every spelling counts for every kind of address.

/** What a parameter can ask for. When parameters disagree, the earliest in this list wins. */
export const REQUESTS = [
  'disable',
  'verify-full',
  'verify-ca',
  'no-verify',
  // Do not check the host name in the certificate.
  'any-name',
  // Use TLS. It does not say what to check, so everything is checked.
  'on',
  // MySQL's ssl-ca: check the certificate against this CA, but do not check the host name.
  'ca-only',
  // Use TLS. MySQL's clients check nothing in this mode, and `pg` checks everything.
  'require',
  // Use TLS if the server offers it. No driver can do that.
  'prefer',
] as const;

export type Request = (typeof REQUESTS)[number];

/** The options of `node:tls` that a parameter can set. All but `passphrase` name a file. */
export type TlsOption = 'ca' | 'cert' | 'key' | 'pfx' | 'crl' | 'passphrase';

export interface Meaning {
  asks?: Request;
  /** `unreadable` stands for a file or folder of a kind that we do not read. */
  sets?: TlsOption | 'unreadable';
}

const NO = /^(false|0|no|off|none|disabled?)$/;

/** An unknown value, such as a misspelt one, turns TLS on: it must not lead to clear text. */
function mode(value: string): Meaning {
  if (NO.test(value)) return { asks: 'disable' };
  if (/^(prefer|allow)/.test(value)) return { asks: 'prefer' };
  if (/^required?$/.test(value)) return { asks: 'require' };
  if (/^(noverify|skipverify|trust)$/.test(value)) return { asks: 'no-verify' };
  if (value === 'verifyca') return { asks: 'verify-ca' };
  return { asks: /^verify(full|identity)$/.test(value) ? 'verify-full' : 'on' };
}

const flag =
  (ifTrue: Request | undefined, ifFalse: Request | undefined) =>
  (value: string): Meaning => ({ asks: NO.test(value) ? ifFalse : ifTrue });

const choice =
  (meanings: Record<string, Request | undefined>, otherwise?: Request) =>
  (value: string): Meaning => ({
    asks: Object.hasOwn(meanings, value) ? meanings[value] : otherwise,
  });

const file =
  (sets: Meaning['sets'], asks: Request = 'on') =>
  (): Meaning => ({ asks, sets });

/** Names and values are in lower case here, and without `-`, `_`, `.` or spaces. */
const SPELLINGS: [names: string, meaning: (value: string) => Meaning][] = [
  // The plain switch, under the names that clients give it
  ['ssl tls sslmode tlsmode sslenabled tlsenabled enablessl enabletls usetls', mode],
  // libpq and pg
  ['sslrootcert', (value) => (value === 'system' ? { asks: 'on' } : { asks: 'on', sets: 'ca' })],
  ['sslcert', file('cert')],
  ['sslkey', file('key')],
  ['sslpassword sslkeypassword', () => ({ sets: 'passphrase' })],
  ['sslcrl sslcrldir', file('unreadable')],
  ['requiressl', flag('require', 'prefer')],
  ['sslnegotiation', choice({ direct: 'on' })],
  ['channelbinding sslcertmode', choice({ require: 'require' })],
  // Prisma
  ['sslaccept', choice({ acceptinvalidcerts: 'no-verify' }, 'verify-full')],
  ['sslidentity', file('pfx')],
  // MySQL's own clients, and PyMySQL
  ['sslca', file('ca', 'ca-only')],
  ['sslcapath sslcrlpath', file('unreadable')],
  ['sslverifycert', flag('verify-ca', 'no-verify')],
  ['sslverifyidentity', flag('verify-full', 'any-name')],
  ['sslverifyservercert', flag('verify-full', 'no-verify')],
  ['ssldisabled', flag('disable', 'require')],
  // The JDBC drivers of MySQL, MariaDB and PostgreSQL, and Lettuce
  ['usessl', flag('require', 'disable')],
  ['verifyservercertificate', flag('verify-ca', 'no-verify')],
  ['trustservercertificate', flag('no-verify', 'on')],
  ['disablesslhostnameverification', flag('any-name', 'on')],
  ['serversslcert', file('ca')],
  ['trustcertificatekeystoreurl clientcertificatekeystoreurl', file('unreadable')],
  ['truststore keystore', file('unreadable')],
  ['sslfactory', choice({ orgpostgresqlsslnonvalidatingfactory: 'no-verify' }, 'on')],
  ['verifypeer', choice({ none: 'no-verify', false: 'no-verify', ca: 'verify-ca' }, 'verify-full')],
  // redis-py and go-redis
  ['sslcacerts', file('ca')],
  ['sslcertfile', file('cert')],
  ['sslkeyfile', file('key')],
  ['sslcertreqs', choice({ none: 'no-verify', certnone: 'no-verify' }, 'on')],
  ['sslcheckhostname', flag('verify-full', 'any-name')],
  ['skipverify', flag('no-verify', 'on')],
  // MongoDB's drivers, and Node
  ['tlscafile', file('ca')],
  ['tlscertificatekeyfile', file('cert')],
  ['tlscertificatekeyfilepassword sslpass', () => ({ sets: 'passphrase' })],
  ['tlscrlfile', file('crl')],
  ['tlsinsecure tlsallowinvalidcertificates', flag('no-verify', 'on')],
  ['tlsallowinvalidhostnames', flag('any-name', 'on')],
  ['rejectunauthorized sslrejectunauthorized sslvalidate', flag('on', 'no-verify')],
];

/** `SSL-Mode`, `ssl_mode` and `sslMode` all become `sslmode`. */
export function simplify(text: string): string {
  return text.toLowerCase().replace(/[-_. ]/g, '');
}

/** What a parameter says about TLS, or `undefined` if it is not in the table or has no value. */
export function meaningOf(name: string, value: string): Meaning | undefined {
  const row = SPELLINGS.find(([names]) => names.split(' ').includes(simplify(name)));
  return value === '' ? undefined : row?.[1](simplify(value));
}

/** Whether a parameter should have an effect on TLS, by its name or by the table. */
export function isAboutTls(name: string, value: string): boolean {
  return /ssl|tls/i.test(name) || meaningOf(name, value)?.asks !== undefined;
}
