import { setTimeout as sleep } from 'node:timers/promises';

/** The first truthy result of `check`. */
export async function until<T>(what: string, check: () => T | Promise<T>, limitMs = 40_000) {
  for (const end = performance.now() + limitMs; performance.now() < end; await sleep(20)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Waited ${limitMs} ms in vain until ${what}.`);
}
