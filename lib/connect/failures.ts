// Drivers report a wrong address in their own words, which seldom say what to change.
import { unescape } from 'node:querystring';
import { SnowflakeConfigError, SnowflakeError } from '../errors.js';
import { withoutPasswords } from '../passwords.js';
import { showCause } from '../show.js';
import { storeAway, withVerdict } from '../stores/store-away.js';
import { severalServers, type ServerAddress } from './address.js';
import type { Target } from './driver-options.js';
import { notExpanded, variableIn } from './variables.js';

const NO_VERIFY =
  'As a last resort, sslmode=no-verify encrypts the connection without checking who answers.';
const ADD_TLS =
  'add sslmode=verify-full to the address, with sslrootcert=FILE if the server has a private CA.';

const REFUSED_LOGIN =
  /\b(28P01|28000|ER_ACCESS_DENIED\w*|WRONGPASS|NOAUTH|AuthenticationFailed)\b|authentication failed|bad auth|ERR (invalid password|AUTH|Client sent AUTH)|password must be a (non-empty )?string/i;

/** `pattern` is matched against the driver's code and message. */
type Fault = [pattern: RegExp, what: string, advice: string];

/** Faults that waiting cannot mend. The first that matches is used. */
const FAULTS: Fault[] = [
  [
    /ALTNAME_INVALID|does not match certificate's altnames/,
    "The store's certificate is for another host name",
    'Connect by a name that the certificate lists. If it lists none that you can use, as on Cloud SQL, ' +
      "replace the address's TLS parameters with sslmode=verify-ca&sslrootcert=FILE, where FILE is the certificate of the server's own CA.",
  ],
  [
    /certificate (has expired|is not yet valid|revoked)/,
    "The store's certificate is not valid now",
    `Renew the certificate, or correct this machine's clock. ${NO_VERIFY}`,
  ],
  [
    /self.signed certificate|unable to (verify the first|get (local )?issuer) certificate|certificate signature failure/,
    "The store's certificate is not signed by a trusted certificate authority (CA)",
    `Replace the address's TLS parameters with sslmode=verify-full&sslrootcert=FILE, where FILE is the CA's certificate in PEM form. Your provider or administrator has it. ${NO_VERIFY}`,
  ],
  [
    /alert (certificate required|bad certificate|unknown ca)|requires a valid client certificate/,
    'The store wants a client certificate that it trusts',
    'Add sslcert=FILE&sslkey=FILE to the address.',
  ],
  [
    /does not support (SSL|secure) connection|wrong version number|packet length too long/,
    'TLS was asked for, but the store does not offer it on this port',
    'Check the port, or turn on TLS on the server. To send the password and the records unencrypted, replace the TLS parameters with sslmode=disable (and rediss:// with redis://).',
  ],
  [
    /RSA public key/,
    "MySQL needs TLS to check this account's password",
    `To use TLS, ${ADD_TLS} ` +
      "The certificate that MySQL makes for itself has no host name: for that one, add sslmode=verify-ca&sslrootcert=FILE, where FILE is ca.pem from MySQL's data directory. " +
      NO_VERIFY,
  ],
  [
    /no encryption|SSL off|(SSL|TLS)( connection)? (is )?required|insecure (transport|connections)|connection is insecure/,
    'The store refused a connection without TLS',
    `To use TLS, ${ADD_TLS} ${NO_VERIFY} If TLS does not help, check that the server admits this user from this machine.`,
  ],
  [
    /\bMOVED \d+|not allowed in cluster mode/,
    'The store is a Redis Cluster, but an address reaches only one of its servers',
    'Make a cluster client with ioredis or redis, and pass redisStore(client) as the store option.',
  ],
  [
    /unknown command .?(eval|select)\b/i,
    'The store is a Redis Sentinel, or a Redis that has scripts turned off',
    'An address cannot follow Sentinel to its primary. Make a Sentinel client with ioredis, and pass redisStore(client) as the store option.',
  ],
];

/** The server hung up or stayed silent. */
const NO_REASON =
  /ECONNRESET|EPIPE|closed (the connection|unexpectedly)|socket disconnected|connection .* closed|no answer within|timed out/i;

/**
 * A new error that explains `error`, and holds no password. It keeps only the message and the
 * verdict on waiting, because a driver's error can hold a password anywhere: ioredis attaches the
 * arguments of a refused AUTH.
 */
export function safeError(error: unknown, address: Target): Error {
  if (!(error instanceof SnowflakeError)) {
    const safe = explain(error, withoutPasswords(showCause(error), address), address);
    return withVerdict(safe, safe instanceof SnowflakeError ? undefined : storeAway(error));
  }
  // In an error of ours, only the quoted cause can hold a password. The rest must stay whole, even
  // if the password is "snowflake" and the message names the table snowflake_nodes.
  const quoted = error.cause === undefined ? '' : showCause(error.cause);
  const message = error.message.replace(quoted, () => withoutPasswords(quoted, address));
  const safe = new (error.constructor as new (message: string) => Error)(message);
  return withVerdict(safe, storeAway(error));
}

/**
 * The error to show for a driver's `error`. It is a `SnowflakeConfigError` if waiting is no use.
 *
 * @param reason The driver's message, without any password.
 */
function explain(error: unknown, reason: string, address: Target): Error {
  const { code, codeName } = Object(error) as Record<string, unknown>;
  const report = `${String(code)} ${String(codeName)} ${(error as Error | undefined)?.message}`;
  const mistake = mistakeIn(address, report);
  if (mistake) return new SnowflakeConfigError(mistake);

  const isPlain = (address.tls.mode ?? 'disable') === 'disable';
  const faults = [...FAULTS, loginFault(address, isPlain)];
  const [, what, advice] = faults.find(([pattern]) => pattern.test(report)) ?? [];
  // Redis repeats the whole script, and mysql2 goes on to recommend options that no address has.
  const clause = reason.replace(/(, with args beginning|\. Retrieving that key).*|\.?\s*$/s, '');
  if (what) return new SnowflakeConfigError(`${what} (${clause}). ${advice}`);

  const hint = cutHint(address) ?? (NO_REASON.test(report) && tlsHint(address.kind, isPlain));
  return new Error(hint ? `${clause}. ${hint}` : reason);
}

/** Redis and MongoDB hang up or stay silent when only one side uses TLS. So does a restart. */
export function tlsHint(kind: ServerAddress['kind'], isPlain: boolean): string | undefined {
  if (kind !== 'redis' && kind !== 'mongodb') return undefined;
  return isPlain
    ? `If the server demands TLS, ${ADD_TLS}`
    : 'The address asks for TLS, so check that the server offers it on this port, and whether it wants a client certificate.';
}

/** A .env file ends a value at a #, so `postgres://app:4812#kq@db/x` arrives as `postgres://app:4812`. */
export function cutHint({ url }: ServerAddress): string | undefined {
  const mayBeCut = /^[^/]+\/\/[^@/.[]+:(?!(5432|3306|6379|27017)$)\d*$/.test(url);
  if (!mayBeCut || url.includes('//localhost:')) return undefined;
  return 'The address has no login and no database. If it comes from a .env file and its password has a #, the file ended it there: write the # as %23.';
}

function loginFault({ kind }: ServerAddress, isPlain: boolean): Fault {
  const advice = [
    'Check the user name and the password in the address. In a password, write / ? # @ % as %2F %3F %23 %40 %25.',
    kind === 'redis' && 'A password without a user name follows a colon: redis://:password@host.',
    kind === 'mongodb' && 'If the user was created in the database admin, add authSource=admin.',
    kind === 'mysql' && isPlain && `If the account requires TLS, ${ADD_TLS}`,
  ];
  return [REFUSED_LOGIN, 'The store refused the login', advice.filter(Boolean).join(' ')];
}

/** What is wrong with the address, if the driver failed on a part that it took literally. */
function mistakeIn(address: ServerAddress, report: string): string | undefined {
  const { kind, query, user, password } = address;
  const hosts = new URLSearchParams(query).get('host') || address.hosts;
  if (kind !== 'mongodb' && hosts.includes(',') && /ENOTFOUND|EAI_|EINVAL/.test(report)) {
    return severalServers("The store's address", kind);
  }
  const variable = variableIn(unescape(`${hosts}/${address.database}`));
  if (variable && report.toLowerCase().includes(variable.toLowerCase())) {
    return `The store's address holds ${notExpanded(variable)}`;
  }
  // Only a login that is one whole reference counts, and it is not shown: it may be a real password.
  const isVariable = (text: string): boolean => /^%24(%7B\w+%7D|\(\w+\)|[A-Z_]+)$/.test(text);
  if (REFUSED_LOGIN.test(report) && (isVariable(user) || isVariable(password))) {
    return `The store refused the login. The user name or password in its address has the form ${notExpanded('${NAME}')}`;
  }
  return undefined;
}
