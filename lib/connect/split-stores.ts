// Services whose IDs mix must share one store. Some addresses lead two services to two different
// stores, and both then lease the same nodes. The records must stay where they are, because a store
// that moves during a rolling deploy is two stores as well. So these are warnings.
import { parametersOf, type ServerAddress } from './address.js';

const RISK = 'The two could then issue the same IDs.';
const IF_SPLIT =
  'If your services already use different places, stop them all, give them one address, wait for two leases, and start them again.';

/** The ways in which another service could take this address to mean another store. */
export function splitStoreWarnings(address: ServerAddress, driver: string): string[] {
  const { kind, url, database } = address;
  if (kind === 'redis') return redisWarnings(address, driver);
  if (database) return [];
  if (kind === 'postgres') {
    return [
      "The store's address names no database, so the records are in the one that PGDATABASE names, or else in the one with the user's name. " +
        `A service with another user or environment uses another database. ${RISK} ` +
        `To keep the records where they are, put that database's name after the host, as in postgres://host/orders. ${IF_SPLIT}`,
    ];
  }
  if (kind === 'mongodb' && !Object.keys(parametersOf(url)).some((it) => /^dbName$/i.test(it))) {
    return [
      'The store\'s address names no database, so the records are in the database "test". ' +
        `A service that passes its own connection to mongoStore() keeps them in its dbName instead. ${RISK} ` +
        `To keep the records where they are, put /test after the host, and add authSource=admin if the address has a login but no authSource. ${IF_SPLIT}`,
    ];
  }
  return [];
}

/** `ioredis` reads these from the parameters, where the URL itself has none. `redis` ignores them. */
function redisWarnings({ url, hosts, database }: ServerAddress, driver: string): string[] {
  const { db, keyPrefix, host, port, path } = parametersOf(url);
  const waysToKeep = {
    db:
      !database &&
      Number(db) > 0 &&
      `write the number as the path, as in redis://host/${Number(db)}`,
    port: port && port !== '6379' && !/:\d+$/.test(hosts) && 'write the port after the host',
    host: host && !hosts && 'write the host after the //',
    keyPrefix: keyPrefix && 'keep ioredis installed in every service',
    path: path && 'keep ioredis installed in every service',
  };
  return Object.entries(waysToKeep)
    .filter(([, way]) => way)
    .map(([name, way]) => {
      const [cause, remedy] =
        driver === 'ioredis'
          ? [
              'This service uses ioredis, which obeys it, but a service with the package redis ignores it.',
              way,
            ]
          : [
              'This service uses the package redis, which ignores it, but a service that has ioredis installed obeys it.',
              'remove the parameter',
            ];
      return `The store's address has the parameter ${name}. ${cause} ${RISK} To keep the records where they are, ${remedy}. ${IF_SPLIT}`;
    });
}
