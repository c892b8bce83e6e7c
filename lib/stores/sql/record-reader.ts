import type { NodeStore } from '../node-store.js';
import { unlessRefused, type Row, type SqlDialect, type Table } from './sql-dialect.js';

type Reading = Awaited<ReturnType<NodeStore['read']>>;

/** What a read asks for besides the clock and the records. A server may refuse either. */
type Extra = 'history' | 'identity';

interface RecordReader {
  read(table: Table, scope: string, key: string | undefined): Promise<Reading>;
  readWithoutTable: () => Promise<Reading>;
}

/**
 * Reads the records, the clock, the history and the table's identity in one statement. So they all
 * come from one server, and the statement's lock keeps a restore from coming between them.
 */
export function recordReader(sql: SqlDialect): RecordReader {
  const wanted = new Set<Extra>(['history', 'identity']);
  const toldBefore = new Set<Extra>();

  /** A server that refuses an extra is not asked for it again, unless it has told it before. */
  async function readWith(
    extras: [Extra, string][],
    select: (clock: string) => Promise<Row[]>,
  ): Promise<Reading> {
    const asked = extras.filter(([extra]) => wanted.has(extra));
    try {
      return toReading(await select(clockWith(asked)));
    } catch (error) {
      if (!sql.faultOf(error)) throw error;
      const allowed: typeof asked = [];
      for (const column of asked) {
        if (await unlessRefused(sql, () => sql.read(clockWith([column])))) allowed.push(column);
      }
      if (allowed.length === asked.length) throw error;
      const rows = await select(clockWith(allowed));
      for (const column of asked) {
        if (!allowed.includes(column) && !toldBefore.has(column[0])) wanted.delete(column[0]);
      }
      return toReading(rows);
    }
  }

  function clockWith(extras: [Extra, string][]): string {
    const columns = extras.map(([extra, expression]) => `, ${expression} AS ${extra}`);
    return `SELECT ${sql.now} AS now${columns.join('')}`;
  }

  function toReading(rows: Row[]): Reading {
    const records = rows.flatMap(({ name, value }) =>
      name ? [[String(name), String(value)]] : [],
    );
    const [{ now, history, identity }] = rows;
    if (history) toldBefore.add('history');
    if (identity) toldBefore.add('identity');
    // Only a sole primary tells a history. Clients of several servers would disagree without end.
    const isShared = history || !sql.isIdentityPerServer;
    return {
      now: Number(now),
      values: Object.fromEntries(records),
      ...(history && { history: String(history) }),
      ...(identity && isShared && { identity: String(identity) }),
    };
  }

  return {
    read: (table, scope, key) =>
      readWith(
        [
          ['history', sql.history],
          ['identity', sql.identity(table)],
        ],
        (clock) => sql.select(table.name, clock, scope, key),
      ),
    readWithoutTable: () => readWith([['history', sql.history]], (clock) => sql.read(clock)),
  };
}
