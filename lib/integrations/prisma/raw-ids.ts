// In raw SQL, an ID comes out as the string that a model gives, and such a string can go back in.
import { InvalidSnowflakeError, SnowflakeConfigError } from '../../errors.js';
import { isDecimal } from '../../layout/id.js';
import { bigIntsAsText, fitsBigInt, mayBeRounded } from '../../nest/id-values.js';
import type { SqlColumns } from '../../nest/sql/columns.js';
import { isPlainInsert } from '../../nest/sql/inserts.js';
import { hasLargeNumber, jsonCheck } from '../../nest/sql/json.js';
import { IdFinder, type Describe } from '../../nest/sql/statements/id-finder.js';
import { MADE_JSON } from '../../nest/sql/statements/terms.js';
import { isRecord } from '../../problems.js';

type Row = Record<string, unknown>;

/** No serial key grows this large. */
const MIN_SURE_ID = 2n ** 40n;
/** The server's own reports have columns such as `id`, too. */
const REPORT = /^\s*(?:show|pragma|explain|desc|describe)\b/i;
/** What follows the first item of an `IN` list, or the first row of `VALUES`, if it is only parameters. */
const MORE_PARAMETERS =
  /(\bin\s*\(\s*[$?]\d*)[$?\d,\s]+(?=\))|(\bvalues\s*\([$?\d,\s]+\))(?:\s*,\s*\([$?\d,\s]+\))+/gi;

export class RawIds {
  private readonly finder: IdFinder;
  private readonly isSqlite: boolean;

  /** `otherBigInts` are the names of the `BigInt` columns that hold no IDs. */
  constructor(
    private readonly columns: SqlColumns,
    provider: string,
    private readonly otherBigInts: ReadonlySet<string>,
  ) {
    this.isSqlite = provider === 'sqlite';
    const dialect = provider === 'mysql' || provider === 'sqlite' ? provider : 'postgresql';
    this.finder = new IdFinder(columns, dialect);
  }

  learnTables(sql: string, describe: Describe): Promise<void> | undefined {
    return this.finder.learnTables(shortened(sql), describe);
  }

  /** @throws InvalidSnowflakeError if a view has put an ID into JSON, and the driver has rounded it. */
  async checkJsonOfViews(given: string, rows: Row[], describe: Describe): Promise<void> {
    // The cheapest test comes first.
    if (!rows.some(mayHaveJson)) return;
    const sql = shortened(given);
    if (!this.finder.hasUnknownTables(sql) || !hasLargeNumber(rows)) return;
    await this.finder.learnTables(sql, describe);
    const keys = Object.keys(rows[0]);
    const origins = this.finder.origins(sql, keys);
    // The other columns may hold any number that a user has stored.
    const made = keys.filter((_, i) => origins[i] === MADE_JSON);
    const check = jsonCheck([sql, ...this.finder.viewQueriesIn(sql)].join(' '), this.columns);
    check(rows.map((row) => made.map((key) => ({ [key]: row[key] }))));
  }

  forgetTables(): void {
    this.finder.forgetTables();
  }

  /** In SQLite, text equals a number only beside a stored column. It returns a promise only if it must wait. */
  retypeForSqlite(sql: string, values: unknown[], describe: Describe): Promise<void> | void {
    if (!this.isSqlite || !values.some(isIntegerAsText) || isPlainInsert(sql)) return undefined;
    const retype = (): void => {
      for (const index of this.finder.idParameters(sql))
        if (isIntegerAsText(values[index])) values[index] = BigInt(values[index]);
    };
    return this.finder.learnTables(sql, describe)?.then(retype) ?? retype();
  }

  /**
   * The keys under which `rows` have IDs that are not strings.
   *
   * @throws InvalidSnowflakeError if Prisma has rounded an ID.
   * @throws SnowflakeConfigError if a view hides whether a value is an ID.
   */
  async keysIn(given: string, rows: unknown[], describe: Describe): Promise<string[]> {
    if (!isRecord(rows[0]) || REPORT.test(given)) return [];
    const keys = Object.keys(rows[0]);
    const has = (key: string, test: (value: unknown) => boolean): boolean =>
      (rows as Row[]).some((row) => test(row[key]));
    const integers = new Set(keys.filter((key) => has(key, this.isIntegerValue)));
    if (integers.size === 0) return [];
    const sql = shortened(given);
    let origins = this.finder.origins(sql, keys);
    if (keys.some((key, i) => integers.has(key) && origins[i]?.holdsIds === undefined)) {
      await this.finder.learnTables(sql, describe);
      origins = this.finder.origins(sql, keys);
      const view = this.finder.hiddenViewIn(sql);
      const unclear = view && keys.find((key, i) => !origins[i] && has(key, isSureId));
      if (unclear) throw hiddenViewError(view, unclear);
    }
    return keys.filter((key, i) => {
      const origin = origins[i];
      if (!integers.has(key) || !origin || origin.holdsIds === false) return false;
      if (this.isSqlite && has(key, mayBeRounded)) throw roundedError(origin.name);
      // Otherwise only its name says that it is an ID, as in a table that has no model.
      const isDoubtful = origin.isSerial || this.otherBigInts.has(origin.name);
      return origin.holdsIds || has(key, isDoubtful ? isSureId : isBigInt);
    });
  }

  toStrings(rows: Row[], keys: string[]): void {
    for (const key of keys) {
      for (const row of rows) {
        const value = row[key];
        row[key] = Number.isInteger(value) ? String(value) : bigIntsAsText(value);
      }
    }
  }

  /** On SQLite, Prisma gives a number for a column that is declared as `INTEGER`. */
  private readonly isIntegerValue = (value: unknown): boolean =>
    isBigInt(value) || (this.isSqlite && Number.isInteger(value));
}

/** Cuts each list of parameters to one item, so that the statement is read once for lists of any length. */
function shortened(sql: string): string {
  return sql.replace(MORE_PARAMETERS, '$1$2');
}

function mayHaveJson(row: Row): boolean {
  return Object.values(row).some(
    (value) => mayBeRounded(value) || Array.isArray(value) || value?.constructor === Object,
  );
}

function isIntegerAsText(value: unknown): value is string {
  return typeof value === 'string' && fitsBigInt(value) && isDecimal(value);
}

function isBigInt(value: unknown): boolean {
  return Array.isArray(value) ? value.some(isBigInt) : typeof value === 'bigint';
}

function isSureId(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isSureId);
  return typeof value === 'bigint' && value >= MIN_SURE_ID;
}

function roundedError(column: string): InvalidSnowflakeError {
  return new InvalidSnowflakeError(
    `The query has run, but Prisma has rounded an ID in the column ${column}, because it reads an INTEGER column as a number. Select CAST(${column} AS TEXT), or declare the column as BIGINT.`,
  );
}

function hiddenViewError(view: string, column: string): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `The query has run, but its column ${column} may hold IDs, and the server hides the definition of the view ${view}. Grant SHOW VIEW to this account and restart, or select CAST(${column} AS CHAR).`,
  );
}
