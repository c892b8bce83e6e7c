import {
  HttpStatus,
  Inject,
  Optional,
  type ArgumentMetadata,
  type PipeTransform,
} from '@nestjs/common';
import {
  HttpErrorByCode,
  type ErrorHttpStatusCode,
} from '@nestjs/common/utils/http-error-by-code.util.js';
import { InvalidSnowflakeError, SnowflakeConfigError } from '../errors.js';
import { checkEncoding, type Encoding } from '../layout/encodings.js';
import type { AnyLayout } from '../layout/layout.js';
import { layouts, resolveLayout, type LayoutName } from '../layout/presets.js';
import { structureOf } from '../layout/id-structure.js';
import { isRecord, Problems } from '../problems.js';
import { show } from '../show.js';
import { listItems } from './list-items.js';
import { SnowflakeService } from './snowflake.service.js';

/** What both pipes take. */
export interface SnowflakePipeOptions {
  /** A preset's name, or the result of `defineLayout`. */
  layout?: LayoutName | AnyLayout;
  /** Lets `undefined` and `null` through. Empty text is still refused. Default `false`. */
  optional?: boolean;
  /** Reads a list: `?ids=1,2`, `?ids=1&ids=2`, a mix of both, or an array. Default `false`. */
  each?: boolean;
  /** The longest list that `each` accepts. Default 1,000. */
  maxItems?: number;
  /** How the IDs are written. Default: in decimal. `uuid` and `urn` need a layout. */
  encoding?: Encoding;
  /** The status of a refusal. Default 400. */
  errorHttpStatusCode?: ErrorHttpStatusCode;
  /** Makes what a refusal throws, in place of an `HttpException`. */
  exceptionFactory?: (message: string, cause: InvalidSnowflakeError) => unknown;
}

const OPTIONS = [
  'layout',
  'optional',
  'each',
  'maxItems',
  'encoding',
  'errorHttpStatusCode',
  'exceptionFactory',
] satisfies (keyof SnowflakePipeOptions)[];

const MAX_ITEMS = 1000;
/** `split` reads its limit as 32 bits. */
const MOST_ITEMS = 2 ** 31;

/**
 * What the two pipes share: options, lists and refusals. Neither has a class decorator, so Nest
 * finds no constructor parameters to inject, and sets `snowflake` on those that it makes.
 */
export abstract class SnowflakePipe<Item> implements PipeTransform {
  @Optional()
  @Inject(SnowflakeService)
  private readonly snowflake?: SnowflakeService;
  private readonly options: SnowflakePipeOptions;
  protected readonly ownLayout: AnyLayout | undefined;
  protected readonly encoding: Encoding | undefined;

  /** `check` notes what else is wrong with the options, of which `more` are the subclass's own. */
  protected constructor(
    options: SnowflakePipeOptions,
    more: readonly string[],
    check: (problems: Problems) => void,
  ) {
    if (!isRecord(options as unknown) || structureOf(options)) {
      throw new SnowflakeConfigError(
        `${new.target.name} takes options such as { layout }, not ${structureOf(options) ? 'a layout' : show(options)}.`,
      );
    }
    const problems = new Problems();
    problems.unknownKeys(`${new.target.name} option`, options, [...OPTIONS, ...more]);
    this.ownLayout = checkOptions(options, problems);
    check(problems);
    problems.throwIfAny();
    this.options = { ...options };
    this.encoding = options.encoding;
  }

  /** @throws HttpException, or what `exceptionFactory` makes, if `value` is not an ID. */
  transform(value: unknown, metadata?: ArgumentMetadata): Item | Item[] | null | undefined {
    const { optional, each, maxItems = MAX_ITEMS } = this.options;
    const label = metadata?.data || 'value';
    this.checkDeclaration(label, metadata?.metatype);
    if (value === undefined || value === null) {
      if (optional) return value;
      throw this.refusal(`${label}: an ID is required, but none was given.`);
    }
    if (!each) return this.readItem(label, value);
    const items = listItems(value, maxItems + 1);
    if (items.length > maxItems) {
      throw this.refusal(`${label}: the list is too long. Send at most ${maxItems} IDs.`);
    }
    return items.map((item, index) => this.readItem(`${label}[${index}]`, item));
  }

  /** The pipe's own layout, or else that of the default generator, if Nest made the pipe. */
  protected get layout(): AnyLayout | undefined {
    if (this.ownLayout) return this.ownLayout;
    const layout = this.snowflake?.layout;
    return structureOf(layout) && layout;
  }

  /** @throws InvalidSnowflakeError */
  protected abstract read(value: unknown): Item;

  /** @throws SnowflakeConfigError if a parameter of this type cannot take what the pipe gives. */
  protected abstract checkDeclaration(label: string, declared: unknown): void;

  private readItem(label: string, value: unknown): Item {
    try {
      return this.read(value);
    } catch (error) {
      if (!(error instanceof InvalidSnowflakeError)) throw error;
      throw this.refusal(`${label}: ${error.message}`);
    }
  }

  private refusal(message: string): unknown {
    const { exceptionFactory, errorHttpStatusCode = HttpStatus.BAD_REQUEST } = this.options;
    const cause = new InvalidSnowflakeError(message);
    if (exceptionFactory) return exceptionFactory(message, cause);
    const Exception = HttpErrorByCode[errorHttpStatusCode];
    // Given a cause alone, Nest 11 leaves the status's name out of the response.
    const { message: description } = new Exception() as Error;
    return new Exception(message, { cause, description });
  }
}

function checkOptions(options: SnowflakePipeOptions, problems: Problems): AnyLayout | undefined {
  const { layout: given, maxItems, encoding, errorHttpStatusCode, exceptionFactory } = options;
  const layout =
    given === undefined ? undefined : problems.attempt(() => resolveLayout('layout', given));
  if (encoding !== undefined) {
    // Boundary has every encoding, so without a layout this checks the name alone.
    problems.attempt(() => checkEncoding(structureOf(layout ?? layouts.boundary)!, encoding));
  }
  for (const flag of ['optional', 'each'] as const) {
    if (typeof (options[flag] ?? false) !== 'boolean') {
      problems.add(`${flag} is ${show(options[flag])}, but must be true or false.`);
    }
  }
  if (maxItems !== undefined) {
    problems.integer('maxItems', maxItems, 1, MOST_ITEMS);
    if (!options.each) problems.add('maxItems limits a list, so it needs each: true.');
  }
  if (errorHttpStatusCode !== undefined && !Object.hasOwn(HttpErrorByCode, errorHttpStatusCode)) {
    problems.add(
      `errorHttpStatusCode is ${show(errorHttpStatusCode)}, for which Nest has no exception. Use exceptionFactory.`,
    );
  }
  if (exceptionFactory !== undefined && typeof exceptionFactory !== 'function') {
    problems.add(`exceptionFactory is ${show(exceptionFactory)}, but must be a function.`);
  }
  return layout;
}
