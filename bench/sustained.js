// Asks a generator with default options for IDs without pause. Prints its rate and its CPU use.
import { createGenerator } from 'nestjs-snowflake-id/core';

const { nextId, layout } = await createGenerator({ node: 1 });

function run(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= nextId().charCodeAt(9);
  return sum;
}

const count = layout.idsPerSecond * 3;
run(count / 6);
const [start, cpuAtStart] = [performance.now(), process.cpuUsage()];
run(count);
const seconds = (performance.now() - start) / 1000;
const { user, system } = process.cpuUsage(cpuAtStart);
console.log(
  JSON.stringify({
    ofLimit: count / seconds / layout.idsPerSecond,
    cores: (user + system) / 1e6 / seconds,
  }),
);
