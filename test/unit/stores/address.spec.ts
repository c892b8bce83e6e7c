import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import {
  fileStore,
  kubernetesStore,
  mongoStore,
  SnowflakeConfigError,
} from 'nestjs-snowflake-id/core';
import { checkStoreUrl, readAddress, type ServerAddress } from '../../../lib/connect/address.js';
import { openStore } from '../../../lib/connect/open-store.js';
import { safeError } from '../../../lib/connect/failures.js';
import { withoutPasswords } from '../../../lib/passwords.js';
import { planTls } from '../../../lib/connect/tls-plan.js';
import { useCleanup } from '../../support/cleanup.js';
import { useDriverProjects } from '../../support/driver-projects.js';
import { leaveOwnCluster } from '../../support/kubernetes.js';

// No test here makes a call, so none of these hosts is ever looked up.
leaveOwnCluster();
const later = useCleanup();
const newFolder = () =>
  later(mkdtempSync(join(tmpdir(), 'snowflake-address-')), (it) => rmSync(it, { recursive: true }));
function server(url: string) {
  const address = readAddress('storeUrl', url) as ServerAddress;
  return { ...address, tls: planTls('storeUrl', address) };
}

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
    ['redis://cache/${DB}', '${DB}, a variable'],
    ['postgres://db/app?password=x#hunter2', 'has a #'],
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

  it('says that a .env file may have cut the address at a #', () => {
    const failure = (url: string) => safeError(lookUpFailed('app'), server(url)).message;
    expect(failure('postgres://app:4812')).toMatch(/ENOTFOUND app\. .*write the # as %23/);
    expect(failure('postgres://app:')).toContain('%23');
    for (const url of ['redis://app:6379', 'postgres://app:4812/x', 'redis://a.example:6380']) {
      expect(failure(url)).toBe('getaddrinfo ENOTFOUND app');
    }
  });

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

describe('an address with two meanings', () => {
  const REMOVE = /where they are, remove it: this package has never obeyed/;

  it.each([
    [
      'redis://cache?db=2',
      /"db=2".*ioredis.*redis:\/\/host\/2\. If only.*remove/,
      'redis://cache/2',
    ],
    ['redis://cache/2?db=3', REMOVE, 'redis://cache/2?db=2'],
    ['redis://cache?database=2', REMOVE, 'redis://cache?db=0'],
    ['redis://cache?keyPrefix=a:', /redisStore\(new Redis\(address/, 'redis://cache?keyPrefix='],
    ['redis://cache?path=/run/redis', /redisStore\(new Redis/, 'redis://cache?family=0'],
    ['redis://cache?port=6380', /the port after the host/, 'redis://cache?port=6379'],
    ['redis://?host=cache', /the host after the \/\//, 'redis://cache?host=cache'],
    ['redis://cache/2x', /redis:\/\/host\/2\./, 'redis://cache/'],
    ['postgres://db?dbname=orders', REMOVE, 'postgres://db/orders?dbname=orders'],
    ['postgres://db/app?database=orders', REMOVE, 'postgres://db/app?schema=orders'],
    ['postgres://db/app?hostaddr=10.0.0.1', REMOVE, 'postgres://localhost/app?host=/cloudsql/a'],
    ['postgres://db/app?service=orders', REMOVE, 'postgres://db/app?application_name=orders'],
    ['postgres:///app?host=a&host=b', /all but the last/, 'postgres:///app?host=b&host=b'],
    ['mysql://db/app?database=orders', /the database that the service logs/, 'mysql://db/orders'],
    ['mysql://db/app?port=3307', /the port that the service logs/, 'mysql://db/app?port=3306'],
    ['mysql://db/app?unix_socket=/run/a', REMOVE, 'mysql://db/app?socket=/run/a'],
    ['mongodb://db/app?dbName=orders', REMOVE, 'mongodb://db/?dbName=orders'],
  ])('is refused, with the change that keeps its records: %s', (url, remedy, neighbour) => {
    const error = refusalOf(url.replace('//', '//app:hunter2@'));
    expect(error).toBeInstanceOf(SnowflakeConfigError);
    expect(error.message).toMatch(/^SETTING .*the same IDs\. To keep the records where they are/);
    expect(error.message).toMatch(remedy);
    expect(error.message).not.toContain('hunter2');
    expect(refusalOf(neighbour)).toBeUndefined();
  });
});

describe('the TLS parameters of an address', () => {
  it.each([
    'mysql://db/app?ssl-mode=REQUIRED&sslmode=verify-full&sslrootcert=ca.pem',
    'postgres://db/app?sslmode=verify-full&ssl=false',
    'mysql://db/app?sslmode=verify-full&ssl=false',
    'mongodb://db/app?tls=true&ssl=false',
    'rediss://cache?sslmode=disable',
    'rediss://cache?tlsInsecure=true',
    'postgres://db/app?sslmode=disable&sslmode=require',
    'postgres://db/app?sslmode=disable&channel_binding=require',
    'postgres://db/app?sslmode=disable&sslrootcert=ca.pem',
    'postgres://db/app?sslmode=no-verify&sslrootcert=ca.pem',
    'postgres://db/app?sslmode=require&sslaccept=accept_invalid_certs',
    'postgres://db/app?sslrootcert=a.pem&sslcert=hunter2',
    'mysql://db/app?ssl={"passphrase":"hunter2"}&sslrootcert=ca.pem',
    'mysql://db/app?ssl={"rejectUnauthorized":false}&sslmode=verify-full',
    'mongodb://db/app?tlsAllowInvalidHostnames=true&tlsInsecure=false&ssl-mode=VERIFY_IDENTITY',
  ])('may not contradict each other: %s', (url) => {
    const { message } = refusalOf(url);
    expect(message).toMatch(/^SETTING contradicts itself about TLS: it has ".+" beside .*full/);
    expect(message).not.toContain('hunter2');
  });

  it.each([
    ['postgres://db/app?sslsni=1', '"sslsni"'],
    ['postgres://db/app?sslmode=', '"sslmode="'],
    ['postgres://db/app?sslmode=verify-ful', '"sslmode=verify-ful"'],
    ['postgres://db/app?sslmode=constructor', '"sslmode=constructor"'],
    ['postgres://db/app?sslrootcert=', '"sslrootcert"'],
    ['postgres://db/app?ssl={"key":"hunter2"}', '"ssl"'],
    ['mysql://db/app?ssl={broken', '"ssl"'],
    ['mysql://db/app?ssl-mode=PREFERRED', '"ssl-mode=PREFERRED"'],
    ['mysql://db/app?verifyServerCertificate=true', '"verifyServerCertificate"'],
    ['mysql://db/app?trustStorePassword=hunter2', '"trustStorePassword"'],
    ['mysql://db/app?channel_binding=require', '"channel_binding"'],
    ['rediss://cache?ssl_cert_reqs=none', '"ssl_cert_reqs"'],
    ['mongodb://db/app?tls=true&servername=other', '"servername"'],
  ])('must be known, or the error names ours: %s', (url, shown) => {
    const { message } = refusalOf(url);
    expect(message).toContain(`SETTING has ${shown}, which is about TLS`);
    expect(message).toMatch(/sslmode=verify-full.*sslrootcert=FILE/);
  });

  it.each([
    ['postgres://db/app?sslmode=require&channel_binding=require', 'verify-full'],
    [
      'postgres://db/app?sslmode=verify-full&sslrootcert=system&sslnegotiation=direct',
      'verify-full',
    ],
    ['postgres://db/app?sslmode=verify-ca', 'verify-full'],
    ['postgres://db/app?sslmode=verify-ca&sslcert=ca.pem', 'verify-ca'],
    ['postgres://db/app?sslmode=verify-ca&ssl-ca=ca.pem', 'verify-ca'],
    ['postgres://db/app?sslmode=verify-ca&sslcert=me.crt&sslkey=me.key', 'verify-full'],
    ['mongodb://db/app?sslmode=verify-ca&tlsCAFile=ca.pem', 'verify-ca'],
    ['postgres://db/app?sslmode=verify-ca&sslrootcert=system', 'verify-full'],
    ['postgres://db/app?sslmode=require&uselibpqcompat=true&sslrootcert=system', 'verify-full'],
    ['mysql://db/app?ssl-mode=REQUIRED&sslaccept=strict', 'verify-full'],
    ['mysql://db/app?useSSL=true', 'no-verify'],
    ['mariadb://db/app?useSSL=true', 'verify-full'],
    ['mysql://db/app?allowPublicKeyRetrieval=true', undefined],
    ['rediss://cache?tls=RedisCloudFixed', 'verify-full'],
    ['mongodb+srv://db/app', 'verify-full'],
    ['mongodb+srv://db/app?ssl=false', 'disable'],
    ['mongodb+srv://db/app?tlsInsecure=true', 'no-verify'],
    ['mongodb://db/app?tlsAllowInvalidCertificates=false', undefined],
  ])('mean what their writer meant: %s', (url, mode) => {
    expect(server(url).tls.mode).toBe(mode);
  });
});

describe('the warnings about an address', () => {
  const { open } = useDriverProjects();

  it.each([
    ['pg', 'postgres://db/app'],
    ['ioredis', 'redis://cache'],
    ['mongodb', 'mongodb://db/?dbName=app'],
  ])('are none with %s for %s', (driver, url) => {
    expect(open(driver, url).warnings).toEqual([]);
  });

  it.each([
    ['mongodb', 'mongodb://app:hunter2@a,b/?w=1', /database "test".*put \/test.*authSource=admin/],
    ['pg', 'postgres://app:hunter2@db', /names no database.*PGDATABASE/],
  ])('say that there is no database, with %s for %s', (driver, url, warning) => {
    const { warnings } = open(driver, url);
    expect(warnings).toEqual([expect.stringMatching(warning)]);
    expect(warnings[0]).not.toContain('hunter2');
  });

  it('come with advice for Redis, which never answers TLS on a plain port', () => {
    expect(open('ioredis', 'redis://cache?ssl=true').adviceIfSilent).toMatch(/asks for TLS/);
    expect(open('ioredis', 'redis://cache').adviceIfSilent).toBeUndefined();
  });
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
