// A primary that can fail over again and again, each time to a new asynchronous replica.
// The long run loads this file too, so it uses nothing from Jest.
import { isDeepStrictEqual } from 'node:util';
import { Redis } from 'ioredis';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { dumpMysql, dumpPostgres, type Restore } from './dumps.js';
import { startHangingProxy } from './hanging-proxy.js';
import * as servers from './servers.js';
import { until } from './until.js';

type Server = servers.Server;
type Relay = Awaited<ReturnType<typeof startHangingProxy>>;

/** What differs between databases. */
interface Database {
  startPrimary(): Promise<Server>;
  /** A replica with all of the primary's records, which then follows it through `link`. */
  startReplica(primary: Server, link: Relay): Promise<Server>;
  promote(replica: Server): Promise<unknown>;
  wipe(server: Server): Promise<unknown>;
  /** Redis has none: it loads a backup only in a restart, which looks like a failover. */
  dump?(url: string): Promise<Restore>;
  /** Reads without the package, which refuses to read from a replica. */
  records(server: Server, scope: string): Promise<Record<string, string>>;
}

const recordsIn = (rows) => Object.fromEntries(rows.map(({ name, value }) => [name, `${value}`]));

function postgres(startPrimary, startStandby): Database {
  async function query({ url }: Server, sql: string, values = []) {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(sql, values).finally(() => client.end())).rows;
  }
  return {
    startPrimary,
    startReplica: (_, link) => startStandby(link.url),
    promote: (replica) => query(replica, 'SELECT pg_promote()'),
    wipe: (server) => query(server, 'DROP TABLE snowflake_nodes'),
    dump: dumpPostgres,
    records: async (server, scope) =>
      recordsIn(await query(server, 'SELECT * FROM snowflake_nodes WHERE scope = $1', [scope])),
  };
}

function mysqlFamily(startServer, { showPosition, source, changeSource }): Database {
  let serverId = 0;
  const start = () => startServer([`--server-id=${++serverId}`, '--log-bin=binlog']);
  async function query({ url }: Server, sql: string, values = []) {
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
    const [results] = await connection.query(sql, values).finally(() => connection.end());
    return results;
  }
  return {
    startPrimary: start,
    async startReplica(primary, link) {
      const replica = await start();
      // The lock makes the rows and the position in the log belong to one instant.
      const [, [table], rows, [{ File, Position }]] = await query(
        primary,
        `FLUSH TABLES WITH READ LOCK; SHOW CREATE TABLE snowflake_nodes;
         SELECT scope, name, value FROM snowflake_nodes; ${showPosition}; UNLOCK TABLES`,
      );
      await query(
        replica,
        `${table['Create Table']}; INSERT INTO snowflake_nodes VALUES ?;
         ${changeSource} ${source}_HOST = '127.0.0.1', ${source}_PORT = ?, ${source}_USER = 'root',
           ${source}_LOG_FILE = ?, ${source}_LOG_POS = ?;
         START REPLICA`,
        [rows.map(Object.values), link.port, File, Number(Position)],
      );
      return replica;
    },
    promote: (replica) => query(replica, 'STOP REPLICA'),
    wipe: (server) => query(server, 'DROP TABLE snowflake_nodes'),
    dump: dumpMysql,
    records: async (server, scope) =>
      recordsIn(await query(server, 'SELECT * FROM snowflake_nodes WHERE scope = ?', [scope])),
  };
}

function redisFamily(start): Database {
  const noDelay = ['--repl-diskless-sync-delay', '0'];
  function call({ url }: Server, work) {
    const client = new Redis(url);
    return work(client).finally(() => client.disconnect());
  }
  return {
    startPrimary: () => start(noDelay),
    async startReplica(_, link) {
      const replica = await start([...noDelay, '--replicaof', '127.0.0.1', `${link.port}`]);
      await until('the replica has loaded its copy', async () =>
        (await call(replica, (client) => client.info('replication'))).includes('link_status:up'),
      );
      return replica;
    },
    promote: (replica) => call(replica, (client) => client.replicaof('NO', 'ONE')),
    wipe: (server) => call(server, (client) => client.flushall()),
    records: (server, scope) => call(server, (client) => client.hgetall(`snowflake:${scope}`)),
  };
}

const DATABASES = {
  postgres: postgres(servers.startPostgres, servers.startPostgresStandby),
  postgres18: postgres(servers.startPostgres18, servers.startPostgres18Standby),
  mariadb: mysqlFamily(servers.startMariadb, {
    showPosition: 'SHOW MASTER STATUS',
    changeSource: 'CHANGE MASTER TO',
    source: 'MASTER',
  }),
  mysql9: mysqlFamily(servers.startMysql9, {
    showPosition: 'SHOW BINARY LOG STATUS',
    changeSource: 'CHANGE REPLICATION SOURCE TO',
    source: 'SOURCE',
  }),
  redis: redisFamily(servers.startRedis),
  valkey: redisFamily(servers.startValkey),
};

export const DATABASE_NAMES = Object.keys(DATABASES);

export const hasDumps = (name: keyof typeof DATABASES) => 'dump' in DATABASES[name];

/**
 * Clients reach the primary through one of two relays. After a failover, those on `url` find the
 * new primary at once, and those on `lateUrl` only after `admitLateClients`.
 */
export async function startFailoverCluster(name: keyof typeof DATABASES) {
  const database = DATABASES[name];
  let primary = await database.startPrimary();
  let replica: Server | undefined;
  let link: Relay | undefined;
  const [early, late] = [await startHangingProxy(primary), await startHangingProxy(primary)];

  const onPrimary = (scope: string) => database.records(primary, scope);
  const replicaHas = async (scope: string) =>
    isDeepStrictEqual(await onPrimary(scope), await database.records(replica, scope));

  return {
    url: early.url,
    lateUrl: late.url,
    onPrimary,
    /** Whether the replica has the same records in `scope` as the primary. */
    replicaHas,
    /** A generator must have started first, so that the table exists. */
    async addReplica() {
      link = await startHangingProxy(primary);
      replica = await database.startReplica(primary, link);
    },
    cutOffReplica: () => link.hang(),
    reconnectReplica: () => link.resume(),
    /** No request reaches the primary, and no answer reaches a client. */
    holdClients: () => [early, late].forEach((relay) => relay.hang()),
    resumeClients: () => [early, late].forEach((relay) => relay.resume()),
    wipe: () => database.wipe(primary),
    dump: () => database.dump(primary.url),
    /** The primary has crashed before the replica is promoted, so the two never overlap. */
    async failOver() {
      await primary.stop();
      await link.stop();
      [primary, replica] = [replica, undefined];
      await database.promote(primary);
    },
    admitClients: () => early.pointAt(primary),
    admitLateClients: () => late.pointAt(primary),
    async stop() {
      for (const part of [early, late, link, replica, primary]) await part?.stop();
    },
  };
}
