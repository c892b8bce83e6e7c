import { SnowflakeConfigError } from './errors.js';
import { show } from './show.js';

/** Gathers what is wrong with a configuration, so that one error can list it all. */
export class Problems {
  private readonly found: string[] = [];

  get count(): number {
    return this.found.length;
  }

  add(problem: string): undefined {
    this.found.push(problem);
  }

  /** The result of `read`, or `undefined` after noting the `SnowflakeConfigError` that it threw. */
  attempt<T>(read: () => T, prefix = ''): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof SnowflakeConfigError)) throw error;
      for (const problem of listed.get(error) ?? [error.message]) this.add(prefix + problem);
      return undefined;
    }
  }

  /** Notes each key of `given` that is not `known`. `kind` is what a key is, such as "option". */
  unknownKeys(kind: string, given: object, known: readonly string[]): void {
    for (const key of Object.keys(given).filter((key) => !known.includes(key))) {
      this.add(`Unknown ${kind} ${show(key)}. Use one of: ${known.join(', ')}.`);
    }
  }

  /** `value` if it is a whole number from `min` to `max`; otherwise notes that it is not. */
  integer(label: string, value: unknown, min: number, max = Infinity): number | undefined {
    if (typeof value === 'number' && Number.isSafeInteger(value) && value >= min && value <= max) {
      return value;
    }
    const bounds = max === Infinity ? `of ${min} or more` : `from ${min} to ${max}`;
    return this.add(`${label} is ${show(value)}, but must be a whole number ${bounds}.`);
  }

  throwIfAny(): void {
    if (this.count === 0) return;
    const list = this.found.map((problem) => `\n  - ${problem}`).join('');
    const error = new SnowflakeConfigError(
      this.count === 1 ? this.found[0] : `${this.count} problems in the Snowflake set-up:${list}`,
    );
    listed.set(error, this.found);
    throw error;
  }
}

/** The problems behind an error, so that a list inside a list comes out flat. */
const listed = new WeakMap<Error, readonly string[]>();

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
