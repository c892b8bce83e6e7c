import { execFileSync } from 'node:child_process';
import { describe, expect, it } from '@jest/globals';
import { createGenerator, defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { isAscending, START } from '../support/clocked-generator.js';

function run(code, env = {}) {
  const script = `const core = require('nestjs-snowflake-id/core'); (async () => { ${code} })();`;
  return execFileSync(process.execPath, ['--no-warnings', '-e', script], {
    env: { ...process.env, ...env },
    timeout: 60_000,
  })
    .toString()
    .trim();
}

describe('generators without a store', () => {
  it('share one sequence per layout, node and clock, even after close()', async () => {
    const clock = () => START;
    const renamed = defineLayout({
      name: 'other',
      epoch: layouts.twitter.epoch,
      fields: layouts.twitter.fields,
    });
    const [a, b] = await Promise.all([
      createGenerator({ node: 5, clock }),
      createGenerator({ node: '5', layout: renamed, clock }),
    ]);
    const made = [a.nextId(), b.nextId(), a.nextId(), ...b.nextIds(4096), a.nextId()];
    await Promise.all([a.close(), b.close()]);
    const [again, elsewhere] = await Promise.all(
      [5, 6].map((node) => createGenerator({ node, clock })),
    );
    expect(isAscending([...made, again.nextId()])).toBe(true);
    expect(layouts.twitter.decode(elsewhere.nextId())).toMatchObject({
      timestamp: START,
      sequence: 0,
    });
    await Promise.all([again.close(), elsewhere.close()]);
  });

  it('share it between clocks that all tell the real time', async () => {
    const clocks = [undefined, () => Date.now(), () => Date.now(), () => Date.now() - 3];
    const all = await Promise.all(clocks.map((clock) => createGenerator({ node: 9, clock })));
    const made = Array.from({ length: 20_000 }, (_, i) => all[i % 4].nextId());
    await Promise.all(all.map((ids) => ids.close()));
    expect(isAscending(made)).toBe(true);
  });

  it.each([START, Date.now()])('give each manual clock the same IDs (%#)', async (now) => {
    const firstId = async () => {
      const ids = await createGenerator({ node: 10, clock: () => now });
      return Promise.resolve(ids.nextId()).finally(ids.close);
    };
    expect(await firstId()).toBe(await firstId());
  });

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

  it('warn in a worker thread that its siblings may have the same node', () => {
    const inWorker = `require('nestjs-snowflake-id/core').createGenerator({ node: 1, onEvent: (e) => console.log(e.message) })`;
    expect(
      run(
        `new (require('node:worker_threads').Worker)(${JSON.stringify(inWorker)}, { eval: true })`,
      ),
    ).toMatch(/worker thread has the fixed node 1.*fileStore/);
  });
});
