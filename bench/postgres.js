// `npm run bench:postgres`: insert rate and primary key size by kind of key, in a server that it starts.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createGenerator } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import ts from 'typescript';
import { v7 } from 'uuid';
import { median } from './statistics.js';

const SIZES = [
  { rows: 500_000, rounds: 3 },
  { rows: 5_000_000, rounds: 1 },
];
const BATCH = 1000;

/** Steady traffic of 10 rows a millisecond, each row from any of the nodes. */
async function snowflakes(nodes) {
  let now = Date.now();
  const clock = () => Math.floor(now);
  const all = await Promise.all(
    Array.from({ length: nodes }, (_, node) => createGenerator({ node, clock })),
  );
  return () => {
    now += 0.1;
    return all[Math.floor(Math.random() * nodes)].nextId();
  };
}

const KEYS = {
  bigserial: { type: 'bigserial' },
  'Snowflake, 1 node': { type: 'bigint', next: await snowflakes(1) },
  'Snowflake, 8 nodes': { type: 'bigint', next: await snowflakes(8) },
  UUIDv7: { type: 'uuid', next: () => v7() },
  UUIDv4: { type: 'uuid', next: randomUUID },
};

/** Counts only the time spent in INSERT, so that making the keys is no part of it. */
async function measure(client, { type, next }, rows) {
  await client.query(`CREATE TABLE rows (id ${type} PRIMARY KEY, note text NOT NULL); CHECKPOINT`);
  const text = next
    ? `INSERT INTO rows SELECT unnest($1::${type}[]), repeat('x', 40)`
    : `INSERT INTO rows (note) SELECT repeat('x', 40) FROM generate_series(1, ${BATCH})`;
  let ms = 0;
  for (let done = 0; done < rows; done += BATCH) {
    const values = next ? [`{${Array.from({ length: BATCH }, () => next()).join()}}`] : [];
    const start = performance.now();
    await client.query(text, values);
    ms += performance.now() - start;
  }
  const [{ bytes }] = (await client.query(`SELECT pg_relation_size('rows_pkey') AS bytes`)).rows;
  await client.query('DROP TABLE rows');
  return { rate: (rows * 1000) / ms, mebibytes: bytes / 2 ** 20 };
}

const source = readFileSync(new URL('../test/support/servers.ts', import.meta.url), 'utf8');
const { outputText } = ts.transpileModule(source, {
  compilerOptions: { target: 'es2022', module: 'es2022' },
});
const { startPostgres } = await import(`data:text/javascript,${encodeURIComponent(outputText)}`);

const server = await startPostgres();
const client = new pg.Client(server.url);
try {
  await client.connect();
  console.log((await client.query('SELECT version()')).rows[0].version);
  for (const { rows, rounds } of SIZES) {
    const runs = Object.fromEntries(Object.keys(KEYS).map((name) => [name, []]));
    for (let round = 0; round < rounds; round++) {
      for (const [name, key] of Object.entries(KEYS))
        runs[name].push(await measure(client, key, rows));
    }
    console.log(
      `\n| ${rows.toLocaleString('en')} rows | Inserts a second | Index size |\n| --- | ---: | ---: |`,
    );
    for (const [name, results] of Object.entries(runs)) {
      const rate = Math.round(median(results.map(({ rate }) => rate)) / 1000) * 1000;
      const size = median(results.map(({ mebibytes }) => mebibytes));
      console.log(`| ${name} | ${rate.toLocaleString('en')} | ${size.toFixed(1)} MiB |`);
    }
  }
} finally {
  await client.end();
  await server.stop();
}
