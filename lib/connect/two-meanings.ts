// Services whose IDs mix must share one store. Some addresses lead two clients to two different
// stores, and both then lease the same nodes. A store that moves during a rolling deploy is two
// stores as well, so each message gives the change that leaves the records where they are.
import { unescape } from 'node:querystring';
import { SnowflakeConfigError } from '../errors.js';
import { show } from '../show.js';
import type { ServerAddress } from './address.js';

const RISK = 'Two services could then use two stores, and issue the same IDs.';
const KEEP = 'To keep the records where they are,';

type Part = 'database' | 'host' | 'port' | 'other';

/** For each kind, the parameters that only some of its clients obey, and the part that they name. */
const DISPUTED: Record<ServerAddress['kind'], Record<string, Part>> = {
  postgres: {
    dbname: 'database',
    database: 'database',
    db: 'database',
    hostaddr: 'host',
    service: 'other',
  },
  mysql: {
    dbname: 'database',
    database: 'database',
    db: 'database',
    host: 'host',
    port: 'port',
    unix_socket: 'other',
  },
  redis: {
    db: 'database',
    database: 'database',
    host: 'host',
    port: 'port',
    keyprefix: 'other',
    path: 'other',
  },
  mongodb: { dbname: 'database' },
};

/** Every client obeys these, but they differ on which value counts if there are two. */
const SINGLE = /^(host|port|user|options|socket|socketPath|dbName)$/i;

/** @throws SnowflakeConfigError that calls the address `name`. */
export function refuseTwoMeanings(name: string, address: ServerAddress): void {
  const { kind, hosts, database } = address;
  const [, host, port] = /^(.*?)(?::(\d*))?$/s.exec(hosts)!;
  const written = { database: unescape(database), host, port, other: '' };
  const usual = { redis: { database: '0', port: '6379' }, mysql: { port: '3306' } };
  const defaults: Partial<Record<Part, string>> = usual[kind as keyof typeof usual] ?? {};
  const parameters = new URLSearchParams(address.query);

  if (kind === 'redis' && !/^\d*$/.test(database)) {
    throw new SnowflakeConfigError(
      `${name} has a path that is not the number of a Redis database, and each client reads that in its own way. ${RISK} ` +
        `${KEEP} write the number that the service logs at start-up, as in redis://host/${parseInt(database, 10) || 0}.`,
    );
  }
  for (const [parameter, value] of parameters) {
    if (SINGLE.test(parameter) && value !== parameters.getAll(parameter).at(-1)) {
      throw new SnowflakeConfigError(
        `${name} has two values for ${show(parameter)}, and clients differ on which counts. ${RISK} ${KEEP} remove all but the last.`,
      );
    }
    const key = parameter.toLowerCase();
    const part = Object.hasOwn(DISPUTED[kind], key) ? DISPUTED[kind][key] : undefined;
    if (!part || value === '' || value === (written[part] || defaults[part])) continue;
    if (kind === 'mongodb' && !database) continue;
    // The MySQL driver obeys these or not, by its version.
    const isUnsure = kind === 'mysql' && /^(database|host|port)$/.test(parameter);
    const isObeyed = kind === 'redis' && /^(db|host|port|keyPrefix|path)$/.test(parameter);
    const remedy = isUnsure
      ? `remove it, and give the address the ${part} that the service logs at start-up, after "Records:".`
      : isObeyed && !written[part]
        ? remedyForRedis(part, value)
        : 'remove it: this package has never obeyed it in such an address.';
    throw new SnowflakeConfigError(
      `${name} has ${show(`${parameter}=${value}`)}, which some clients obey and others ignore. ${RISK} ${KEEP} ${remedy}`,
    );
  }
}

/** ioredis obeys the parameter, and is preferred wherever it is installed. `redis` ignores it. */
function remedyForRedis(part: Part, value: string): string {
  const withIoredis = {
    database: `write the number as the path instead, as in redis://host/${parseInt(value, 10) || 0}`,
    host: 'write the host after the // instead',
    port: 'write the port after the host instead',
    other: 'pass redisStore(new Redis(address)) as the store option, in place of the address',
  }[part];
  return (
    `look for the package ioredis in this service. If it is installed, ${withIoredis}. ` +
    'If only the package redis is installed, remove the parameter.'
  );
}

/** Providers hand out addresses without a database, so these are only warnings. */
export function noDatabaseWarnings({ kind, database, query }: ServerAddress): string[] {
  if (database) return [];
  if (kind === 'postgres') {
    return [
      "The store's address names no database, so the records are in the one that PGDATABASE names, or else in the one with the user's name. " +
        `A service with another user or environment uses another database. ${RISK} ` +
        `${KEEP} put that database's name after the host, as in postgres://host/orders.`,
    ];
  }
  if (kind !== 'mongodb' || /(^|&)dbName=[^&]/i.test(query)) return [];
  return [
    'The store\'s address names no database, so the records are in the database "test". ' +
      `A service that passes its own connection to mongoStore() keeps them in its dbName instead. ${RISK} ` +
      `${KEEP} put /test after the host, and add authSource=admin if the address has a login but no authSource.`,
  ];
}
