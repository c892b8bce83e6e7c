import type { DataSource } from 'typeorm';
import { dialectOf, type NumericKind } from './dialect.js';

/** How the driver hands over the values of one kind of numeric column. */
export interface Reads {
  /** What is wrong with IDs of more than 53 bits, and the fix. `undefined` if they are exact. */
  readonly rounding: string | undefined;
  /** The JavaScript types that values come in, which can depend on their size. */
  readonly types: readonly string[];
}

export type DriverReads = Partial<Record<NumericKind, Reads>>;

// Without bigNumberStrings, mysql2 3.9 gives a number whenever its digits happen to print the same,
// as those of the last sample do.
const SAMPLES = ['1', '9007199254740993', '9000000000000000000'];

/**
 * Asks the database for known values. Options would not tell: a type parser can be set for the
 * whole process, from anywhere.
 */
export async function probeDriver(dataSource: DataSource): Promise<DriverReads> {
  const kinds = Object.entries(dialectOf(dataSource)?.numeric ?? {});
  if (kinds.length === 0) return {};
  const casts = kinds.flatMap(([kind, { cast }]) =>
    SAMPLES.map((sample, i) => `CAST('${sample}' AS ${cast}) AS ${kind}${i}`),
  );
  const [row] = await dataSource.query<Record<string, unknown>[]>(`SELECT ${casts.join(', ')}`);
  return Object.fromEntries(
    kinds.map(([kind, { fix }]) => {
      const values = SAMPLES.map((_, i) => row[`${kind}${i}`]);
      const wrong = values.findIndex((value, i) => !isExact(value, SAMPLES[i]));
      const rounding =
        wrong < 0
          ? undefined
          : `the driver reads ${SAMPLES[wrong]} as the ${typeof values[wrong]} ${String(values[wrong])}, so IDs would be rounded. ${fix}`;
      return [kind, { rounding, types: values.map((value) => typeof value) }];
    }),
  );
}

/** Whether `value` is `id`, in a type that cannot have rounded it. */
export function isExact(value: unknown, id: string): boolean {
  return String(value) === id && (typeof value !== 'number' || Number.isSafeInteger(value));
}
