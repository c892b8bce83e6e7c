import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import { InvalidSnowflakeError, SnowflakeConfigError } from '../../errors.js';
import { tryRead } from '../../layout/id-rule.js';
import { isRecord } from '../../problems.js';
import { mustBe, readFlag, type OptionRules } from '../../read-options.js';
import { BasePipe, type PipeErrorOptions } from './base.pipe.js';

/** What every pipe that reads IDs takes. */
export interface IdPipeOptions extends PipeErrorOptions {
  /** Lets `undefined` and `null` through. Empty text is still refused. Default `false`. */
  optional?: boolean;
  /** Reads a list: `?ids=1,2`, `?ids=1&ids=2`, a mix of both, or an array. Default `false`. */
  each?: boolean;
  /** The longest list that `each` accepts. Default 1,000. */
  maxItems?: number;
}

const DEFAULT_MAX_ITEMS = 1000;
/** `String.prototype.split` cuts its limit to 32 bits, so a larger one would wrap around. */
const LARGEST_MAX_ITEMS = 2 ** 31;

/** A pipe for one ID or a list of them. A subclass says how to `read` one. */
export abstract class IdPipe<Item> extends BasePipe<IdPipeOptions> implements PipeTransform {
  /** @internal */
  protected constructor(options: IdPipeOptions, ownRules: OptionRules = {}) {
    super(options, { ...ownRules, optional: readFlag, each: readFlag, maxItems: checkMaxItems });
  }

  /** @throws HttpException, or what `exceptionFactory` makes, if `value` is not an ID. */
  transform(value: unknown, metadata?: ArgumentMetadata): Item | Item[] | null | undefined {
    const { optional, each, maxItems = DEFAULT_MAX_ITEMS } = this.pipeOptions;
    const label = metadata?.data || 'value';
    this.checkDeclaration(label, metadata?.metatype);
    if (value === undefined || value === null) {
      if (optional) return value;
      throw this.toException(`${label}: an ID is required, but none was given.`);
    }
    if (!each) return this.readItem(label, value);
    const items = listItems(value, maxItems + 1);
    if (items.length > maxItems) {
      throw this.toException(`${label}: the list is too long. Send at most ${maxItems} IDs.`);
    }
    return items.map((item, index) => this.readItem(`${label}[${index}]`, item));
  }

  /** @throws InvalidSnowflakeError */
  protected abstract read(value: unknown): Item;

  /** @throws SnowflakeConfigError if a parameter of this type cannot take what the pipe gives. */
  protected abstract checkDeclaration(label: string, declared: unknown): void;

  private readItem(label: string, value: unknown): Item {
    const item = tryRead((given) => this.read(given), value);
    if (item instanceof InvalidSnowflakeError) throw this.toException(`${label}: ${item.message}`);
    return item;
  }
}

function checkMaxItems(max: unknown, key: string, { each }: IdPipeOptions): void {
  if (max === undefined) return;
  if (typeof max !== 'number' || !Number.isInteger(max) || max < 1 || max > LARGEST_MAX_ITEMS) {
    throw mustBe(key, max, `a whole number from 1 to ${LARGEST_MAX_ITEMS}`);
  }
  if (!each) throw new SnowflakeConfigError('maxItems limits a list, so it needs each: true.');
}

/**
 * The items of a list as requests carry one: `1,2`, `['1', '2']`, or a mix of both. It stops after
 * `limit` items, so that a huge list costs no more than a long one.
 */
function listItems(value: unknown, limit: number): unknown[] {
  const items: unknown[] = [];
  for (const entry of entriesOf(value)) {
    if (items.length === limit) break;
    if (typeof entry !== 'string') items.push(entry);
    else for (const item of entry.split(',', limit - items.length)) items.push(item);
  }
  return items;
}

function entriesOf(value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  // Past 20 repeats of a key, the qs parser gives { 0: ..., 1: ... } in place of an array.
  const indexed =
    isRecord(value) && '0' in value && Object.keys(value).every((key, i) => key === String(i));
  return indexed ? Object.values(value) : [value];
}
