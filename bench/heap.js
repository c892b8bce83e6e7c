// Prints how much the heap grows over 100 million IDs. Needs --expose-gc.
import { borrowingGenerator } from './cases.js';

const { nextId } = await borrowingGenerator();

function heapAfter(count) {
  for (let i = 0; i < count; i++) nextId();
  globalThis.gc();
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

heapAfter(1e6);
const before = heapAfter(1e6);
console.log(JSON.stringify({ growth: heapAfter(1e8) - before }));
