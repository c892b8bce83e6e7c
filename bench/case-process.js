// Holds one case. It answers the message `time` with nanoseconds per ID over one short turn, and
// `duplicates` with their number.
import { groups } from './cases.js';

const TURN_MS = 10;
const IDS_PER_READING = 2000;
const IDS_CHECKED = 1_000_000;

const [group, kind, name] = process.argv.slice(2);
const call = await groups[group][kind][name]();
const sample = call();
const perCall = Array.isArray(sample) ? sample.length : 1;

const kept = Array.from({ length: 1024 });

// Reading a character makes a lazily joined string pay for its joining. Keeping each result for a
// while stops the compiler from skipping any of the work.
function run(count) {
  let characters = 0;
  for (let i = 0; i < count; i += perCall) {
    const result = (kept[i % kept.length] = call());
    if (typeof result === 'string') characters ^= result.charCodeAt(9);
    else if (perCall > 1) for (let j = 0; j < perCall; j++) characters ^= result[j].charCodeAt(9);
  }
  globalThis.characters = characters;
}

function timeTurn() {
  const start = performance.now();
  let count = 0;
  for (; performance.now() - start < TURN_MS; count += IDS_PER_READING) run(IDS_PER_READING);
  return ((performance.now() - start) * 1e6) / count;
}

function countDuplicates() {
  const first = perCall > 1 ? sample[0] : sample;
  if (typeof first !== 'string' && typeof first !== 'bigint') return null;
  // Typed storage keeps a bigint generator near its full speed, which is where it repeats itself.
  const ids = typeof first === 'bigint' ? new BigUint64Array(IDS_CHECKED) : [];
  for (let i = 0; i < IDS_CHECKED;) {
    if (perCall === 1) ids[i++] = call();
    else for (const id of call()) ids[i++] = id;
  }
  return IDS_CHECKED - new Set(ids).size;
}

process.on('message', (ask) =>
  process.send({ result: ask === 'time' ? timeTurn() : countDuplicates() }),
);
process.send({});
