import { mustBe } from '../read-options.js';

/** The JavaScript type in which an ID is handed over. */
export type IdType = 'string' | 'bigint';

export function readIdType(as: unknown = 'string'): IdType {
  if (as === 'string' || as === 'bigint') return as;
  throw mustBe('as', as, '"string" or "bigint"');
}

export function asType(id: string, as: IdType): string | bigint {
  return as === 'bigint' ? BigInt(id) : id;
}

/**
 * Why a parameter or property of the type `declared` cannot hold an ID of type `as`, or `undefined`
 * if it can.
 */
export function typeMismatch(declared: unknown, as: IdType): string | undefined {
  if (declared === Number) {
    return `is declared as number, which would round an ID. Declare it as ${as}.`;
  }
  if (declared === BigInt && as === 'string') {
    return "is declared as bigint, but would get a string. Pass { as: 'bigint' }, or declare it as string.";
  }
  if (declared === String && as === 'bigint') {
    return "is declared as string, but has { as: 'bigint' }. Drop the option, or declare it as bigint.";
  }
  return undefined;
}
