import { InvalidSnowflakeError } from '../../errors.js';
import { bigIntsAsText, mayBeRounded } from '../../nest/id-values.js';
import type { IdFinder } from '../../nest/sql/statements/id-finder.js';

type Row = Record<string, unknown>;

/** No serial key grows this large. */
const MIN_SURE_ID = 2n ** 40n;
/** The server's own reports have columns such as `id`, too. */
const REPORT = /^\s*(?:show|pragma|explain|desc|describe)\b/i;

/** Gives the IDs in the rows of a raw query the type that they have in a model. */
export class RawResults {
  /**
   * @param sharedNames The names that both an ID column and another `BigInt` column have.
   * @param readsNumbers Whether Prisma gives a number for a column that is declared as `INTEGER`.
   */
  constructor(
    private readonly finder: IdFinder,
    private readonly sharedNames: ReadonlySet<string>,
    private readonly readsNumbers: boolean,
  ) {}

  /** @throws InvalidSnowflakeError if Prisma has rounded an ID. */
  idKeys(sql: string, rows: Row[]): string[] {
    if (rows.length === 0 || REPORT.test(sql)) return [];
    const keys = Object.keys(rows[0]);
    const origins = this.finder.origins(sql, keys);
    return keys.filter((key, i) => {
      const origin = origins[i];
      if (!origin || origin.holdsIds === false) return false;
      const some = (test: (value: unknown) => boolean): boolean =>
        rows.some((row) => test(row[key]));
      if (this.readsNumbers && some(mayBeRounded)) throw roundedError(origin.name);
      if (origin.holdsIds) return true;
      // Only its name says so, as in a view that has no model.
      return some(this.sharedNames.has(origin.name) ? isSureId : isBigInt);
    });
  }

  toStrings(rows: Row[], keys: string[]): void {
    for (const key of keys) {
      for (const row of rows) {
        const value = row[key];
        row[key] =
          this.readsNumbers && Number.isInteger(value) ? String(value) : bigIntsAsText(value);
      }
    }
  }
}

function isBigInt(value: unknown): boolean {
  return Array.isArray(value) ? value.some(isBigInt) : typeof value === 'bigint';
}

function isSureId(value: unknown): boolean {
  return Array.isArray(value)
    ? value.some(isSureId)
    : isBigInt(value) && (value as bigint) >= MIN_SURE_ID;
}

function roundedError(column: string): InvalidSnowflakeError {
  return new InvalidSnowflakeError(
    `The query has run, but Prisma has rounded an ID in the column ${column}, because it reads an INTEGER column as a number. Select CAST(${column} AS TEXT), or declare the column as BIGINT.`,
  );
}
