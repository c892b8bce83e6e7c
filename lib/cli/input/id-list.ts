import type { Encoding } from '../../layout/encodings.js';
import type { AnyLayout } from '../../layout/layout.js';
import { show } from '../../show.js';
import { mayHoldPassword } from '../../stores/address/passwords.js';
import { publicIdHint } from '../commands/public-id.js';
import type { Terminal } from '../terminal.js';
import { evidentEncoding, paddingOf, valueIn } from './id-text.js';
import { delimiterIn, Rows, type Row } from './rows.js';

const MAX_TOP_ROWS = 12;
/** Words, with two digits at most. What is left of a damaged ID has more. */
const NAME = /^(?=.{1,64}$)[\p{L}_#?][\p{L}\p{M}\ufffd_ .:#?()-]*(?:\d\d?[\p{L}_ )]*)?$/u;
const ID_WORD = /(?:^|[^a-z])(?:ids?|key|pk|snowflakes?|urn|uuid)(?:$|[^a-z])/i;
const DATA = /\d|^(?:null|nil|none|nan|n\/?a|undefined|true|false|#+|#n\/a|#name\?)$/i;

interface Reading {
  readonly layout: AnyLayout;
  readonly encoding: Encoding | undefined;
  /** From `--column`. */
  readonly column: string | undefined;
  readonly terminal: Terminal;
}

/** Picks the IDs out of a list or a table: past its title and header, and from one column. */
export class IdList {
  readonly rows = new Rows((row) => this.add(row));
  /** The rows before the first ID. Only all of them together show which is the header. */
  private top: Row[] | undefined = [];
  private header: { row: Row; names: string[]; rank: number } | undefined;
  private column: { index: number; width: number } | undefined;
  private hasValues = false;

  constructor(
    private readonly reading: Reading,
    private readonly take: (text: string, number: number) => void,
  ) {}

  end(): void {
    this.rows.end();
    if (this.top?.length) this.startBody(false);
    if (!this.hasValues) this.reading.terminal.note('Standard input had no IDs.');
  }

  private add(row: Row): void {
    if (!row.fault && !valueIn(row.text)) return;
    if (this.top && (this.top.length === MAX_TOP_ROWS || this.isData(row))) this.startBody(true);
    if (!this.top) return this.read(row);
    this.top.push(row);
    const names = namesIn(row);
    const rank = Math.max(...names.map((name) => this.rank(name)));
    if (rank < (this.header?.rank ?? 1)) return;
    this.header = { row, names, rank };
    this.rows.delimiter = delimiterIn(row.text);
  }

  private isData(row: Row): boolean {
    const { layout, encoding, column } = this.reading;
    const [value, names] = [valueIn(row.text), namesIn(row)];
    if (row.fault || (this.header && names.some((name) => /^\d/.test(name)))) return true;
    if (value.startsWith('# ') || (!this.header && names.includes(column!))) return false;
    if (encoding && names.some((name) => paddingOf(name, layout, encoding) <= 1)) return true;
    return /\d{15}|^\d+$/.test(value) || evidentEncoding(value) !== undefined;
  }

  /** How surely a column of this name is the one to read: 2, 1, or 0 for not at all. */
  private rank(name: string): number {
    const { column } = this.reading;
    if (column)
      return Number(name === column) + Number(name.toLowerCase() === column.toLowerCase());
    if (/^_?id$/i.test(name)) return 2;
    return Number(NAME.test(name) && ID_WORD.test(name.replace(/([a-z])([A-Z])/g, '$1 $2')));
  }

  private startBody(hasMore: boolean): void {
    const [top, { header }, { column, terminal }] = [this.top!, this, this.reading];
    this.top = undefined;
    if (column && !header) {
      const names = top.map(namesIn).reduce((a, b) => (b.length < a.length ? a : b), []);
      const found = names.length > 0 ? `The header has ${list(names)}` : 'The input has no header';
      throw new Error(`There is no column ${show(column)}. ${found}.`);
    }
    const at = top.indexOf(header?.row as Row);
    for (const [i, row] of top.entries()) {
      const isUnits = this.column && i === at + 1 && !namesIn(row).some((name) => DATA.test(name));
      const isLoneName = !header && hasMore && top.length === 1 && this.isWords(valueIn(row.text));
      if (i === at) this.chooseColumn(header!);
      else if (i >= at && !isUnits && !isLoneName) this.read(row);
      else terminal.note(`line ${row.number}: skipped ${list([valueIn(row.text)])} as a header.`);
    }
  }

  private isWords(text: string): boolean {
    const { layout, encoding } = this.reading;
    if (/^# \p{L}+:? [^@=]*$/u.test(text)) return true;
    if (!NAME.test(text) || DATA.test(text) || publicIdHint(text)) return false;
    // An encoded ID can be all letters.
    return !encoding || (paddingOf(text, layout, encoding) === Infinity && !/.\p{Lu}/u.test(text));
  }

  private chooseColumn({ row, names, rank }: NonNullable<IdList['header']>): void {
    const best = names.filter((name) => this.rank(name) === rank);
    if (best.length > 1) {
      throw new Error(
        `line ${row.number}: the IDs could be in any of ${list(best)}. Choose one with --column NAME, or use --find for all.`,
      );
    }
    const width = names.lastIndexOf(names.filter(Boolean).at(-1)!) + 1;
    if (width > 1) this.column = { index: names.indexOf(best[0]), width };
    if (names.filter(Boolean).length > 1) {
      this.reading.terminal.note(`line ${row.number}: reading the column ${list(best)}.`);
    }
  }

  private read({ text, cells, number, fault }: Row): void {
    const { terminal } = this.reading;
    this.hasValues = true;
    if (fault) return terminal.fail(`line ${number}: ${fault}`);
    if (!this.column) return this.take(valueIn(text), number);
    const { index, width } = this.column;
    const cell = valueIn(cells[index] ?? '');
    // A spreadsheet may leave off empty last cells. In any other misfit, the ID could have moved.
    const isWhole = cells.length >= width || (cells.length > index + 1 && /^\d{15}/.test(cell));
    if (isWhole && !cells.slice(width).some(valueIn)) return this.take(cell, number);
    terminal.fail(
      `line ${number}: its columns do not match the header. For text that is no table, use --find.`,
    );
  }
}

const namesIn = (row: Row): string[] => row.cells.map((cell) => valueIn(cell).replace(/\s+/g, ' '));

const list = (names: string[]): string =>
  names.map((name) => show(mayHoldPassword(name) ? '***' : name)).join(', ');
