// A client for each driver adapter, and the tables of the twin models.
import { createRequire } from 'node:module';
import { PrismaLibSql } from '@prisma/adapter-libsql';
import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';

const require = createRequire(import.meta.url);

const ADAPTERS = {
  postgresql: (options) => new PrismaPg({ connectionString: process.env.DATABASE_URL, ...options }),
  mysql(options) {
    const { hostname: host, port } = new URL(process.env.MARIADB_URL);
    return new PrismaMariaDb({ host, port: +port, user: 'root', database: 'app', ...options });
  },
  sqlite: (options) => new PrismaLibSql({ url: 'file:generated/twins.db', ...options }),
};

const SERIAL_KEYS = {
  postgresql: 'bigserial PRIMARY KEY',
  mysql: 'bigint PRIMARY KEY AUTO_INCREMENT',
  sqlite: 'integer PRIMARY KEY AUTOINCREMENT',
};

const TABLES = ['_%Saved', '%Like', '%Profile', '%Post', '%User'];

export function connect(provider, options) {
  const { PrismaClient } = require(`../../generated/${provider}`);
  const client = new PrismaClient({ adapter: ADAPTERS[provider](options), errorFormat: 'minimal' });
  const quoted = (sql) => (provider === 'mysql' ? sql.replaceAll('"', '`') : sql);
  return {
    provider,
    client,
    quoted,
    run: (sql) => client.$executeRawUnsafe(quoted(sql)),
    read: (sql) => client.$queryRawUnsafe(quoted(sql)),
  };
}

export const fieldsFor = (provider) => ({
  ourUser: {
    id: 'generated',
    bossId: 'reference',
    ...(provider === 'postgresql' && { blocked: 'reference' }),
  },
  ourProfile: { userId: 'reference' },
  ourPost: { id: 'generated', authorId: 'reference' },
  ourLike: { userId: 'reference', postId: 'reference' },
});

export async function createTables({ provider, run }) {
  for (const twin of ['Serial', 'Our']) {
    const key = twin === 'Our' ? 'bigint PRIMARY KEY' : SERIAL_KEYS[provider];
    const common = 'name varchar(50) NOT NULL UNIQUE, score int NOT NULL';
    const refer = (column, table, onDelete = 'CASCADE') =>
      `FOREIGN KEY ("${column}") REFERENCES "${twin}${table}" (id) ON UPDATE CASCADE ON DELETE ${onDelete}`;
    const json = provider === 'mysql' ? 'json' : 'jsonb';
    const list = provider === 'postgresql' ? ', blocked bigint[]' : '';
    for (const table of TABLES) await run(`DROP TABLE IF EXISTS "${table.replace('%', twin)}"`);
    // bossId has no constraint, because MySQL cannot cascade an update within one table.
    for (const table of [
      `"${twin}User" (id ${key}, ${common}, data ${json}, "bossId" bigint ${list})`,
      `"${twin}Post" (id ${key}, ${common}, "authorId" bigint, ${refer('authorId', 'User', 'SET NULL')})`,
      `"${twin}Profile" ("userId" bigint PRIMARY KEY, ${common}, ${refer('userId', 'User')})`,
      `"${twin}Like" ("userId" bigint, "postId" bigint, ${common}, PRIMARY KEY ("userId", "postId"),
        ${refer('userId', 'User')}, ${refer('postId', 'Post')})`,
      `"_${twin}Saved" ("A" bigint, "B" bigint, PRIMARY KEY ("A", "B"),
        ${refer('A', 'Post')}, ${refer('B', 'User')})`,
    ]) {
      await run(`CREATE TABLE ${table}`);
    }
  }
  // The two serial keys start far apart, so that a new key says which row it belongs to.
  for (const [table, last] of Object.entries({ SerialUser: 1000, SerialPost: 500_000 })) {
    if (provider === 'postgresql') await run(`SELECT setval('"${table}_id_seq"', ${last})`);
    await run(`INSERT INTO "${table}" (id, name, score) VALUES (${last}, '', 0)`);
    await run(`DELETE FROM "${table}"`);
  }
}
