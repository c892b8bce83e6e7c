import { rmSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Redis } from 'ioredis';
import { MongoClient } from 'mongodb';
import { makeCertificate } from '../../support/certificate.js';
import { MANIFEST, startKubernetes } from '../../support/kubernetes.js';
import { startMongodb } from '../../support/mongodb.js';
import { freePort, startRedis, type Server } from '../../support/servers.js';
import { blocksOf, cli, scratchShell } from '../../unit/cli/command-line.js';
import { diagnose, findings, flagged, startFrom } from '../../unit/cli/diagnose.js';
import { useMariadb, usePostgres } from './databases.js';

const { shell } = scratchShell();
const at = (url: string, login = {}) => ({
  SNOWFLAKE_STORE_URL: Object.assign(new URL(url), login).href,
});

afterEach(() => void jest.restoreAllMocks());

describe('doctor on PostgreSQL', () => {
  const db = usePostgres();

  it('leaves an empty database empty', async () => {
    expect((await findings(at(db.url))).exit).toBe(0);
    expect(await db.column("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")).toEqual([]);
  });

  it('prints what the manual shows', async () => {
    const env = { ...at(db.server.url), SNOWFLAKE_EPOCH: '2026-01-01' };
    const ids = await startFrom(env);
    const { stdout } = await cli('doctor', { env }).finally(() => ids.close());
    const { code } = blocksOf('docs/cli.md').find(({ code }) => code.includes(' doctor '))!;
    const steady = (text: string) => text.replace(/\(in .*\)|:\d+,|\d+ ms from/g, '');
    expect(steady(stdout)).toBe(steady(code.replace(/.*\n/, '')));
  });

  it('reports on everything for a role that can only read', async () => {
    await diagnose('starts', at(db.url));
    await db.psql('CREATE ROLE reader LOGIN; GRANT SELECT ON snowflake_nodes TO reader');
    expect(await diagnose('fails', at(db.url, { username: 'reader' }))).toMatchObject({
      access: flagged('problem', /GRANT SELECT, INSERT, UPDATE/),
      layout: { status: 'ok' },
      nodes: { summary: expect.stringContaining('1,024 free') },
    });
  });

  it('agrees with start-up on a role without grants, before and after the table exists', async () => {
    await db.psql('CREATE ROLE nobody LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC');
    const env = at(db.url, { username: 'nobody' });
    expect((await diagnose('fails', env)).access).toMatchObject(flagged('problem', /CREATE TABLE/));
    await diagnose('starts', at(db.url));
    expect((await diagnose('fails', env)).store).toMatchObject(flagged('problem', /GRANT/));
  });

  it('agrees with start-up on a read-only server', async () => {
    await diagnose('starts', at(db.url));
    await db.psql(
      `ALTER DATABASE ${new URL(db.url).pathname.slice(1)} SET default_transaction_read_only = on`,
    );
    expect((await diagnose('fails', at(db.url))).primary).toMatchObject(
      flagged('problem', /read-only/),
    );
  });

  it('agrees with start-up on a skewed clock', async () => {
    const realNow = Date.now;
    jest.spyOn(Date, 'now').mockImplementation(() => realNow() + 600_000);
    expect((await diagnose('fails', at(db.url))).clock).toMatchObject(
      flagged('problem', /ahead of/),
    );
  });

  it('warns that a narrow counter would stop after a restart, and not of a wide one', async () => {
    const counter = (bits, SNOWFLAKE_FENCE = 'on') =>
      diagnose('starts', {
        ...at(db.url),
        SNOWFLAKE_NAMESPACE: `counter-${bits}`,
        SNOWFLAKE_LAYOUT: `node:2,sequence:${bits}`,
        SNOWFLAKE_FENCE,
      });
    expect((await counter(41)).failover).toMatchObject(flagged('warning', /fence --above N/));
    expect((await counter(41, 'off')).failover.summary).toBe('the fence is off');
    expect((await counter(42)).failover.status).toBe('ok');
  });

  it('warns that a failover would go unnoticed, or unfenced', async () => {
    const off = await diagnose('starts', { ...at(db.url), SNOWFLAKE_FENCE: 'off' });
    expect(off.failover).toMatchObject(flagged('warning', /SNOWFLAKE_FENCE=on/));
    await db.psql(`CREATE ROLE app LOGIN; GRANT ALL ON snowflake_nodes TO app;
      REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn() FROM PUBLIC`);
    expect(await diagnose('starts', at(db.url, { username: 'app' }))).toMatchObject({
      durability: flagged('warning', /GRANT EXECUTE/),
      failover: { status: 'warning' },
    });
  });

  it.each(['doctor', 'doctor --json', 'nodes'])(
    "%s shows the server's words as text",
    async (command) => {
      await diagnose('starts', at(db.url));
      await db.psql(`DROP TABLE snowflake_nodes;
      CREATE FUNCTION refuse() RETURNS SETOF text LANGUAGE plpgsql AS $$
        BEGIN RAISE EXCEPTION E'hunter2 \\x1b[2J\\r\\u009b\\u202e\\nok'; END $$;
      CREATE VIEW snowflake_nodes AS SELECT r AS scope, r AS name, r AS value FROM refuse() r`);
      const { status, stdout, stderr } = await cli(command, {
        env: at(db.url, { password: 'hunter2' }),
      });
      expect(status).toBe(1);
      expect(stdout + stderr).toContain('*** \\u001b[2J');
      expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]/u);
      expect(stdout).not.toMatch(/^ok\.?$/m);
    },
  );
});

describe('doctor on MariaDB', () => {
  const db = useMariadb();

  it('leaves an empty database empty, and agrees with start-up once it is read-only', async () => {
    const env = at(db.server.url);
    expect((await findings(env)).exit).toBe(0);
    expect(await db.rows('SHOW TABLES')).toEqual([]);
    await diagnose('starts', env);
    await db.rows('SET GLOBAL read_only = 1');
    expect((await diagnose('fails', env)).primary.status).toBe('problem');
  });
});

describe('doctor on Redis', () => {
  let server: Server;
  beforeAll(async () => {
    server = await startRedis(['--appendfsync', 'everysec']);
  });
  afterAll(() => server?.stop());

  it('writes no key, and sees a risk, a user who may not write, and a restart', async () => {
    const redis = new Redis(server.url);
    const env = at(server.url);
    try {
      const local = await findings({ ...env, NODE_ENV: 'development' });
      expect(local.durability).toMatchObject(flagged('warning', /appendfsync/));
      const deployed = { ...env, NODE_ENV: 'production' };
      expect((await findings(deployed)).durability.status).toBe('ok');
      await redis.config('SET', 'maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru');
      expect((await findings(deployed)).durability).toMatchObject(flagged('problem', /allkeys/));
      await redis.config('SET', 'maxmemory', '0');
      expect(await redis.keys('*')).toEqual([]);
      await redis.call('ACL', 'SETUSER', 'reader', 'on', '>secret', '~*', '+@all', '-@write');
    } finally {
      redis.disconnect();
    }
    const reader = at(server.url, { username: 'reader', password: 'secret' });
    expect((await diagnose('fails', reader)).access.status).toBe('problem');
    await diagnose('starts', env);
    await server.restart('SIGTERM');
    for (let run = 0; run < 2; run++) {
      expect((await findings(env)).fence).toMatchObject(flagged('warning', /will raise a fence/));
    }
  });
});

it('doctor tells a verified connection from one that is only encrypted', async () => {
  const [folder, port] = [makeCertificate(), await freePort()];
  const files = ['--tls-cert-file', `${folder}/tls.crt`, '--tls-key-file', `${folder}/tls.key`];
  const server = await startRedis(['--tls-port', `${port}`, '--tls-auth-clients', 'no', ...files]);
  const over = (query: string) => at(`rediss://127.0.0.1:${port}${query}`);
  try {
    expect((await diagnose('fails', over(''))).store).toMatchObject(
      flagged('problem', /sslrootcert/),
    );
    expect((await findings(over('?sslmode=no-verify'))).connection).toMatchObject(
      flagged('warning', /pose as/),
    );
    expect((await findings(over(`?sslrootcert=${folder}/tls.crt`))).connection.status).toBe('ok');
  } finally {
    await server.stop();
    rmSync(folder, { recursive: true });
  }
});

it('doctor on MongoDB creates no collection', async () => {
  const server = await startMongodb();
  const client = new MongoClient(server.url);
  try {
    expect(await findings(at(server.url))).toMatchObject({ exit: 0, failover: { status: 'ok' } });
    expect(await client.db().collections()).toEqual([]);
  } finally {
    await client.close();
    await server.stop();
  }
});

it('doctor in a pod creates no Lease, and finds a Role that may not update', async () => {
  const cluster = await startKubernetes();
  const doctorIn = async (namespace: string, yaml: string) =>
    shell('nestjs-snowflake-id doctor', (await cluster.deploy(namespace, yaml)).env);
  try {
    expect(await doctorIn('allowed', MANIFEST)).toMatchObject({ status: 0 });
    const leases = '/apis/coordination.k8s.io/v1/namespaces/allowed/leases';
    expect((await cluster.call('GET', leases)).items).toEqual([]);
    expect(await doctorIn('refused', MANIFEST.replace(/, '?update'?/, ''))).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^problem +access/m),
    });
  } finally {
    await cluster.stop();
  }
});
