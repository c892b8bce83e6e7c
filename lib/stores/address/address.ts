import { homedir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { SnowflakeConfigError } from '../../errors.js';
import { isNamespaceName } from '../kubernetes/lease-api.js';

export interface ServerAddress {
  kind: 'postgres' | 'mysql' | 'redis' | 'mongodb';
  /** The whole address, in a form that its driver can read. */
  url: string;
  /** Percent-encoded, as are `password` and `query`. */
  user: string;
  password: string;
  query: string;
  /** Without a host or a socket, a driver would try its default. */
  namesServer: boolean;
}

export type Address =
  | ServerAddress
  | { kind: 'file'; directory: string }
  | { kind: 'kubernetes'; namespace: string | undefined };

const KINDS = new Map<string, ServerAddress['kind']>([
  ['postgres', 'postgres'],
  ['postgresql', 'postgres'],
  ['mysql', 'mysql'],
  ['mariadb', 'mysql'],
  ['redis', 'redis'],
  ['rediss', 'redis'],
  ['mongodb', 'mongodb'],
  ['mongodb+srv', 'mongodb'],
]);

export const FORMS =
  'Write it as postgres://user:password@host:port/database, likewise with mysql://, redis://, rediss://, mongodb:// or mongodb+srv://, or as file:<directory> or kubernetes:[namespace].';

// URL cannot read MongoDB's list of hosts, or a login that is followed by no host.
const PARTS =
  /^(?<scheme>[^:]+):\/\/(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?(?<hosts>[^/?#]*)(?<rest>.*)$/s;
const PARAMETERS_WITH_AT = /[?&](?:user|password|appName|application_name)=[^&]*/gi;
const PARAMETERS_WITH_SERVER = /(?:^|&)(?:host|path|socket|socketPath)=[^&]/;

/** @throws SnowflakeConfigError that calls the address `name`, and repeats none of it. */
export function readAddress(name: string, text: string): Address {
  if (/^file:/i.test(text)) return { kind: 'file', directory: readDirectory(name, text) };
  if (/^kubernetes:/i.test(text)) {
    const namespace = text.slice('kubernetes:'.length) || undefined;
    if (namespace === undefined || isNamespaceName(namespace)) {
      return { kind: 'kubernetes', namespace };
    }
    throw new SnowflakeConfigError(
      `${name} has something other than a namespace after "kubernetes:". Write kubernetes: for the pod's own namespace, or kubernetes:orders for another.`,
    );
  }
  return readServer(name, text.replace(/[\t\r\n]/g, ''));
}

function readDirectory(name: string, text: string): string {
  try {
    const path = /^file:\//i.test(text) ? fileURLToPath(text) : text.slice('file:'.length);
    if (/^[^\0]+$/.test(path)) return path.replace(/^~(?=\/)/, homedir);
  } catch {
    // Refused below.
  }
  throw new SnowflakeConfigError(
    `${name} has no directory after "file:". Write a relative one as file:.snowflake, and an absolute one as file:/var/lib/snowflake.`,
  );
}

function readServer(name: string, text: string): ServerAddress {
  const { scheme = '', hosts = '', rest = '', ...login } = PARTS.exec(text)?.groups ?? {};
  const kind = KINDS.get(scheme.toLowerCase());
  if (!kind) {
    throw new SnowflakeConfigError(
      `${name} does not start as the address of a store does, and is not shown as it may hold a password. ${FORMS}`,
    );
  }
  // An unescaped / ? or # ends the login early, and the rest of the password lands in other parts.
  const isCutShort = rest.replace(PARAMETERS_WITH_AT, '').includes('@');
  const hostList = kind === 'mongodb' ? hosts.split(',') : [hosts];
  if (isCutShort || !hostList.every((host) => URL.canParse(`any://${host}`))) {
    throw new SnowflakeConfigError(
      `${name} is not a URL that can be read, and is not shown as it may hold a password. ` +
        `Write it as ${scheme}://user:password@host:port/database. In a password, write / ? # @ % as %2F %3F %23 %40 %25.`,
    );
  }
  const [user, password] = [login.user, login.password].map(escaped);
  const credentials = password ? `${user}:${password}@` : user && `${user}@`;
  const { pathname, search } = new URL(`any://host${rest.replaceAll('@', '%40')}`);
  const query = search.slice(1);
  return {
    kind,
    url: `${scheme.toLowerCase()}://${credentials}${hosts}${pathname || (search && '/')}${search}`,
    user,
    password,
    query,
    namesServer: !hostList.includes('') || PARAMETERS_WITH_SERVER.test(query),
  };
}

/** Drivers differ in what they let pass, so all is percent-encoded that is not so already. */
function escaped(text = ''): string {
  return text.replace(/%(?![\da-f]{2})|[^%]+/gi, (part) =>
    encodeURIComponent(Buffer.from(part).toString()),
  );
}
