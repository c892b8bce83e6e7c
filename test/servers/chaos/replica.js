// One replica of an application: takes IDs without rest, and appends them to a file as 64-bit words.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGenerator, defineLayout } from 'nestjs-snowflake-id/core';
import { openStore } from '../../support/open-store.js';

const { url, options, definition, output } = JSON.parse(process.argv[2]);
const tell = (message) => process.send(message);
let stopping = false;
process.on('SIGTERM', () => (stopping = true));
process.on('disconnect', () => process.exit());

const { store } = await openStore(url);
const layout = definition && defineLayout(definition);
let ids;
// A supervisor would restart a replica that fails to start.
while (!ids && !stopping) {
  try {
    ids = await createGenerator({ ...options, layout, store, onEvent: (event) => tell({ event }) });
  } catch (error) {
    tell({ refusal: error.message });
    await sleep(200);
  }
}

for (let turn = 0; !stopping; turn++) {
  try {
    const batch = layout ? await ids.nextIdsAsync(100) : [ids.nextId(), ...ids.nextIds(99)];
    appendFileSync(output, BigUint64Array.from(batch, BigInt));
  } catch (error) {
    tell({ failure: error.message });
    await sleep(200);
  }
  if (turn % 16 === 0) tell({ status: { ...ids.status(), now: Date.now() } });
  await sleep(2);
}
await ids?.close();
process.send({}, () => process.exit());
