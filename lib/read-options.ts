import { SnowflakeConfigError } from './errors.js';
import { isRecord, Problems } from './problems.js';
import { show } from './show.js';

/**
 * Reads one option, or throws `SnowflakeConfigError`. It is also called for an option that was left
 * out, so it can give a default. In `options`, it finds what the rules before it have read.
 */
export type OptionRule = (value: unknown, key: string, options: Record<string, unknown>) => unknown;

export type OptionRules = Record<string, OptionRule>;

/**
 * Checks the options of a pipe, a decorator or a module, and returns what each rule read. An option
 * that has no rule is refused, since a misspelt one would otherwise be ignored.
 *
 * @throws SnowflakeConfigError that lists every problem.
 * @example
 * const { generator, as } = readOptions('@SnowflakeId()', options, { generator: readName, as: readIdType });
 */
export function readOptions<Rules extends OptionRules>(
  caller: string,
  given: unknown,
  rules: Rules,
): { [Key in keyof Rules]: ReturnType<Rules[Key]> } {
  const keys = Object.keys(rules);
  if (!isRecord(given) || 'compose' in given) {
    // A layout, which has `compose`, is easily passed in place of `{ layout }`.
    // Text is not shown, since it may be a secret.
    const shown = isRecord(given) ? 'a layout' : typeof given === 'string' ? 'text' : show(given);
    throw new SnowflakeConfigError(`${caller} takes options such as { ${keys[0]} }, not ${shown}.`);
  }
  const problems = new Problems();
  problems.unknownKeys(`${caller} option`, given, keys);
  const options = { ...given };
  for (const key of keys) {
    options[key] = problems.attempt(() => rules[key](given[key], key, options));
  }
  problems.throwIfAny();
  return options as never;
}

/** Rules for options that are passed on to code that checks them itself. */
export function unchecked<Key extends string>(...keys: readonly Key[]): Record<Key, OptionRule> {
  return Object.fromEntries(keys.map((key) => [key, (value: unknown) => value])) as never;
}

/** The error of a rule, as in `each is "yes", but must be true or false.` */
export function mustBe(key: string, value: unknown, expected: string): SnowflakeConfigError {
  return new SnowflakeConfigError(`${key} is ${show(value)}, but must be ${expected}.`);
}

export function readFlag(value: unknown, key: string): boolean | undefined {
  if (value === undefined || typeof value === 'boolean') return value;
  throw mustBe(key, value, 'true or false');
}
