import { StreamableFile } from '@nestjs/common';

/** Where a value stands in a response. Array indexes are left out. */
export interface Path {
  readonly key: string;
  readonly parent: Path | undefined;
}

/** Paths that are not searched, each as a list of keys. */
export type Exceptions = readonly (readonly string[])[];

interface Visit {
  readonly value: unknown;
  readonly path: Path | undefined;
  /** What is left of the exceptions that start with `path`. */
  readonly except: Exceptions;
}

/**
 * The first value or key in `response` that `isId` accepts. The search covers what `JSON.stringify`
 * would write, except for the paths in `except` and everything under them.
 */
export function findRawId(
  response: unknown,
  isId: (text: string, path: Path | undefined) => boolean,
  except: Exceptions,
): { path: Path | undefined } | undefined {
  // An object that passed thanks to an exception must be searched again where that does not apply.
  const seen = new Map<string, Set<object>>();
  // The loop reads what it appends. Recursion would overflow at a depth that JSON can write.
  const visits: Visit[] = [{ value: response, path: undefined, except }];
  for (const { value, path, except } of visits) {
    if (typeof value === 'string' || typeof value === 'bigint') {
      if (isId(String(value), path)) return { path };
    }
    if (typeof value !== 'object' || value === null) continue;
    if (value instanceof Date || isBinaryOrStream(value)) continue;
    const scope = except.join();
    const searched = seen.get(scope) ?? new Set();
    if (searched.has(value)) continue;
    seen.set(scope, searched.add(value));

    const sent: unknown = hasToJson(value) ? value.toJSON() : value;
    if (Array.isArray(sent)) {
      for (const item of sent) visits.push({ value: item, path, except });
    } else if (typeof sent === 'object' && sent !== null) {
      for (const key of Object.keys(sent)) {
        if (isId(key, path)) return { path };
        const rest = exceptionsUnder(key, except);
        if (rest) {
          visits.push({ value: Reflect.get(sent, key), path: { key, parent: path }, except: rest });
        }
      }
    } else {
      visits.push({ value: sent, path, except });
    }
  }
  return undefined;
}

/** The exceptions that go on below `key`, or `undefined` if `key` itself is excepted. */
export function exceptionsUnder(key: string, except: Exceptions): Exceptions | undefined {
  if (except.length === 0) return except;
  const rest = except.filter((keys) => keys[0] === key).map((keys) => keys.slice(1));
  return rest.some((keys) => keys.length === 0) ? undefined : rest;
}

/** A place in a response, for a log line. */
export function showPath(path: Path | undefined): string {
  const keys: string[] = [];
  for (let step = path; step; step = step.parent) keys.push(step.key);
  return path ? `at ${JSON.stringify(keys.toReversed().join('.'))}` : 'as its whole body';
}

export function isBinaryOrStream(value: object): boolean {
  const isStream = typeof (value as { pipe?: unknown }).pipe === 'function';
  const isBinary = ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
  return isStream || isBinary || value instanceof StreamableFile;
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}
