import { expect, it } from '@jest/globals';
import mysql from 'mysql2/promise';
import { createGenerator, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../support/cleanup.js';
import { useDriverProjects } from '../support/driver-projects.js';
import { startMysql9 } from '../support/servers.js';

const { tryAddress } = useDriverProjects();
const later = useCleanup();

it('a default account on MySQL 9 is told which parameters let it in, and waits out offline mode', async () => {
  const server = later(await startMysql9(), (it) => it.stop());
  const root = await mysql.createConnection({ uri: server.url, multipleStatements: true });
  later(root, () => root.end());
  const account = "app@'127.0.0.1'";
  await root.query(
    `CREATE USER ${account} IDENTIFIED BY 'hunter2'; GRANT ALL ON app.* TO ${account}`,
  );
  const [[{ folder }]] = await root.query<mysql.RowDataPacket[]>('SELECT @@datadir AS folder');

  /** MySQL needs TLS only for the first login since it started, or since it forgot its logins. */
  async function firstLogin(query: string, password = 'hunter2') {
    await root.query('ALTER USER ' + account + " IDENTIFIED BY 'hunter2'");
    return tryAddress('mysql2', `${server.url.replace('root@', `app:${password}@`)}?${query}`);
  }

  const error = await firstLogin('');
  expect(error).toBeInstanceOf(SnowflakeConfigError);
  expect(error.message).toMatch(/^MySQL needs TLS.*verify-full.*verify-ca.*sslmode=no-verify/);
  expect(await firstLogin(`sslmode=verify-ca&sslrootcert=${folder}ca.pem`)).toBe('verify-ca');
  expect(await firstLogin('sslmode=no-verify')).toBe('no-verify');
  expect(await firstLogin('allowPublicKeyRetrieval=true')).toBe('disable');
  expect((await firstLogin('sslmode=no-verify', 'wrong')).message).toMatch(/refused the login/);

  // A server in offline mode is only busy, so start-up waits for it.
  await root.query('SET GLOBAL offline_mode = ON');
  const waits = [];
  const ids = await createGenerator({
    storeUrl: `${server.url.replace('root@', 'app:hunter2@')}?sslmode=no-verify`,
    onEvent({ type, message }) {
      if (type !== 'store-waiting') return;
      waits.push(message);
      void root.query('SET GLOBAL offline_mode = OFF');
    },
  });
  await ids.close();
  expect(waits).toEqual([expect.stringContaining('offline mode')]);
});
