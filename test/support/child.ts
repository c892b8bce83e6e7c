import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { until } from './until.js';

/** A program that runs until the test ends it, with all that it has printed so far. */
export function startChild(program: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(program, args, { ...options, stdio: 'pipe' });
  const printed = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (printed.stdout += chunk));
  child.stderr.on('data', (chunk) => (printed.stderr += chunk));
  let hasEnded = false;
  const status = once(child, 'close').then(([code]) => ((hasEnded = true), code));
  return {
    printed,
    status,
    stdin: child.stdin,
    stop: (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), status),
    /** Fails as soon as the program has ended. */
    until: <T>(what: string, check: () => T) =>
      until(what, () => {
        if (hasEnded) throw new Error(`${program} ended before ${what}: ${printed.stderr}`);
        return check();
      }),
  };
}

/** Where a `serve` listens, once it does. */
export function addressOf(serve: ReturnType<typeof startChild>): Promise<string> {
  return serve.until('it listens', () => /Serving IDs at (\S+)/.exec(serve.printed.stdout)?.[1]);
}
