import { SnowflakeConfigError } from '../errors.js';
import { show } from '../show.js';

export function hasMethods(value: unknown, ...names: string[]): boolean {
  const members = Object(value) as Record<string, unknown>;
  return names.every((name) => typeof members[name] === 'function');
}

/** `needs` finishes the sentence "... but needs". */
export function wrongClient(store: string, given: unknown, needs: string): SnowflakeConfigError {
  return new SnowflakeConfigError(`${store}() was given ${describe(given)}, but needs ${needs}.`);
}

function describe(given: unknown): string {
  // Text is probably a URL, and a URL can hold a password.
  if (typeof given === 'string') return 'text';
  if (hasMethods(given, 'then')) return 'a promise (await it first)';
  const name = typeof given === 'object' ? given?.constructor?.name : undefined;
  return name && name !== 'Object' ? `an instance of ${name}` : show(given);
}
