// Times the cases of a group in short alternating turns. A shared machine's speed can halve from
// one second to the next, and this way every case gets the same mix of good and bad moments.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { groups } from './cases.js';

const WARM_UP_TURNS = 15;
const TURNS = 60;

async function start(group, { kind, name }) {
  const child = fork(new URL('case-process.js', import.meta.url), [group, kind, name]);
  await once(child, 'message');
  return child;
}

async function ask(child, question) {
  child.send(question);
  return (await once(child, 'message'))[0].result;
}

/** Each case's mean nanoseconds per ID over `rounds` fresh sets of processes, and its duplicates. */
export async function timeGroup(group, rounds) {
  const rows = Object.entries(groups[group]).flatMap(([kind, cases]) =>
    Object.keys(cases).map((name) => ({ kind, name, ns: 0 })),
  );
  for (let round = 0; round < rounds; round++) {
    const running = await Promise.all(rows.map(async (row) => [row, await start(group, row)]));
    for (let turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
      for (const [row, child] of running.reverse()) {
        const ns = await ask(child, 'time');
        if (turn >= 0) row.ns += ns / TURNS / rounds;
      }
    }
    for (const [row, child] of running) {
      if (round === 0) row.duplicates = await ask(child, 'duplicates');
      child.disconnect();
    }
  }
  return rows;
}
