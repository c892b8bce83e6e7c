// Each kind of store has three servers: one without TLS, and two that accept nothing else. So a
// connection that works proves by itself whether it is encrypted, and what it checked.
import { execFile } from 'node:child_process';
import { chmodSync, chownSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import mysql from 'mysql2/promise';
import { SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { makeAuthority } from '../../support/certificate.js';
import { useDriverProjects } from '../../support/driver-projects.js';
import { startMongodb } from '../../support/mongodb.js';
import {
  freePort,
  makeHome,
  startMariadb,
  startPostgres,
  startRedis,
} from '../../support/servers.js';
import { onPostgres } from './address-servers.js';

const { open, tryAddress } = useDriverProjects();
const files = makeAuthority();
const [CA, STRANGER] = [`${files}/ca.crt`, `${files}/stranger.crt`];
const postgresHome = makeHome('postgres');
const running = [];
// Each server listens for the end of this process.
process.setMaxListeners(30);
const urlOf = async (starting) => running[running.push(await starting) - 1].url;

/** Each starts a server with the certificate `name`, or without TLS, and gives its address. */
const KINDS = {
  postgres(name?: string) {
    if (!name) return urlOf(startPostgres());
    const { folder, options } = postgresHome;
    // PostgreSQL refuses a key that others can read.
    const key = join(folder, name);
    copyFileSync(`${files}/${name}.key`, key);
    chmodSync(key, 0o600);
    if (options.uid) chownSync(key, options.uid, options.gid);
    const rules = [
      'template1 all all trust clientcert=verify-ca',
      ...['scram-sha-256', 'md5', 'password'].map(
        (way) => `all ${way.slice(0, 3)}_user all ${way}`,
      ),
      'all all all trust',
    ];
    writeFileSync(join(folder, 'hba'), rules.map((rule) => `hostssl ${rule}\n`).join(''));
    const settings = [
      'ssl=on',
      `ssl_cert_file=${files}/${name}.crt`,
      `ssl_key_file=${key}`,
      `ssl_ca_file=${CA}`,
      `hba_file=${folder}/hba`,
    ];
    return urlOf(startPostgres(settings.flatMap((setting) => ['-c', setting])));
  },
  mysql(name?: string) {
    const own = [`--ssl-cert=${files}/${name}.crt`, `--ssl-key=${files}/${name}.key`];
    const tls = [...own, `--ssl-ca=${CA}`, '--require-secure-transport'];
    return urlOf(startMariadb(name ? tls : ['--skip-ssl']));
  },
  async redis(name?: string, clientCertificate = 'no') {
    // Redis never answers a TLS greeting on a plain port. This makes it hang up.
    if (!name) return urlOf(startRedis(['--timeout', '4']));
    const port = await freePort();
    const flags = `--port 0 --tls-port ${port} --tls-cert-file ${files}/${name}.crt --tls-key-file ${files}/${name}.key --tls-ca-cert-file ${CA} --tls-auth-clients ${clientCertificate}`;
    await urlOf(startRedis(flags.split(' ')));
    return `redis://127.0.0.1:${port}`;
  },
  mongodb(name?: string) {
    const flags = `--tlsMode requireTLS --tlsCertificateKeyFile ${files}/${name}.pem --tlsCAFile ${CA} --tlsAllowConnectionsWithoutCertificates`;
    return urlOf(startMongodb(name ? flags.split(' ') : []));
  },
};

const urls = {};
beforeAll(async () => {
  for (const [kind, start] of Object.entries(KINDS)) {
    const [off, right, other] = await Promise.all([start(), start('right'), start('other')]);
    urls[kind] = { off, right, other };
  }
}, 300_000);

afterAll(async () => {
  await Promise.all(running.map((server) => server.stop()));
  for (const folder of [files, postgresHome.folder]) rmSync(folder, { recursive: true });
});
afterEach(() => {
  delete process.env.PGSSLMODE;
});

/** Words that each kind of failure must have. They include the way out. */
const FAILURES = {
  'no TLS there': /does not offer it.*sslmode=disable|check that the server offers it/,
  'TLS needed': /sslmode=verify-full.*sslrootcert=FILE/,
  'unknown CA': /not signed by a trusted.*sslmode=verify-full&sslrootcert=FILE.*sslmode=no-verify/,
  'wrong name': /for another host name.*sslmode=verify-ca&sslrootcert=FILE/,
};

/** What each check gives on the server without TLS, with the right name, and with another name. */
const OUTCOMES = {
  'clear text': ['disable', 'TLS needed', 'TLS needed'],
  'no check': ['no TLS there', 'no-verify', 'no-verify'],
  'the CA': ['no TLS there', 'verify-ca', 'verify-ca'],
  'the CA and name': ['no TLS there', 'verify-full', 'wrong name'],
  'a CA that did not sign': ['no TLS there', 'unknown CA', 'unknown CA'],
};

type Row = [query: string, check: keyof typeof OUTCOMES];

async function outcomeOf(driver: string, url: string) {
  const result = await tryAddress(driver, url);
  if (typeof result === 'string') return result;
  const names = Object.keys(FAILURES).reverse();
  return names.find((name) => FAILURES[name].test(result.message)) ?? result.message;
}

/** Tries all rows side by side, since MongoDB's driver takes seconds to fail. */
async function expectOutcomes(driver: string, kind: string, rows: Row[]) {
  const outcomes = rows.map(async ([query]) => {
    const filled = query.replace('CA_FILE', CA).replace('STRANGER', STRANGER);
    const servers: string[] = Object.values(urls[kind]);
    return [query, await Promise.all(servers.map((url) => outcomeOf(driver, `${url}?${filled}`)))];
  });
  expect(Object.fromEntries(await Promise.all(outcomes))).toEqual(
    Object.fromEntries(rows.map(([query, check]) => [query, OUTCOMES[check]])),
  );
}

const EVERYWHERE: Row[] = [
  ['', 'clear text'],
  ['sslmode=disable', 'clear text'],
  ['ssl=false', 'clear text'],
  ['tlsAllowInvalidCertificates=false', 'clear text'],
  ['sslmode=verify-ca&sslrootcert=CA_FILE', 'the CA'],
  ['sslmode=verify-ca&sslrootcert=STRANGER', 'a CA that did not sign'],
  ['sslmode=no-verify', 'no check'],
  ['ssl=true&sslmode=no-verify', 'no check'],
  ['sslmode=verify-full', 'a CA that did not sign'],
  ['sslrootcert=system', 'a CA that did not sign'],
  ['sslrootcert=STRANGER', 'a CA that did not sign'],
  ['sslrootcert=CA_FILE', 'the CA and name'],
  ['sslmode=verify-full&sslrootcert=CA_FILE', 'the CA and name'],
  ['ssl=true', 'a CA that did not sign'],
  ['tls=true', 'a CA that did not sign'],
];

const POSTGRES: Row[] = [
  ['sslmode=require', 'a CA that did not sign'],
  ['sslmode=prefer&sslrootcert=CA_FILE', 'the CA and name'],
  ['sslMode=require', 'a CA that did not sign'],
  ['sslaccept=strict', 'a CA that did not sign'],
  ['sslaccept=strict&sslcert=CA_FILE', 'the CA and name'],
  ['sslaccept=accept_invalid_certs', 'no check'],
  ['ssl=no-verify', 'no check'],
  ['uselibpqcompat=true&sslmode=require', 'no check'],
  ['uselibpqcompat=true&sslmode=verify-ca&sslrootcert=CA_FILE', 'the CA'],
];

const MYSQL: Row[] = [
  ['useSSL=false', 'clear text'],
  ['ssl-ca=CA_FILE', 'the CA'],
  ['ssl_ca=STRANGER', 'a CA that did not sign'],
  ['ssl_mode=REQUIRED', 'no check'],
  ['ssl-mode=REQUIRED&ssl-ca=STRANGER', 'a CA that did not sign'],
  ['sslcert=CA_FILE', 'the CA and name'],
  ['ssl-mode=VERIFY_CA&ssl-ca=CA_FILE', 'the CA'],
  ['ssl_verify_identity=true', 'a CA that did not sign'],
  ['ssl_verify_identity=true&ssl_ca=CA_FILE', 'the CA and name'],
  ['useSSL=true', 'no check'],
  ['tls=skip-verify', 'no check'],
  ['sslaccept=strict', 'a CA that did not sign'],
  ['sslaccept=accept_invalid_certs', 'no check'],
  ['ssl={"rejectUnauthorized":false}', 'no check'],
  ['ssl={"rejectUnauthorized":true}', 'a CA that did not sign'],
  ['ssl=Amazon RDS', 'a CA that did not sign'],
];

const REDIS: Row[] = [
  ['tls=false', 'clear text'],
  ['ssl_ca_certs=CA_FILE', 'the CA and name'],
];

const MONGODB: Row[] = [
  ['tlsCAFile=CA_FILE', 'the CA and name'],
  ['tls=true&tlsCAFile=CA_FILE&tlsAllowInvalidHostnames=true', 'the CA'],
  ['tls=true&tlsInsecure=true', 'no check'],
];

describe.each([
  ['pg', 'postgres', POSTGRES],
  ['pg-8.11', 'postgres', POSTGRES],
  ['mysql2', 'mysql', MYSQL],
  ['ioredis', 'redis', REDIS],
  ['redis', 'redis', REDIS],
  ['redis-4', 'redis', REDIS],
  ['mongodb', 'mongodb', MONGODB],
])('TLS with %s', (driver, kind, own) => {
  it('is what each spelling asks for, or fails with the way out', () =>
    expectOutcomes(driver, kind, [...EVERYWHERE, ...own]));

  it('names a file that cannot be read', async () => {
    const error = await tryAddress(driver, `${urls[kind].right}?sslrootcert=${files}/missing`);
    expect(error).toBeInstanceOf(SnowflakeConfigError);
    expect(error.message).toMatch(/"sslrootcert" names .* cannot be read \(ENOENT\)/);
  });
});

it.each(['pg postgres', 'mysql2 mysql', 'ioredis redis', 'redis redis'])(
  'a wrong certificate is a fault that start-up need not wait for: %s',
  async (pair) => {
    const [driver, kind] = pair.split(' ');
    const error = await tryAddress(driver, `${urls[kind].right}?ssl=true`);
    expect(error).toBeInstanceOf(SnowflakeConfigError);
  },
);

it.each(['ioredis', 'redis'])('rediss:// always means TLS to %s', async (driver) => {
  const secure = (scheme: string, query: string) =>
    outcomeOf(driver, `${urls['redis'].right.replace('redis', scheme)}?${query}`);
  for (const scheme of ['rediss', 'valkeys']) {
    for (const query of ['', 'ssl=true']) {
      expect([query, await secure(scheme, query)]).toEqual([query, 'unknown CA']);
    }
    expect(await secure(scheme, 'sslmode=no-verify')).toBe('no-verify');
    expect(await secure(scheme, `sslrootcert=${CA}`)).toBe('verify-full');
  }
});

it('PGSSLMODE counts where the address has no TLS parameter of pg', async () => {
  process.env.PGSSLMODE = 'no-verify';
  await expectOutcomes('pg', 'postgres', [
    ['', 'no check'],
    ['sslmode=disable', 'clear text'],
    ['sslrootcert=CA_FILE', 'the CA and name'],
  ]);
  process.env.PGSSLMODE = 'prefer';
  await expectOutcomes('pg', 'postgres', [['', 'a CA that did not sign']]);
  process.env.PGSSLMODE = 'disable';
  await expectOutcomes('pg', 'postgres', [['sslaccept=accept_invalid_certs', 'no check']]);
});

it('useSSL=true checks everything on mariadb://, as it does in its JDBC driver', async () => {
  const at = (server: string, query = '') =>
    outcomeOf('mysql2', `${urls['mysql'][server].replace('mysql', 'mariadb')}?useSSL=true${query}`);
  expect(await at('right')).toBe('unknown CA');
  expect(await at('right', `&sslrootcert=${CA}`)).toBe('verify-full');
  expect(await at('other', `&sslrootcert=${CA}`)).toBe('wrong name');
});

it("mysql2's own verifyIdentity checks an IP address too", async () => {
  const ssl = JSON.stringify({ ca: readFileSync(CA, 'utf8'), verifyIdentity: true });
  await expectOutcomes('mysql2', 'mysql', [[`ssl=${encodeURIComponent(ssl)}`, 'the CA and name']]);
});

it('NODE_TLS_REJECT_UNAUTHORIZED=0 does not turn off a check that the address asks for', async () => {
  const script = `require(${JSON.stringify(resolve('dist/cjs/core.js'))})
    .createGenerator({ storeUrl: process.env.URL }).then((ids) => ids.close(), (error) => console.log(error.message))`;
  for (const kind of ['postgres', 'redis']) {
    const env = { URL: `${urls[kind].right}?ssl=true`, NODE_TLS_REJECT_UNAUTHORIZED: '0' };
    const { stdout } = await promisify(execFile)(process.execPath, ['--eval', script], { env });
    expect(stdout).toMatch(FAILURES['unknown CA']);
  }
});

describe('channel_binding=require', () => {
  const as = (user: string, query: string, driver = 'pg') =>
    outcomeOf(
      driver,
      `${urls['postgres'].right.replace('postgres@', `${user}:secret@`)}?sslrootcert=${CA}&${query}`,
    );

  beforeAll(() =>
    onPostgres(
      `${urls['postgres'].right}?sslmode=no-verify`,
      "CREATE ROLE scr_user SUPERUSER LOGIN PASSWORD 'secret'",
      "CREATE ROLE pas_user SUPERUSER LOGIN PASSWORD 'secret'",
      "SET password_encryption = 'md5'",
      "CREATE ROLE md5_user SUPERUSER LOGIN PASSWORD 'secret'",
    ),
  );

  it('logs in where the server binds the channel', async () => {
    expect(await as('scr_user', 'channel_binding=require')).toBe('verify-full');
  });

  it.each(['md5_user', 'pas_user', 'postgres'])('refuses the login of %s', async (user) => {
    expect(await as(user, 'channel_binding=require')).toMatch(/did not log in with channel bind/);
    expect(await as(user, 'channel_binding=prefer')).toBe('verify-full');
  });

  it('names the release of pg that it needs', async () => {
    expect(await as('scr_user', 'channel_binding=require', 'pg-8.11')).toMatch(/needs pg 8.14/);
  });
});

it('a CA file may have a byte order mark and Windows line ends', async () => {
  const saved = `${files}/windows ca.crt`;
  writeFileSync(saved, `\uFEFF${readFileSync(CA, 'utf8').replaceAll('\n', '\r\n')}`);
  expect(await outcomeOf('pg', `${urls['postgres'].right}?sslrootcert=${saved}`)).toBe(
    'verify-full',
  );
});

it("reads MongoDB's certificate files again after a call has failed", async () => {
  const renewed = `${files}/renewed.crt`;
  copyFileSync(CA, renewed);
  const opened = open('mongodb', `${urls['mongodb'].right}?sslrootcert=${renewed}`);
  try {
    await opened.store.read('scope');
    copyFileSync(STRANGER, renewed);
    const tooLarge = 'x'.repeat(2 ** 24);
    await expect(opened.store.compareAndSet('scope', 'key', null, tooLarge)).rejects.toThrow();
    await expect(opened.store.read('scope')).rejects.toThrow(FAILURES['unknown CA']);
  } finally {
    await opened.close();
  }
});

describe('a client certificate', () => {
  const demanding = {};
  beforeAll(async () => {
    const { postgres, mysql: mariadb } = urls as Record<string, { right: string }>;
    const root = await mysql.createConnection({
      uri: mariadb.right,
      ssl: { rejectUnauthorized: false },
      multipleStatements: true,
    });
    await root.query('CREATE USER app REQUIRE X509; GRANT ALL ON app.* TO app');
    await root.end();
    demanding['pg'] = postgres.right.replace(/postgres$/, 'template1');
    demanding['mysql2'] = mariadb.right.replace('root@', 'app@');
    demanding['ioredis'] = demanding['redis'] = await KINDS.redis('right', 'yes');
  });

  it.each(['pg', 'mysql2', 'ioredis', 'redis'])('is sent by %s, in each form', async (driver) => {
    const send = (query: string) =>
      outcomeOf(driver, `${demanding[driver]}?sslrootcert=${CA}&${query}`);
    const refusal = await tryAddress(driver, `${demanding[driver]}?sslrootcert=${CA}`);
    expect(refusal.message).toMatch(/wants a client certificate|refused the login/);
    expect(await send(`sslcert=${files}/client.crt&sslkey=${files}/client.key`)).toBe(
      'verify-full',
    );
    expect(await send(`tlsCertificateKeyFile=${files}/client.pem`)).toBe('verify-full');
    const identity = `sslidentity=${files}/client.p12&sslpassword=`;
    expect(await send(`${identity}secret`)).toBe('verify-full');
    expect(await send(`${identity}wrong`)).toMatch(/client certificate .* cannot be used/);
  });
});
