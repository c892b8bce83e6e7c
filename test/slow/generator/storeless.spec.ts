import { execFileSync } from 'node:child_process';
import { describe, expect, it } from '@jest/globals';
import { isAscending, START } from '../../support/clocked-generator.js';

function run(code, env = {}) {
  const script = `const core = require('nestjs-snowflake-id/core'); (async () => { ${code} })();`;
  return execFileSync(process.execPath, ['--no-warnings', '-e', script], {
    env: { ...process.env, ...env },
    timeout: 60_000,
  })
    .toString()
    .trim();
}

describe('generators without a store, in a process of their own', () => {
  it('share it between two copies of the package', () => {
    const distinct = run(`
      const copies = [core, require('./dist/cjs/core.js')];
      const both = await Promise.all(copies.map((copy) => copy.createGenerator({ node: 1 })));
      console.log(new Set(Array.from({ length: 20000 }, (_, i) => both[i % 2].nextId())).size);`);
    expect(distinct).toBe('20000');
  });

  it('skip the tick in which their process started, and let it exit without close()', () => {
    const code = `console.log((await core.createGenerator({ layout: 'safe53', node: 1 })).nextId())`;
    expect(isAscending([run(code), run(code), run(code)])).toBe(true);
  });

  it('do not repeat the IDs of a worker thread that they replace', () => {
    const inWorker = `require('nestjs-snowflake-id/core').createGenerator({ layout: 'safe53', node: 1 }).then((ids) => console.log(ids.nextId()))`;
    const made = run(`
      for (let i = 0; i < 3; i++) {
        const worker = new (require('node:worker_threads').Worker)(${JSON.stringify(inWorker)}, { eval: true });
        await require('node:events').once(worker, 'exit');
      }`).split('\n');
    expect([made.length, isAscending(made)]).toEqual([3, true]);
  });

  it('read an epoch without a zone as UTC, whatever the zone of the machine', () => {
    const code = `console.log(core.layouts.twitter.withEpoch('2026-01-01T00:00:00').epoch)`;
    expect(run(code, { TZ: 'Asia/Kolkata' })).toBe(String(START));
  });

  it.each([
    ['{ node: 1 }', 'development', /is a worker thread.*SNOWFLAKE_STORE_URL/],
    ['{ node: 1, storeUrl: "none" }', 'development', /^started$/],
    ['{ node: 1 }', 'test', /^started$/],
  ])('with %s in a thread, under %s, say %s', (options, NODE_ENV, outcome) => {
    const code = `new (require('node:worker_threads').Worker)(${JSON.stringify(startAndTell(options))}, { eval: true })`;
    expect(run(code, { NODE_ENV })).toMatch(outcome);
  });

  it.each([
    ['{ node: 1 }', /is a cluster worker/],
    ['{ node: 1, storeUrl: "none" }', /^started$/],
  ])('with %s in a cluster worker say %s', (options, outcome) => {
    const worker = `${startAndTell(options)}.finally(() => process.disconnect())`;
    const code = `const cluster = require('node:cluster');
      cluster.setupPrimary({ exec: '--', execArgv: ['-e', ${JSON.stringify(`require('node:cluster'); ${worker}`)}] });
      cluster.fork();`;
    expect(run(code, { NODE_ENV: '' })).toMatch(outcome);
  });
});

function startAndTell(options) {
  return `require('nestjs-snowflake-id/core').createGenerator(${options}).then(() => 'started', (error) => error.message).then(console.log)`;
}
