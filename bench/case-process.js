// Times one case, counts its duplicates, and prints both as JSON.
import { groups } from './cases.js';
import { median } from './statistics.js';

const SLICES = 60;
const IDS_PER_SLICE = 20_000;
const IDS_CHECKED = 500_000;

const [group, kind, name] = process.argv.slice(2);
const call = await groups[group][kind][name]();
const sample = call();
const perCall = Array.isArray(sample) ? sample.length : 1;

// Reading a character makes a lazily joined string pay for its joining. Keeping the result where
// other code could see it stops the compiler from skipping the work.
const kept = [undefined, 0];
function use(result) {
  kept[0] = result;
  if (typeof result === 'string') kept[1] ^= result.charCodeAt(9);
  else if (perCall > 1) for (let i = 0; i < perCall; i++) kept[1] ^= result[i].charCodeAt(9);
}

function timeSlice() {
  const start = performance.now();
  for (let i = 0; i < IDS_PER_SLICE; i += perCall) use(call());
  return ((performance.now() - start) * 1e6) / IDS_PER_SLICE;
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
  return ids.sort().filter((id, i) => id === ids[i - 1]).length;
}

const slices = Array.from({ length: SLICES }, timeSlice);
const ns = median(slices.slice(SLICES / 3));
console.log(JSON.stringify({ ns, duplicates: countDuplicates(), checked: IDS_CHECKED }));
