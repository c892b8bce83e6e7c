import { homedir } from 'node:os';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import { SnowflakeConfigError } from '../errors.js';
import { show } from '../show.js';
import { isNamespaceName } from '../stores/kubernetes/namespace-name.js';
import { tidy } from '../typed-text.js';
import { planTls } from './tls-plan.js';
import { refuseTwoMeanings } from './two-meanings.js';
import { notExpanded, variableIn } from './variables.js';

export interface ServerAddress {
  kind: 'postgres' | 'mysql' | 'redis' | 'mongodb';
  /** In lower case, and with `redis` for `valkey`. */
  scheme: string;
  /** The whole address, in a form that its driver can read. */
  url: string;
  // The parts of `url`. Each is percent-encoded, and empty if it is missing.
  user: string;
  password: string;
  hosts: string;
  database: string;
  query: string;
  /** Whether it names a host or a socket. If not, the driver would try its default. */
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
  'Write it as postgres://user:password@host:port/database, or likewise with mysql://, redis://, rediss://, valkey://, valkeys://, mongodb:// or mongodb+srv://. Without a database, write file:<directory> or kubernetes:[namespace].';

const OWN_CLIENTS = {
  postgres: 'make a pool that finds the primary, and pass postgresStore(pool)',
  mysql: 'make a pool that finds the primary, and pass mysqlStore(pool)',
  redis: 'make a Cluster or Sentinel client, and pass redisStore(client)',
};

// The URL class cannot read MongoDB's list of hosts, or a login that is followed by no host.
const PARTS =
  /^(?<scheme>[^:]+):\/\/(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?(?<hosts>[^/?#]*)(?<rest>.*)$/s;
/** Parameters whose value may hold an @, such as Azure's user@server. */
const PARAMETERS_WITH_AT = /[?&](?:user|password|appName|application_name)=[^&]*/gi;
const PARAMETERS_WITH_SERVER = /(?:^|&)(?:host|path|socket|socketPath)=[^&]/;

/**
 * `value` without the spaces and quotes around it, if it is the address of a store.
 *
 * @throws SnowflakeConfigError that calls the option `name`, and shows no password.
 */
export function checkStoreUrl(name: string, value: unknown): string {
  if (typeof value !== 'string') {
    throw new SnowflakeConfigError(`${name} is ${show(value)}, but must be text. ${FORMS}`);
  }
  const text = tidy(value);
  const address = readAddress(name, text);
  // An unset variable in redis://$HOST would give each machine a store of its own.
  if ('url' in address && !address.namesServer) {
    throw new SnowflakeConfigError(
      `${name} has no host. Write the host after the // or the @, even if it is localhost. If a variable should supply it, check that the variable is set.`,
    );
  }
  return text;
}

/**
 * Reads the text alone: it opens no file, and loads no driver.
 *
 * @throws SnowflakeConfigError that calls the address `name`, and shows no password, if the address
 * cannot be read, has two meanings, or contradicts itself.
 */
export function readAddress(name: string, text: string): Address {
  if (/^file:/i.test(text)) return { kind: 'file', directory: readDirectory(name, text) };
  if (/^kubernetes:/i.test(text)) {
    const namespace = text.slice('kubernetes:'.length) || undefined;
    if (namespace === undefined || isNamespaceName(namespace)) {
      return { kind: 'kubernetes', namespace };
    }
    refuseVariable(name, namespace);
    throw new SnowflakeConfigError(
      `${name} has something other than a namespace after "kubernetes:". Write kubernetes: for the pod's own namespace, or kubernetes:orders for another.`,
    );
  }
  const address = readServer(name, text.replace(/[\t\r\n]/g, ''));
  if (address.kind === 'redis') refuseVariable(name, unescape(address.database));
  refuseTwoMeanings(name, address);
  planTls(name, address);
  return address;
}

function readDirectory(name: string, text: string): string {
  try {
    const path = /^file:\//i.test(text) ? fileURLToPath(text) : text.slice('file:'.length);
    if (/^[^\0]+$/.test(path)) return path.replace(/^~(?=\/)/, homedir);
  } catch {
    // A file URL that cannot be read gets the same error as an empty one.
  }
  throw new SnowflakeConfigError(
    `${name} has no directory after "file:". Write a relative one as file:.snowflake, and an absolute one as file:/var/lib/snowflake.`,
  );
}

function readServer(name: string, text: string): ServerAddress {
  const { scheme = '', hosts = '', rest = '', ...login } = PARTS.exec(text)?.groups ?? {};
  const driverScheme = scheme.toLowerCase().replace(/^valkey/, 'redis');
  const kind = KINDS.get(driverScheme);
  if (!kind) {
    if (/^[$%]/.test(text)) refuseVariable(name, text.split('://')[0]);
    if (/^rediss?[+-](sentinel|cluster)$/.test(driverScheme)) {
      throw new SnowflakeConfigError(severalServers(name, 'redis'));
    }
    throw new SnowflakeConfigError(
      `${name} does not start as the address of a store does, and is not shown as it may hold a password. ${FORMS}`,
    );
  }
  // An unescaped / ? or # ends the login early, and the rest of the password lands in other parts.
  const isCutShort = rest.replace(PARAMETERS_WITH_AT, '').includes('@');
  const hostList = kind === 'mongodb' ? hosts.split(',') : [hosts];
  if (isCutShort || !hostList.every(isHost)) {
    if (!isCutShort) {
      // Without an @, what follows a colon may be a password rather than a port.
      refuseVariable(
        name,
        login.user === undefined ? hosts.replace(/:(?!\$\{|\$\().*/, '') : hosts,
      );
      if (kind !== 'mongodb' && hosts.split(',').every(isHost)) {
        throw new SnowflakeConfigError(severalServers(name, kind));
      }
    }
    throw new SnowflakeConfigError(
      `${name} is not a URL that can be read, and is not shown as it may hold a password. ` +
        `Write it as ${scheme}://user:password@host:port/database. In a password, write / ? # @ % as %2F %3F %23 %40 %25.`,
    );
  }
  if (rest.includes('#')) {
    throw new SnowflakeConfigError(
      `${name} has a #, and drivers ignore everything after it. To keep the records where they are, remove the # and what follows. If it belongs to a value, write it as %23.`,
    );
  }
  const [user, password] = [login.user, login.password].map(percentEncoded);
  const credentials = password ? `${user}:${password}@` : user && `${user}@`;
  const { pathname, search } = new URL(`any://host${rest.replaceAll('@', '%40')}`);
  const query = search.slice(1);
  return {
    kind,
    scheme: driverScheme,
    url: `${driverScheme}://${credentials}${hosts}${pathname || (search && '/')}${search}`,
    user,
    password,
    hosts,
    database: pathname.slice(1),
    query,
    namesServer: !hostList.includes('') || PARAMETERS_WITH_SERVER.test(query),
  };
}

function isHost(text: string): boolean {
  return URL.canParse(`any://${text}`);
}

function refuseVariable(name: string, text: string): void {
  const variable = variableIn(text);
  if (variable) throw new SnowflakeConfigError(`${name} holds ${notExpanded(variable)}`);
}

/** The message for an address, called `name`, that lists servers for its driver to choose from. */
export function severalServers(name: string, kind: keyof typeof OWN_CLIENTS): string {
  return (
    `${name} stands for several hosts, but the driver connects to only one. ` +
    `Give one host name that always leads to the primary. Or ${OWN_CLIENTS[kind]} as the store option.`
  );
}

/** Percent-encodes whatever is not encoded yet, because each driver lets other characters pass. */
function percentEncoded(text = ''): string {
  return text.replace(/%(?![\da-f]{2})|[^%]+/gi, (part) =>
    encodeURIComponent(Buffer.from(part).toString()),
  );
}
