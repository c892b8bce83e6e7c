import type { Encoding } from '../../layout/encodings.js';
import type { AnyLayout } from '../../layout/layout.js';
import { show } from '../../show.js';
import { publicIdHint } from '../commands/public-id.js';
import type { Terminal } from '../terminal.js';
import { ambiguousNames, list, NAME, rankOf } from './id-names.js';
import { obviousEncoding, paddingOf, valueIn } from './id-text.js';
import { delimiterIn, Rows, type Row } from './rows.js';

const MAX_TOP_ROWS = 12;
const DATA = /\d|^(?:null|nil|none|nan|n\/?a|undefined|true|false|#+|#n\/a|#name\?)$/i;

interface ListOptions {
  readonly layout: AnyLayout;
  readonly encoding: Encoding | undefined;
  /** From `--column`. */
  readonly column: string | undefined;
  readonly terminal: Terminal;
}

interface Column {
  readonly name: string;
  readonly index: number;
  /** How many cells the header has up to its last name, and how many in all. */
  readonly named: number;
  readonly width: number;
}

/** Picks the IDs out of a list or a table: past its title and header, and from one column. */
export class IdList {
  readonly rows = new Rows((row) => this.add(row));
  /** The rows before the first ID. They are kept until then, since any of them may be the header. */
  private topRows: Row[] | undefined = [];
  private header: { row: Row; names: string[]; rank: number } | undefined;
  private column: Column | undefined;
  private hasValues = false;

  constructor(
    private readonly options: ListOptions,
    private readonly take: (text: string, number: number) => void,
  ) {}

  end(): void {
    this.rows.end();
    if (this.topRows?.length) this.startBody(false);
    if (!this.hasValues) this.options.terminal.note('Standard input had no IDs.');
  }

  private add(row: Row): void {
    if (!row.fault && !valueIn(row.text)) return;
    if (this.topRows && (this.topRows.length === MAX_TOP_ROWS || this.isData(row)))
      this.startBody(true);
    if (!this.topRows) return this.read(row);
    this.topRows.push(row);
    const names = namesIn(row);
    const rank = Math.max(...names.map((name) => rankOf(name, this.options.column)));
    if (rank < (this.header?.rank ?? 1)) return;
    this.header = { row, names, rank };
    this.rows.delimiter = delimiterIn(row.text);
  }

  private isData(row: Row): boolean {
    const { layout, encoding, column } = this.options;
    const [value, names] = [valueIn(row.text), namesIn(row)];
    if (row.fault || (this.header && names.some((name) => /^\d/.test(name)))) return true;
    if (value.startsWith('# ') || (!this.header && names.includes(column!))) return false;
    if (encoding && names.some((name) => paddingOf(name, layout, encoding) <= 1)) return true;
    return /\d{15}|^\d+$/.test(value) || obviousEncoding(value) !== undefined;
  }

  private startBody(hasMore: boolean): void {
    const [top, { header }, { column, terminal }] = [this.topRows!, this, this.options];
    this.topRows = undefined;
    if (column && !header) {
      const names = top.map(namesIn).reduce((a, b) => (b.length < a.length ? a : b), []);
      const found = names.length > 0 ? `The header has ${list(names)}` : 'The input has no header';
      throw new Error(`There is no column ${show(column)}. ${found}.`);
    }
    const at = top.indexOf(header?.row as Row);
    for (const [i, row] of top.entries()) {
      const isTable = this.column && this.column.named > 1;
      const isUnits = isTable && i === at + 1 && !namesIn(row).some((name) => DATA.test(name));
      const isLoneName = !header && hasMore && top.length === 1 && this.isWords(valueIn(row.text));
      if (i === at) this.chooseColumn(header!);
      else if (i >= at && !isUnits && !isLoneName) this.read(row);
      else terminal.note(`line ${row.number}: skipped ${list([valueIn(row.text)])} as a header.`);
    }
  }

  private isWords(text: string): boolean {
    const { layout, encoding } = this.options;
    if (/^# \p{L}+:? [^@=]*$/u.test(text)) return true;
    if (!NAME.test(text) || DATA.test(text) || publicIdHint(text)) return false;
    // An encoded ID can be all letters.
    return !encoding || (paddingOf(text, layout, encoding) === Infinity && !/.\p{Lu}/u.test(text));
  }

  private chooseColumn({ row, names, rank }: NonNullable<IdList['header']>): void {
    const best = names.filter((name) => rankOf(name, this.options.column) === rank);
    if (best.length > 1) throw ambiguousNames(row.number, best);
    const [name, width] = [best[0], names.length];
    const named = names.lastIndexOf(names.filter(Boolean).at(-1)!) + 1;
    if (width > 1) this.column = { name, index: names.indexOf(name), named, width };
    if (names.filter(Boolean).length > 1) {
      this.options.terminal.note(`line ${row.number}: reading the column ${list(best)}.`);
    }
  }

  private read(row: Row): void {
    const { terminal } = this.options;
    const { text, number, fault } = row;
    this.hasValues = true;
    if (fault) terminal.fail(`line ${number}: ${fault}`);
    if (!this.column) return fault ? undefined : this.take(valueIn(text), number);
    const cell = cellIn(row, this.column);
    if (cell) this.take(cell, number);
    else if (!fault) {
      const cause =
        cell === ''
          ? `its ${list([this.column.name])} is empty.`
          : 'its columns do not match the header. For text that is no table, use --find.';
      terminal.fail(`line ${number}: ${cause}`);
    }
    if (this.hasRowsInQuotedCell(row, this.column, cell)) {
      terminal.note(
        `line ${number}: a quoted cell holds what looks like more rows. If they are, use --find.`,
      );
    }
  }

  private hasRowsInQuotedCell({ text }: Row, { index }: Column, own?: string): boolean {
    if (!text.includes('\n')) return false;
    const cells = text.split('\n').map((line) => line.split(this.rows.delimiter!)[index]);
    return cells.some((cell) => cell !== own && /^\d{15,}$/.test(cell));
  }
}

/** The ID's cell. `undefined` if the row does not match the header, since the wrong cell could be read. */
function cellIn({ cells }: Row, { index, named, width }: Column): string | undefined {
  const cell = valueIn(cells[index] ?? '');
  // If the cell is plainly an ID, the row may lack its last cells, or have cells under no name.
  const [least, most] = /^\d{15}/.test(cell) ? [Math.min(named, index + 2), width] : [named, named];
  return cells.length >= least && !cells.slice(most).some(valueIn) ? cell : undefined;
}

const namesIn = (row: Row): string[] => row.cells.map((cell) => valueIn(cell).replace(/\s+/g, ' '));
