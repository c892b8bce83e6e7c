// Which faults of a store are worth waiting for. Servers, poolers and proxies have too many ways to
// say "not now" for any list, so these are the faults that last, and everything else is waited for.
import { SnowflakeError } from '../errors.js';

/** A fault that waiting may end: the store is starting, busy, or cannot be reached yet. */
export interface StoreAway {
  /** The store asked for this much time before the next try. */
  readonly retryAfterMs?: number;
  /** The fault is taken as lasting once it has gone on for this long. */
  readonly forAtMostMs?: number;
  /** What to say while waiting, where the error's own message is meant for a lasting fault. */
  readonly reason?: string;
  /** The server answers, but takes no writes, as in the middle of a switchover. */
  readonly isReadOnly?: boolean;
}

/** The properties by which Node and the drivers tell their errors apart. */
type DriverError = { [VERDICT]?: StoreAway } & Partial<Record<string, unknown>>;

const VERDICT = Symbol.for('nestjs-snowflake-id.store-away');
const MAX_CAUSES = 5;

/** SQLSTATE classes: unsupported, bad data, a constraint, the login, no database or schema, no right. */
const LASTING_SQL_STATE = /^(0A|22|23|28|3D|3F|42)[\dA-Z]{3}$/;
/** MySQL puts two limits on one user's connections in class 42, and those can pass. */
const MYSQL_USER_LIMITS: unknown[] = [1203, 1226];
/** MySQL's refusals in no class: of this host, this login method, a password, an account, clear text. */
const LASTING_MYSQL: unknown[] = [1130, 1251, 1820, 1862, 3118, 4151, 3159];
/** MongoDB: a bad value or name, no right, the login, and commands that the server lacks. */
const LASTING_MONGODB: unknown[] = [2, 9, 73, 13, 18, 59, 115, 303];

/** For errors without a useful code. */
const LASTING_MESSAGES = [
  // TLS
  /self.signed certificate|unable to (verify the first|get (local )?issuer) certificate|SSL routines/,
  /certificate('s altnames| has expired| is not yet valid| revoked| signature failure)/,
  /does not support (SSL|secure) connection|RSA public key/,
  // PgBouncer and Supabase's pooler, which give one code for all their refusals, pg and Atlas.
  /^(no such (database|user)|unsupported startup parameter|SSL required|SASL: )/,
  /authentication failed|tenant or user not found|^bad auth|^user is not allowed to do action/i,
  // Redis
  /^(WRONGPASS|NOAUTH|NOPERM|DENIED|WRONGTYPE|MOVED) /,
  /^ERR .*(invalid password|AUTH|DB index|unknown command|not allowed|ACL failure|user executing)/,
  // The application has closed its own client, or has not opened it.
  /^(Cannot use a pool after calling end|Pool is closed|The client is closed|Driver not Connected)/,
];

/** How to wait out `error`, which a store or its driver threw, or `undefined` if that is no use. */
export function storeAway(error: unknown): StoreAway | undefined {
  try {
    return classify(error, MAX_CAUSES);
  } catch {
    // A custom store can throw anything, even an object whose getters throw.
    return {};
  }
}

/** Makes `storeAway(error)` return `verdict`, whatever the code and message of `error` are. */
export function withVerdict(error: Error, verdict: StoreAway | undefined): Error {
  return Object.defineProperty(error, VERDICT, { value: verdict, configurable: true });
}

function classify(thrown: unknown, causesLeft: number): StoreAway | undefined {
  const error: DriverError = Object(thrown);
  if (VERDICT in error) return error[VERDICT];
  const message = typeof error.message === 'string' ? error.message : '';
  // A name with several IP addresses fails with one error for each.
  const cause: unknown = Array.isArray(error.errors) ? error.errors[0] : error.cause;
  if (thrown instanceof SnowflakeError) {
    return cause === undefined ? undefined : classify(cause, causesLeft - 1);
  }
  if (error.code === 'READONLY' || message.startsWith('READONLY ')) return { isReadOnly: true };
  if (isLasting(error, message)) return undefined;
  if (cause !== undefined && causesLeft > 0) return classify(cause, causesLeft - 1);
  // A mistake in a custom store's code. The TypeError of a failed fetch() has a cause.
  return error.name === 'TypeError' || error.name === 'ReferenceError' ? undefined : {};
}

function isLasting(error: DriverError, message: string): boolean {
  const { name, code, errno, sqlState, syscall, path } = error;
  // A file or folder is wrong. The errors of a socket have no path.
  if (syscall) return path !== undefined;
  if (MYSQL_USER_LIMITS.includes(errno)) return false;
  if (LASTING_MYSQL.includes(errno)) return true;
  const state = sqlState || code;
  if (typeof state === 'string' && LASTING_SQL_STATE.test(state)) return true;
  if (name === 'MongoServerError' && LASTING_MONGODB.includes(code)) return true;
  if (typeof name === 'string' && /^Mongo(Parse|Compatibility|Missing)/.test(name)) return true;
  return LASTING_MESSAGES.some((pattern) => pattern.test(message));
}
