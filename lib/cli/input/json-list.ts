import type { Terminal } from '../terminal.js';
import { ambiguousNames, list, rankOf } from './id-names.js';
import { JsonValues, type JsonValue, type RecordReader } from './json-values.js';

/** The field is chosen after this many values, even if their record goes on. */
const MAX_HELD = 1000;
const MAX_LISTED = 20;

/** Picks the IDs out of JSON: the items of an array, or one field of each object. */
export class JsonList implements RecordReader {
  readonly values = new JsonValues(this);
  private field: string | undefined;
  /** The present record's values that may be IDs, until the field is chosen. */
  private held: JsonValue[] = [];
  /** The present record's first names, for a message. */
  private readonly names = new Set<string>();
  /** The latest value that is in no object. */
  private item: JsonValue | undefined;
  private hasId = false;
  private hasRecords = false;

  constructor(
    private readonly column: string | undefined,
    private readonly terminal: Terminal,
    private readonly take: (text: string, line: number) => void,
  ) {}

  add(value: JsonValue): void {
    const { name, text, line } = value;
    if (name === '') return void (this.item = value);
    if (this.names.size < MAX_LISTED) this.names.add(name);
    if (name === this.field) {
      this.hasId = true;
      this.take(text.trim(), line);
    } else if (this.field === undefined && this.rank(name) > 0) {
      if (this.held.push(value) === MAX_HELD) this.chooseField();
    }
  }

  endRecord(line: number, kind: 'object' | 'array' | 'value'): void {
    const { item, terminal } = this;
    if (this.held.length > 0) this.chooseField();
    if (kind === 'array') {
      terminal.fail(`line ${line}: it is an array inside an array. Use --find for such JSON.`);
    } else if (item && !this.column) {
      this.take(item.text.trim(), item.line);
    } else if (!this.hasId) {
      this.reportMissingField(line);
    }
    this.forgetRecord();
  }

  skipLine(line: number): void {
    this.terminal.fail(`line ${line}: it is not valid JSON. Use --find for such text.`);
    this.forgetRecord();
  }

  end(): void {
    this.values.end();
    if (!this.hasRecords) this.terminal.note('Standard input had no IDs.');
  }

  /** A nested field, such as `author.id`, is often another thing's ID, so it is never guessed. */
  private rank(name: string): number {
    return this.column || !name.includes('.') ? rankOf(name, this.column) : 0;
  }

  private chooseField(): void {
    const held = this.held.splice(0);
    const rank = Math.max(...held.map(({ name }) => this.rank(name)));
    const best = held.filter(({ name }) => this.rank(name) === rank);
    const names = [...new Set(best.map(({ name }) => name))];
    if (names.length > 1) throw ambiguousNames(best[0].line, names.slice(0, MAX_LISTED));
    this.field = names[0];
    if (this.names.size > 1) {
      this.terminal.note(`line ${best[0].line}: reading the field ${list(names)}.`);
    }
    for (const value of best) this.add(value);
  }

  private reportMissingField(line: number): void {
    const wanted = this.field ?? this.column;
    const found = this.names.size > 0 ? `It has ${list([...this.names])}` : 'It has no fields';
    if (wanted === undefined) {
      throw new Error(
        `line ${line}: no field is named like an ID. ${found}. Choose one with --column NAME, or use --find for all.`,
      );
    }
    this.terminal.fail(`line ${line}: it has no ${list([wanted])}. ${found}.`);
  }

  private forgetRecord(): void {
    [this.held, this.item, this.hasId, this.hasRecords] = [[], undefined, false, true];
    this.names.clear();
  }
}
