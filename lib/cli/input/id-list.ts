import type { Encoding } from '../../layout/encodings.js';
import type { AnyLayout } from '../../layout/layout.js';
import { show } from '../../show.js';
import { columnIn, headerIn, type Column } from './header.js';
import { valueIn } from './id-text.js';
import type { Line } from './lines.js';

const MAX_TITLE_LINES = 10;

/** Where the lines of a list go. */
export interface Listener {
  /** A line that should hold an ID. */
  value(text: string, number: number): void;
  fault(cause: string, number: number): void;
  note(message: string): void;
}

/** Tells a list's values from what stands above them: a title, and a header. */
export class IdList {
  private part: 'top' | 'body' = 'top';
  private column: Column | undefined;
  private hasValues = false;
  /** Lines of words at the top. Only what follows shows whether they are bad IDs. */
  private words: { value: string; number: number }[] = [];

  constructor(
    private readonly layout: AnyLayout,
    private readonly encoding: Encoding | undefined,
    private readonly listener: Listener,
  ) {}

  add({ text, number }: Line): void {
    const value = text === undefined ? undefined : valueIn(text);
    if (value === '') return;
    if (this.part === 'top') {
      if (value && this.isAboveValues(text!, value, number)) return;
      // Without a header that is certain, one line of words may be the header, but no more.
      this.startBody(this.words.length === 1);
    }
    this.hasValues = true;
    if (!value) return this.listener.fault('it is far too long. Give one ID per line.', number);
    if (!this.column) return this.listener.value(value, number);
    const cell = this.column.cellIn(text!);
    if (cell === undefined) this.listener.fault('its columns do not match the header.', number);
    else this.listener.value(cell, number);
  }

  end(): void {
    if (!this.hasValues && this.words.length === 0)
      this.listener.note('Standard input had no IDs.');
    this.startBody(false);
  }

  private isAboveValues(text: string, value: string, number: number): boolean {
    this.column = columnIn(text);
    const header = this.column ? 'certain' : headerIn(value, this.layout, this.encoding);
    if (header === 'certain') {
      this.startBody(true);
      if (this.column)
        this.listener.note(`line ${number}: reading the column ${show(this.column.name)}.`);
      return true;
    }
    if (!header || this.words.length === MAX_TITLE_LINES) return false;
    this.words.push({ value, number });
    return true;
  }

  private startBody(skipWords: boolean): void {
    this.part = 'body';
    for (const { value, number } of this.words.splice(0)) {
      if (skipWords) this.listener.note(`line ${number}: skipped ${show(value)} as a header.`);
      else this.listener.value(value, number);
    }
  }
}
