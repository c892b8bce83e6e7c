// A primary and its replica. Clients reach the primary through one relay, which a failover points
// at the replica. The replica follows through another, which can hold back what it is sent.
import { Redis } from 'ioredis';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import {
  startMariadb,
  startPostgres,
  startPostgresStandby,
  startRedis,
} from '../../support/servers.js';
import { until } from '../../support/until.js';
import { sqlClients } from './sql-clients.js';

/** The functions that start a pair, all of which `later` ends. */
export function replicaPairs(later) {
  const { pgPool, mysqlPool } = sqlClients(later);
  const own = async (starting) => later(await starting, (it) => it.stop());

  async function pair({ primary, replica, link, admin, caughtUp, promote }) {
    const front = await own(startHangingProxy(primary));
    await until('the replica follows', caughtUp);
    return {
      url: front.url,
      port: front.port,
      admin,
      link,
      /** The replica has every write so far, and gets no later one. */
      cutOffReplica: async () => {
        await until('the replica has caught up', caughtUp);
        link.hang();
      },
      /** The slow part comes first, so that the outage is short. No client has both as primary. */
      async failOver(atOutage = () => {}) {
        await promote();
        atOutage();
        await primary.kill();
        front.pointAt(replica);
      },
    };
  }

  async function postgres({ synchronous = false, settings = [] } = {}) {
    const primary = await own(startPostgres(settings.flatMap((setting) => ['-c', setting])));
    const link = await own(startHangingProxy(primary));
    const replica = await own(startPostgresStandby(link.url));
    const admin = pgPool(primary.url);
    if (synchronous) {
      await admin.query("ALTER SYSTEM SET synchronous_standby_names = '*'");
      await admin.query('SELECT pg_reload_conf()');
    }
    const CAUGHT_UP = `SELECT 1 FROM pg_stat_replication
      WHERE flush_lsn >= pg_current_wal_flush_lsn() AND sync_state = '${synchronous ? 'sync' : 'async'}'`;
    return pair({
      primary,
      replica,
      link,
      admin,
      caughtUp: async () => (await admin.query(CAUGHT_UP)).rowCount,
      promote: () => pgPool(replica.url).query('SELECT pg_promote()'),
    });
  }

  async function mariadb({ synchronous = false } = {}) {
    const start = (id) =>
      own(startMariadb([`--server-id=${id}`, '--log-bin=binlog', '--sync-binlog=1']));
    const [primary, replica] = await Promise.all([start(1), start(2)]);
    const link = await own(startHangingProxy(primary));
    const [admin, follower] = [mysqlPool(primary.url), mysqlPool(replica.url)];
    await follower.query(`SET GLOBAL rpl_semi_sync_slave_enabled = ${synchronous}`);
    await follower.query(
      `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${link.port}, MASTER_USER = 'root'`,
    );
    await follower.query('START SLAVE');
    await admin.query(
      `SET GLOBAL rpl_semi_sync_master_enabled = ${synchronous}, GLOBAL rpl_semi_sync_master_timeout = 100000`,
    );
    return pair({
      primary,
      replica,
      link,
      admin,
      async caughtUp() {
        const [[{ File, Position }]] = await admin.query('SHOW MASTER STATUS');
        const wait = 'SELECT MASTER_POS_WAIT(?, ?, 1) AS events';
        const [[{ events }]] = await follower.query(wait, [File, Position]);
        return events !== null && events >= 0;
      },
      promote: () => follower.query('STOP SLAVE'),
    });
  }

  async function redis() {
    const client = ({ url }) =>
      later(
        new Redis(url).on('error', () => {}),
        (it) => it.disconnect(),
      );
    const primary = await own(startRedis(['--repl-diskless-sync-delay', '0']));
    const link = await own(startHangingProxy(primary));
    const replica = await own(startRedis(['--replicaof', '127.0.0.1', `${link.port}`]));
    const admin = client(primary);
    return pair({
      primary,
      replica,
      link,
      admin,
      caughtUp: async () => (await admin.incr('mark')) && (await admin.wait(1, 1000)),
      promote: () => client(replica).replicaof('NO', 'ONE'),
    });
  }

  return { postgres, mariadb, redis };
}
