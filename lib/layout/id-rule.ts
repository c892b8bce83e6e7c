import { InvalidSnowflakeError } from '../errors.js';
import type { Encoding } from './encodings.js';
import { readId, type SnowflakeInput } from './id.js';
import type { AnyLayout } from './layout.js';
import { layouts, resolveLayout } from './presets.js';

/** With no layout, an ID is whatever fits a signed `BIGINT` and is not negative. */
export const DEFAULT_BITS = 63;

/** Reads an ID in decimal, or throws `InvalidSnowflakeError`. */
export type IdReader = (value: unknown) => string;

/** The rule for the option `layout` of a pipe, a validator, a scalar or a schema. */
export function readLayoutOption(layout: unknown): AnyLayout | undefined {
  return layout === undefined ? undefined : resolveLayout('layout', layout);
}

/** The one rule for "is this an ID", which pipes, validators, scalars and schemas all apply. */
export function idReader(layout: AnyLayout | undefined, encoding?: Encoding): IdReader {
  // Twitter's 63 bits are exactly the non-negative signed 64-bit values.
  if (encoding) return (value) => (layout ?? layouts.twitter).parse(value as string, encoding);
  if (layout) return (value) => layout.decode(value as SnowflakeInput).id;
  return (value) => String(readId(value, DEFAULT_BITS));
}

/** What `read` returns, or the error with which it refuses. */
export function tryRead<T>(read: (value: unknown) => T, value: unknown): T | InvalidSnowflakeError {
  try {
    return read(value);
  } catch (error) {
    if (error instanceof InvalidSnowflakeError) return error;
    throw error;
  }
}
