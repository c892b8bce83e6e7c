// Asks a generator with default options for IDs without pause. Prints its rate and its CPU use.
import { createGenerator } from 'nestjs-snowflake-id/core';

const { nextId, layout } = await createGenerator({ node: 1 });

function run(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= nextId().charCodeAt(9);
  return sum;
}

const count = layout.idsPerSecond * 2;
run(count / 4);
const [start, cpuAtStart] = [performance.now(), process.cpuUsage()];
run(count);
const seconds = (performance.now() - start) / 1000;
const { user, system } = process.cpuUsage(cpuAtStart);

const clockStart = performance.now();
for (let i = 0; i < layout.idsPerSecond; i++) Date.now();
const clockCores = (performance.now() - clockStart) / 1000;

console.log(
  JSON.stringify({
    ofLimit: count / seconds / layout.idsPerSecond,
    clockCores,
    cores: (user + system) / 1e6 / seconds,
  }),
);
