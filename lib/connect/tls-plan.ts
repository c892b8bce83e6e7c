// What an address says about TLS. Addresses are often written for another client than ours, so one
// table has every spelling. Each parameter allows some modes, and together they must allow one.
import { SnowflakeConfigError } from '../errors.js';
import { show } from '../show.js';
import type { ServerAddress } from './address.js';

/** From weakest to strictest: clear text, no check, a check of the CA, and of the host name too. */
const MODES = ['disable', 'no-verify', 'verify-ca', 'verify-full'] as const;
export type TlsMode = (typeof MODES)[number];

/** `driver` is a whole set of TLS options, in a form that only the driver can read. */
type Setting = 'ca' | 'cert' | 'key' | 'pfx' | 'passphrase' | 'channelBinding' | 'driver';

export interface TlsPlan {
  /** `undefined` if the address asks for nothing. There is no fallback to another mode. */
  mode: TlsMode | undefined;
  given: Partial<Record<Setting, { name: string; value: string }>>;
}

interface Meaning {
  allows: readonly TlsMode[];
  /** The mode, unless another parameter wants a stricter one, or does not allow this one. */
  wants?: TlsMode;
  sets?: Setting;
}

const only = (mode: TlsMode): Meaning => ({ allows: [mode], wants: mode });
const not = (mode: TlsMode): Meaning => ({ allows: MODES.filter((it) => it !== mode) });
const [OFF, NO_CHECK, CA_ONLY, FULL] = MODES.map(only);
const ANY: Meaning = { allows: MODES };
const ENCRYPTED = not('disable');
const CA_FILE: Meaning = { allows: ['verify-ca', 'verify-full'], wants: 'verify-full', sets: 'ca' };

/** The meaning of each value of each parameter. `*` stands for any text. All are `simplified`. */
type Table = Record<string, Record<string, Meaning | undefined>>;

function tableFor({ kind, scheme }: ServerAddress, given: Map<string, string>): Table {
  const isPostgres = kind === 'postgres';
  // pg and rediss:// check everything, whatever another client's parameter says. Only ours overrides them.
  const isFixed = (isPostgres || scheme === 'rediss') && !given.has('sslmode');
  const on: Meaning = isFixed ? FULL : { ...ENCRYPTED, wants: 'verify-full' };
  const unchecked: Meaning = { ...ENCRYPTED, wants: 'no-verify' };
  const hasCa = (given.get('sslrootcert') ?? 'system') !== 'system';
  const hasOthersCa =
    ['sslca', 'sslcacerts', 'tlscafile'].some((name) => given.has(name)) ||
    (given.has('sslcert') && !given.has('sslkey'));
  const likeLibpq = hasCa ? CA_ONLY : unchecked;
  const pgRequire = given.get('uselibpqcompat') === 'true' ? likeLibpq : FULL;
  const required = { postgres: pgRequire, mysql: unchecked, redis: on, mongodb: on }[kind];
  const toggle = { true: on, 1: on, false: OFF, 0: OFF, noverify: NO_CHECK, skipverify: NO_CHECK };
  const waiver = { true: NO_CHECK, false: not('no-verify') };
  const file = (sets: Setting): Table[string] => ({ '*': { ...ENCRYPTED, sets } });
  const passphrase: Table[string] = { '*': { ...ANY, sets: 'passphrase' } };
  return {
    '': { rediss: on, 'mongodb+srv': { ...ANY, wants: 'verify-full' } },
    ssl: toggle,
    tls: toggle,
    sslmode: {
      disable: OFF,
      disabled: OFF,
      // No driver can try TLS and then go without it.
      prefer: isPostgres ? pgRequire : undefined,
      require: required,
      required,
      noverify: NO_CHECK,
      // Anyone can get a certificate from a public CA, so only a named CA may do without the host name.
      verifyca: hasCa || hasOthersCa || kind === 'mysql' ? CA_ONLY : FULL,
      verifyfull: FULL,
      verifyidentity: FULL,
    },
    // libpq
    sslrootcert: { system: { ...CA_FILE, sets: undefined }, '*': CA_FILE },
    // To Prisma, which gives no sslkey, this file is the CA.
    sslcert: given.has('sslkey') ? file('cert') : { '*': CA_FILE },
    sslkey: file('key'),
    sslpassword: passphrase,
    ...(isPostgres && {
      uselibpqcompat: { true: ANY, false: ANY },
      sslnegotiation: { direct: ENCRYPTED, postgres: ANY },
      channelbinding: {
        require: { ...ENCRYPTED, sets: 'channelBinding' },
        prefer: ANY,
        disable: ANY,
      },
    }),
    // Prisma
    sslaccept: { strict: FULL, acceptinvalidcerts: NO_CHECK },
    sslidentity: file('pfx'),
    // MySQL's own clients, the JDBC drivers, PyMySQL and redis-py
    sslca: { '*': { ...CA_FILE, wants: 'verify-ca' } },
    usessl: { true: scheme === 'mysql' ? unchecked : on, false: OFF },
    sslverifyidentity: { true: FULL, false: not('verify-full') },
    sslcacerts: { '*': CA_FILE },
    // MongoDB
    tlscafile: { '*': CA_FILE },
    tlscertificatekeyfile: file('cert'),
    tlscertificatekeyfilepassword: passphrase,
    tlsinsecure: waiver,
    tlsallowinvalidcertificates: waiver,
    tlsallowinvalidhostnames: { true: { allows: ['no-verify', 'verify-ca'] }, false: ANY },
  };
}

/** `ssl={...}` and `ssl=Amazon RDS` for mysql2, and `tls=RedisCloudFixed` for ioredis. */
function driversOwn(kind: string, name: string, value: string): Meaning | undefined {
  const own = (meaning: Meaning): Meaning => ({ ...meaning, sets: 'driver' });
  if (kind === 'redis' && name === 'tls' && /^RedisCloud(Fixed|Flexible)$/.test(value)) {
    return own(FULL);
  }
  if (kind !== 'mysql' || name !== 'ssl') return undefined;
  if (/^("?)Amazon RDS\1$/.test(value)) return own(CA_ONLY);
  if (!/^\s*\{/.test(value)) return undefined;
  try {
    const { rejectUnauthorized, verifyIdentity } = JSON.parse(value);
    return own(rejectUnauthorized === false ? NO_CHECK : verifyIdentity ? FULL : CA_ONLY);
  } catch {
    return undefined;
  }
}

const OUR_PARAMETERS =
  "Replace the address's TLS parameters with sslmode=verify-full, and add sslrootcert=FILE if the server has a private CA. " +
  'The other modes are verify-ca (no check of the host name), no-verify (no check at all) and disable (no TLS). ' +
  'For a client certificate, add sslcert=FILE&sslkey=FILE.';

/** `SSL-Mode`, `ssl_mode` and `sslMode` all become `sslmode`. */
function simplified(text: string): string {
  return text.toLowerCase().replace(/[-_. ]/g, '');
}

export function isAboutTls(name: string): boolean {
  return /ssl|tls|cert|verif|unauthorized|channelbinding|libpqcompat|(trust|key)store|^(ca|crl|key|pfx|servername)$/.test(
    simplified(name),
  );
}

/**
 * @param pgSslMode The variable PGSSLMODE, which counts if the address has none of pg's parameters.
 * @throws SnowflakeConfigError that calls the address `subject`, if a parameter is unknown or two disagree.
 */
export function planTls(subject: string, address: ServerAddress, pgSslMode = ''): TlsPlan {
  const parameters = [...new URLSearchParams(address.query)].filter(([name]) => isAboutTls(name));
  const isLeftToPg = !parameters.some(([name]) => /^ssl(mode|rootcert|cert|key)?$/.test(name));
  if (address.kind === 'postgres' && isLeftToPg && /^(prefer|require|.*verify)/.test(pgSslMode)) {
    parameters.push(['PGSSLMODE', pgSslMode]);
  }
  const keyOf = (name: string): string => (name === 'PGSSLMODE' ? 'sslmode' : simplified(name));
  const table = tableFor(address, new Map(parameters.map(([name, value]) => [keyOf(name), value])));

  const asks = parameters.map(([name, value]): Ask => {
    const values = new Map(Object.entries(table[keyOf(name)] ?? {}));
    const word = driversOwn(address.kind, name, value) ?? values.get(simplified(value));
    const meaning = word ?? (value ? values.get('*') : undefined);
    // Any other value may be a password or a key.
    const isShown = values.size > 0 && !values.has('*') && /^[\w -]{0,24}$/.test(value);
    const shown = show(isShown ? `${name}=${value}` : name);
    if (meaning) return { ...meaning, name, value, shown, topic: meaning.sets ?? keyOf(name) };
    throw new SnowflakeConfigError(
      `${subject} has ${shown}, which is about TLS, but is not a parameter or value that this package can obey. ${OUR_PARAMETERS}`,
    );
  });
  const byScheme = table[''][address.scheme];
  if (byScheme) asks.unshift({ ...byScheme, name: '', value: '', shown: `${address.scheme}://` });

  let allowed: readonly TlsMode[] = MODES;
  for (const [i, ask] of asks.entries()) {
    allowed = allowed.filter((mode) => ask.allows.includes(mode));
    const rival = asks.slice(0, i).find((earlier) => disagree(earlier, ask));
    if (!rival && allowed.length > 0) continue;
    throw new SnowflakeConfigError(
      `${subject} contradicts itself about TLS: it has ${ask.shown} beside ${rival?.shown ?? 'parameters that rule it out'}. ${OUR_PARAMETERS}`,
    );
  }
  const wanted = MODES.findLast((mode) => asks.some(({ wants }) => wants === mode));
  const isOpen = wanted === undefined && allowed.includes('disable');
  return {
    mode: isOpen ? undefined : (allowed.find((mode) => mode === wanted) ?? allowed.at(-1)),
    given: Object.fromEntries(asks.filter(({ sets }) => sets).map((ask) => [ask.sets, ask])),
  };
}

interface Ask extends Meaning {
  name: string;
  value: string;
  shown: string;
  /** Two parameters with one topic must say the same. */
  topic?: string;
}

function disagree(a: Ask, b: Ask): boolean {
  if (a.topic === b.topic && (a.sets ? a.value !== b.value : a.wants !== b.wants)) return true;
  // The driver would not use a file beside options of its own.
  if (a.sets && b.sets && a.sets !== b.sets && [a.sets, b.sets].includes('driver')) return true;
  return !a.allows.some((mode) => b.allows.includes(mode));
}
