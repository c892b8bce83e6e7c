import type { OnModuleInit, PipeTransform, Type } from '@nestjs/common';
import { SnowflakeConfigError } from '../../errors.js';
import { readLayoutOption } from '../../layout/id-rule.js';
import { MAX_TIME, readInstant } from '../../layout/instant.js';
import type { AnyLayout, IdRange, Layout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';
import { isRecord } from '../../problems.js';
import { show, showTime } from '../../show.js';
import { isUnset } from '../../typed-text.js';
import { BasePipe, noLayout, type PipeErrorOptions } from './base.pipe.js';

/** What `ParseSnowflakeRangePipe` takes. Made with `new`, it needs `layout`. */
export interface ParseSnowflakeRangePipeOptions extends PipeErrorOptions {
  /** A preset's name, or the result of `defineLayout`. It must have a timestamp. */
  layout?: LayoutName | AnyLayout;
}

/** A time, then a zone's offset whose "+" was left unescaped in a URL, and so became a space. */
const OFFSET_AFTER_SPACE = /(:\d\d(?:[.,]\d+)?) (\d\d(?::?\d\d)?)$/;

/**
 * Reads the times `from` and `to` of a query or payload. The handler gets the bounds of the IDs that
 * were made at or after `from`, and before `to`. Either may be missing. An unreadable time is a 400.
 * Given as a class, the pipe uses the default generator's layout.
 *
 * @throws SnowflakeConfigError if an option is wrong, or there is no layout with a timestamp.
 * @example
 * @Get() // ?from=2026-03-01&to=2026-04-01
 * list(@Query(ParseSnowflakeRangePipe) { gte, lt }: IdRange) {}
 */
export class ParseSnowflakeRangePipe
  extends BasePipe<ParseSnowflakeRangePipeOptions>
  implements PipeTransform, OnModuleInit
{
  constructor(options?: ParseSnowflakeRangePipeOptions) {
    super(options ?? {}, { layout: readLayoutOption });
    // Nest passes no options, and supplies the layout afterwards.
    if (this.ownLayout || (options && new.target === ParseSnowflakeRangePipe)) this.requireLayout();
  }

  /** The pipe with `options`, as a class, so that it still gets the default generator's layout. */
  static with(options: ParseSnowflakeRangePipeOptions): Type<ParseSnowflakeRangePipe> {
    return BasePipe.configure(this, options);
  }

  /** Fails at start-up, not at the first request, if there is no layout with a timestamp. */
  onModuleInit(): void {
    this.requireLayout();
  }

  /** @throws HttpException, or what `exceptionFactory` makes, if `value` is not a period. */
  transform(value: unknown): IdRange {
    const period = value ?? {};
    if (!isRecord(period)) {
      throw this.toException(`${show(value)} is not a period. Send from, to, or both.`);
    }
    const from = this.readTime('from', period.from);
    const to = this.readTime('to', period.to);
    if (from && to && to < from) {
      throw this.toException(
        `to is ${showTime(+to)}, which is before from, ${showTime(+from)}. Give the earlier time first.`,
      );
    }
    return this.requireLayout().range(from, to);
  }

  private readTime(label: string, given: unknown): Date | undefined {
    // A form sends a field that was left blank as empty text.
    if (isUnset(given)) return undefined;
    const isText = typeof given === 'string' || typeof given === 'number';
    try {
      const ms = readInstant(
        label,
        isText ? String(given).replace(OFFSET_AFTER_SPACE, '$1+$2') : given,
      );
      // Ticks start on whole milliseconds, so rounding up moves neither bound.
      return new Date(Math.min(Math.ceil(ms), MAX_TIME));
    } catch (error) {
      throw error instanceof SnowflakeConfigError ? this.toException(error.message) : error;
    }
  }

  private requireLayout(): Layout {
    const { layout } = this;
    if (!layout) throw new SnowflakeConfigError(noLayout('ParseSnowflakeRangePipe'));
    if (layout.epoch !== undefined) return layout as Layout;
    throw new SnowflakeConfigError(
      `ParseSnowflakeRangePipe needs a timestamp, but layout "${layout.name}" has none. Filter on a time column.`,
    );
  }
}
