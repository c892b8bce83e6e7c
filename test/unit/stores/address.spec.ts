import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { inspect } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import pg from 'pg';
import {
  fileStore,
  kubernetesStore,
  mongoStore,
  SnowflakeConfigError,
} from 'nestjs-snowflake-id/core';
import { checkStoreUrl, readAddress, type ServerAddress } from '../../../lib/connect/address.js';
import { openStore } from '../../../lib/connect/open-store.js';
import { safeError, withoutPasswords } from '../../../lib/connect/passwords.js';
import { pgOptions } from '../../../lib/connect/driver-options.js';
import { useCleanup } from '../../support/cleanup.js';
import { useDriverProjects } from '../../support/driver-projects.js';
import { leaveOwnCluster } from '../../support/kubernetes.js';

// No test here makes a call, so none of these hosts is ever looked up.
leaveOwnCluster();
const later = useCleanup();
const newFolder = () =>
  later(mkdtempSync(join(tmpdir(), 'snowflake-address-')), (it) => rmSync(it, { recursive: true }));
const server = (url: string) => readAddress('storeUrl', url) as ServerAddress;

function refusalOf(value: unknown): Error | undefined {
  try {
    checkStoreUrl('SETTING', value);
    return undefined;
  } catch (error) {
    return error;
  }
}

describe('an address', () => {
  it.each([
    ['postgres', 'postgres://app:secret@db:5432/orders?schema=public'],
    ['postgres', 'postgresql://app@/orders?host=/cloudsql/project:region:db'],
    ['postgres', 'postgres://%2Fvar%2Frun%2Fpostgresql/orders'],
    ['mysql', 'mysql://app@[::1]:3306/orders'],
    ['mysql', 'mariadb://db/orders'],
    ['redis', 'redis://:secret@cache'],
    ['redis', 'rediss://cache:6380/2'],
    ['mongodb', 'mongodb://app:secret@a:27017,b:27018/orders?replicaSet=main'],
    ['mongodb', 'mongodb+srv://app:secret@cluster.example/?w=majority'],
  ])('of %s reaches its driver as it is, also from within quotes: %s', (kind, url) => {
    expect(server(checkStoreUrl('SETTING', ` "${url}"\r\n`))).toMatchObject({ kind, url });
  });

  it.each([
    ['REDISS://cache', { url: 'rediss://cache' }],
    ['valkey://:secret@cache/2', { kind: 'redis', url: 'redis://:secret@cache/2' }],
    ['ValkeyS://cache', { kind: 'redis', url: 'rediss://cache' }],
    ['postgres://app:${pw}@db/a$b', { kind: 'postgres', database: 'a$b' }],
    ['mongodb://db?w=1', { url: 'mongodb://db/?w=1' }],
    ['postgres://db/app?user=me@server', { url: 'postgres://db/app?user=me%40server' }],
    ['mysql://me@server:100%@db/app', { url: 'mysql://me%40server:100%25@db/app' }],
    ['kubernetes:', { kind: 'kubernetes', namespace: undefined }],
    ['kubernetes:orders', { kind: 'kubernetes', namespace: 'orders' }],
    ['file:.snowflake', { directory: '.snowflake' }],
    ['file:///var/my%20nodes', { directory: '/var/my nodes' }],
    ['file:~/nodes', { directory: `${homedir()}/nodes` }],
  ])('is read as its writer meant it: %s', (text, address) => {
    expect(readAddress('SETTING', text)).toMatchObject(address);
  });

  it.each([
    [5432, 'is 5432, but must be text'],
    [new URL('redis://:hunter2@cache'), 'is an object, but must be text'],
    ['hunter2', 'does not start as the address of a store'],
    ['./nodes', 'file:<directory>'],
    ['app:hunter2@db/orders', 'does not start as'],
    ['jdbc:postgresql://db/orders?password=hunter2', 'does not start as'],
    ['prisma+postgres://db/?api_key=hunter2', 'does not start as'],
    ['postgres://app:hunter2', 'not a URL that can be read'],
    ['postgres://app:1/hunter2@db', 'write / ? # @ % as'],
    ['mongodb://app:1#hunter2@a,b', 'write / ? # @ % as'],
    ['mongodb://app:hunter2@a:1,b:x', 'not a URL that can be read'],
    ['${DATABASE_URL}', '${DATABASE_URL}, a variable that was not replaced'],
    ['$DATABASE_URL', '$DATABASE_URL, a variable'],
    ['$(DATABASE_URL)', '$(DATABASE_URL), a variable'],
    ['%DATABASE_URL%', '%DATABASE_URL%, a variable'],
    ['${{ Postgres.DATABASE_URL }}', '${{ Postgres.DATABASE_URL }}, a variable'],
    ['${URL:-redis://:hunter2@cache}', '${URL...}, a variable'],
    ['postgres://app:hunter2@db:${PORT}/orders', '${PORT}, a variable'],
    ['redis://cache:${PORT}', '${PORT}, a variable'],
    ['kubernetes:$(NAMESPACE)', '$(NAMESPACE), a variable'],
    ['postgres://app:$hunter2', 'not a URL that can be read'],
    ['postgres://app:hunter2@a:5432,b:5432/orders', 'pass postgresStore(pool)'],
    ['redis://:hunter2@a:7000,b:7001', 'pass redisStore(client)'],
    ['redis+sentinel://:hunter2@a:26379/main', 'Cluster or Sentinel client'],
    ['redis://', 'has no host'],
    ['redis://:hunter2@', 'has no host'],
    ['redis://:hunter2@:6379', 'not a URL that can be read'],
    ['postgres:///orders?host=', 'has no host'],
    ['mongodb://,', 'has no host'],
    ['file:', 'has no directory'],
    ['file://./nodes', 'file:.snowflake'],
    ['kubernetes://app:hunter2@server', 'other than a namespace'],
  ])('is refused, with the cause and without the password: %s', (value, cause) => {
    const error = refusalOf(value);
    expect(error).toBeInstanceOf(SnowflakeConfigError);
    expect(error.message).toMatch(/^SETTING /);
    expect(error.message).toContain(cause);
    expect(inspect(error)).not.toContain('hunter2');
  });

  it('is refused, or has its password hidden, whatever is in that', () => {
    const odd = fc.string({
      unit: fc.constantFrom(...'/?#@:%&=,[] +\\\'"é41'.split('')),
      maxLength: 5,
    });
    const scheme = fc.constantFrom('postgres', 'mysql', 'redis', 'mongodb');
    const property = fc.property(scheme, odd, odd, (scheme, before, after) => {
      const url = `${scheme}://app:${before}hunter2${after}@db/orders`;
      const refusal = refusalOf(url);
      const text = refusal ? inspect(refusal) : withoutPasswords(server(url).url, server(url));
      expect(text).not.toContain('hunter2');
    });
    fc.assert(property, { seed: 12, numRuns: 500 });
  });

  it('of a directory finds the records of fileStore', async () => {
    const folder = newFolder();
    const { store, kind } = await openStore(`file:${relative('.', folder)}`);
    expect([kind, readdirSync(folder)]).toEqual(['file', []]);
    await store.compareAndSet('scope', 'key', null, 'value');
    expect((await fileStore(folder).read('scope')).values).toEqual({ key: 'value' });
  });

  it('of Kubernetes says that this is not a pod', async () => {
    await expect(openStore('kubernetes:')).rejects.toThrow(/needs a pod.*file:.snowflake/);
  });
});

describe("a driver's error", () => {
  it('loses each spelling of each password', () => {
    const address = server('postgres://app:p%40ss@db/app?sslpassword=a+b&sslmode=require');
    expect(withoutPasswords('app p%40ss p@ss a+b a b require', address)).toBe(
      'app *** *** *** *** require',
    );
  });

  const lookUpFailed = (host: string) =>
    Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: 'ENOTFOUND' });

  it.each([
    ['postgres://app:hunter2@a,b/orders', 'a,b', /several hosts.*postgresStore\(pool\)/],
    ['postgres:///orders?host=a,b', 'a,b', /several hosts/],
    ['redis://${REDIS_HOST}:6379', '${REDIS_HOST}', /\$\{REDIS_HOST\}, a variable/],
  ])('names the mistake in %s, which no waiting mends', (url, host, cause) => {
    const error = safeError(lookUpFailed(host), server(url));
    expect(error).toBeInstanceOf(SnowflakeConfigError);
    expect(error.message).toMatch(cause);
  });

  it.each(['postgres://db/$orders', 'mongodb://db,b/orders'])(
    'stays as it is when the name in %s may still come to resolve',
    (url) => {
      const error = safeError(lookUpFailed('db'), server(url));
      expect(error).not.toBeInstanceOf(SnowflakeConfigError);
      expect(error.message).toBe('getaddrinfo ENOTFOUND db');
    },
  );

  it('loses its cause and its properties', () => {
    const cause = Object.assign(new Error('no hunter2'), { args: ['hunter2'] });
    for (const error of [
      cause,
      new SnowflakeConfigError(`Refused (${cause.message}).`, { cause }),
    ]) {
      const safe = safeError(error, server('redis://hunter2@cache'));
      expect(safe.message).toContain('no ***');
      expect(inspect(safe)).not.toContain('hunter2');
    }
  });
});

describe('the warnings about an address', () => {
  const { open } = useDriverProjects();

  it.each([
    ['pg', 'postgres://db/app?sslmode=require&channel_binding=require&schema=public'],
    ['pg', 'postgres://db/app?sslmode=verify-full&sslrootcert=system&sslnegotiation=direct'],
    ['pg', 'postgres://db/app?sslmode=disable'],
    ['mysql2', 'mysql://db/app?useSSL=true&requireSSL=true&verifyServerCertificate=true'],
    ['mysql2', 'mysql://db/app?ssl={"rejectUnauthorized":true}'],
    ['ioredis', 'rediss://cache/2?db=3&sslmode=no-verify'],
    ['ioredis', 'redis://cache:6380?db=0&port=1&keyPrefix='],
    ['mongodb', 'mongodb+srv://db/app?tls=true'],
    ['mongodb', 'mongodb://db/?dbName=app'],
  ])('are none with %s for %s', (driver, url) => {
    expect(open(driver, url).warnings).toEqual([]);
  });

  it.each([
    ['pg', 'postgres://db/app?sslsni=1&tlsVersion=3', /"sslsni" and "tlsVersion" have no effect/],
    ['pg', 'postgres://db/app?sslmode=', /"sslmode" has no effect. The connection is not encr/],
    ['pg', 'postgres://db/app?sslpassword=hunter2', /"sslpassword" has no effect/],
    ['pg', 'postgres://db/app?sslmode=require&ssl=false', /"ssl" has no effect.* is checked/],
    ['pg', 'postgres://db/app?sslmode=disable&sslaccept=strict', /"sslaccept" has no effect/],
    ['pg', 'postgres://db/app?sslcrl=list.pem', /"sslcrl" has no effect.* is encrypted/],
    ['mysql2', 'mysql://db/app?ssl-mode=PREFERRED', /"ssl-mode" has no effect.* not encrypted/],
    ['mysql2', 'mysql://db/app?ssl-mode=REQUIRED&ssl-ca=ca.pem', /"ssl-ca" .* is not checked/],
    ['mysql2', 'mysql://db/app?ssl=Amazon RDS&sslrootcert=ca.pem', /"sslrootcert" has no/],
    ['ioredis', 'redis://cache?db=2', /uses ioredis.*same IDs.*redis:\/\/host\/2.*two leases/],
    ['redis', 'redis://cache?db=2', /redis, which ignores it.*remove the parameter/],
    ['ioredis', 'redis://:hunter2@cache?keyPrefix=app:', /keyPrefix.*keep ioredis installed/],
    ['redis', 'redis://cache?keyPrefix=app:', /keyPrefix.*remove the parameter/],
    ['ioredis', 'redis://cache?port=6380', /write the port after the host/],
    ['mongodb', 'mongodb://app:hunter2@a,b/?w=1', /database "test".*put \/test.*authSource=admin/],
    ['pg', 'postgres://app:hunter2@db', /names no database.*PGDATABASE/],
  ])('name what is odd with %s for %s', (driver, url, warning) => {
    const { warnings } = open(driver, url);
    expect(warnings).toEqual([expect.stringMatching(warning)]);
    expect(warnings[0]).not.toContain('hunter2');
  });

  it('come with advice for Redis, which never answers TLS on a plain port', () => {
    expect(open('ioredis', 'redis://cache?ssl=true').adviceIfSilent).toMatch(/asks for TLS/);
    expect(open('ioredis', 'redis://cache').adviceIfSilent).toBeUndefined();
  });

  it('go with an honest word on encryption, when Node is told to check no certificate', () => {
    process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';
    later(process.env, (env) => delete env.NODE_TLS_REJECT_UNAUTHORIZED);
    expect(open('ioredis', 'rediss://cache').encryption).toBe('unverified');
    expect(open('mysql2', 'mysql://db/app?ssl=true').encryption).toBe('verified');
  });
});

it('an address that pg encrypts by itself keeps the same checks, whatever else it holds', () => {
  const checksOf = (options: object) => {
    const ssl = new pg.Client(options).ssl as boolean | ConnectionOptions;
    // pg crashes on any other text in ?ssl=.
    if (!ssl || typeof ssl === 'string') return undefined;
    const { rejectUnauthorized = true, checkServerIdentity } = ssl === true ? ({} as never) : ssl;
    return rejectUnauthorized ? (checkServerIdentity ? 'the CA' : 'all') : 'none';
  };
  later(jest.spyOn(process, 'emitWarning').mockReturnValue(), (spy) => spy.mockRestore());
  const values = {
    ssl: ['true', '1', '0', 'false', 'no-verify'],
    sslmode: ['disable', 'allow', 'prefer', 'require', 'verify-full', 'REQUIRE'],
    sslMode: ['disable', 'require'],
    sslrootcert: ['package.json'],
    sslcert: ['package.json'],
    sslaccept: ['strict', 'accept_invalid_certs'],
    uselibpqcompat: ['true'],
  };
  const choices = Object.entries(values).map(([name, list]) => [name, fc.constantFrom(...list)]);
  const queries = fc.record(Object.fromEntries(choices), { requiredKeys: [] });
  const property = fc.property(queries, (query) => {
    const url = `postgres://db/app?${new URLSearchParams(query as Record<string, string>)}`;
    const own = checksOf({ connectionString: url });
    fc.pre(own !== undefined);
    expect(checksOf(pgOptions(url))).toBe(own);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

it('mongoStore refuses a URL, and does not show it', () => {
  expect(() => mongoStore('mongodb://app:hunter2@db' as never)).toThrow(
    'mongoStore() was given text, but needs a MongoClient, a Db or a Mongoose connection.',
  );
});

describe('kubernetesStore', () => {
  const valid = {
    server: 'https://127.0.0.1:1',
    ca: '-----BEGIN',
    namespace: 'a',
    tokenFile: '/none',
  };
  it.each([
    ['orders', 'takes only an object'],
    [{ ...valid, token: 'hunter2' }, 'namespace, server, ca, tokenFile'],
    [{ ...valid, server: 'http://127.0.0.1:1' }, 'needs a server such as https:'],
    [{ ...valid, namespace: '../secrets' }, 'the namespace "../secrets"'],
    [{ ...valid, ca: './ca.crt' }, 'PEM text, not as a path'],
  ])('refuses %j', (options, message) => {
    expect(() => kubernetesStore(options as never)).toThrow(message);
  });

  it('says that the token is not mounted', async () => {
    const store = kubernetesStore({ ...valid, tokenFile: join(newFolder(), 'token') });
    await expect(store.read('scope')).rejects.toThrow(/ENOENT.*automountServiceAccountToken/);
  });
});
