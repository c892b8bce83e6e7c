import { InvalidSnowflakeError, SnowflakeConfigError } from '../errors.js';
import { readId, type SnowflakeInput } from './id.js';
import type { AnyLayout } from './layout.js';
import { resolveLayout } from './presets.js';
import { structureOf } from './id-structure.js';
import { isRecord, Problems } from '../problems.js';
import { show } from '../show.js';

/** With no layout, an ID is whatever fits a signed `BIGINT` and is not negative. */
export const DEFAULT_BITS = 63;

/** Reads an ID in decimal, or throws `InvalidSnowflakeError`. */
export type IdReader = (value: unknown) => string;

/**
 * The `layout` option that `caller` was given, if any. A misspelt key would silently loosen the
 * check, so each other key must be among `otherKeys`.
 *
 * @throws SnowflakeConfigError
 */
export function layoutFromOptions(
  caller: string,
  options: unknown,
  otherKeys: readonly string[] = [],
): AnyLayout | undefined {
  if (!isRecord(options) || structureOf(options)) {
    const given = structureOf(options) ? 'a layout' : show(options);
    throw new SnowflakeConfigError(`${caller} takes options such as { layout }, not ${given}.`);
  }
  const problems = new Problems();
  problems.unknownKeys(`${caller} option`, options, ['layout', ...otherKeys]);
  const layout =
    options.layout === undefined
      ? undefined
      : problems.attempt(() => resolveLayout(`The layout of ${caller}`, options.layout));
  problems.throwIfAny();
  return layout;
}

export function idReader(layout: AnyLayout | undefined): IdReader {
  if (layout) return (value) => layout.decode(value as SnowflakeInput).id;
  return (value) => String(readId(value, DEFAULT_BITS));
}

/** What `read` returns, or the error with which it refuses. */
export function tryRead(read: IdReader, value: unknown): string | InvalidSnowflakeError {
  try {
    return read(value);
  } catch (error) {
    if (error instanceof InvalidSnowflakeError) return error;
    throw error;
  }
}
