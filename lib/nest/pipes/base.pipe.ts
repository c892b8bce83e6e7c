import * as common from '@nestjs/common';
import { InvalidSnowflakeError, SnowflakeConfigError } from '../../errors.js';
import { structureOf } from '../../layout/id-structure.js';
import type { AnyLayout } from '../../layout/layout.js';
import { mustBe, readOptions, type OptionRules } from '../../read-options.js';
import { show } from '../../show.js';
import { SnowflakeService } from '../snowflake.service.js';

/** How a pipe refuses a value. */
export interface PipeErrorOptions {
  /** The status of a refusal. Default 400. */
  errorHttpStatusCode?: common.ParseUUIDPipeOptions['errorHttpStatusCode'];
  /** Makes what a refusal throws, in place of an `HttpException`. */
  exceptionFactory?: (message: string, cause: InvalidSnowflakeError) => unknown;
}

type ExceptionClass = typeof common.BadRequestException;

const ERROR_RULES: OptionRules = {
  errorHttpStatusCode(status, key) {
    if (status === undefined || exceptionOf(status as number)) return;
    throw new SnowflakeConfigError(
      `${key} is ${show(status)}, for which Nest has no exception. Use exceptionFactory.`,
    );
  },
  exceptionFactory(make, key) {
    if (make !== undefined && typeof make !== 'function') throw mustBe(key, make, 'a function');
  },
};

/**
 * What all pipes share: options, a layout, and the exception for a wrong value.
 *
 * No pipe has a class decorator, or Nest would try to inject its options. When Nest creates a pipe,
 * it calls the constructor without arguments, and sets `snowflake` afterwards.
 */
export abstract class BasePipe<Options extends PipeErrorOptions> {
  @common.Optional()
  @common.Inject(SnowflakeService)
  private readonly snowflake?: SnowflakeService;
  /** @internal */
  protected readonly pipeOptions: Options;
  protected readonly ownLayout: AnyLayout | undefined;

  /** @internal */
  protected constructor(options: Options, ownRules: OptionRules) {
    const rules: OptionRules = { ...ownRules, ...ERROR_RULES };
    this.ownLayout = readOptions(new.target.name, options, rules).layout as AnyLayout | undefined;
    this.pipeOptions = { ...options };
  }

  /**
   * What `with` returns: a subclass that passes `options` on, and that Nest can make and inject into.
   *
   * @internal
   */
  protected static configure<
    Given extends PipeErrorOptions,
    Pipe extends BasePipe<PipeErrorOptions>,
  >(Parent: new (options: Given) => Pipe, options: Given): common.Type<Pipe> {
    class Configured extends (Parent as common.Type<BasePipe<PipeErrorOptions>>) {
      constructor() {
        super(options);
      }
    }
    Object.defineProperty(Configured, 'name', { value: Parent.name });
    // Making one here reports a wrong option where it is written.
    const { pipeOptions } = new Configured();
    if (Object.keys(options ?? {}).every((key) => key in pipeOptions))
      return Configured as common.Type<Pipe>;
    throw new SnowflakeConfigError(
      `${Parent.name}.with() has no effect, since the constructor of ${Parent.name} does not pass its options to super().`,
    );
  }

  /** The pipe's own layout, or else that of the default generator, if Nest made the pipe. */
  protected get layout(): AnyLayout | undefined {
    if (this.ownLayout) return this.ownLayout;
    const layout = this.snowflake?.layout;
    return structureOf(layout) && layout;
  }

  /** @internal */
  protected toException(message: string): unknown {
    const { exceptionFactory, errorHttpStatusCode: status } = this.pipeOptions;
    const cause = new InvalidSnowflakeError(message);
    if (exceptionFactory) return exceptionFactory(message, cause);
    const Exception = status === undefined ? common.BadRequestException : exceptionOf(status)!;
    // Given a cause alone, Nest 11 leaves the status's name out of the response.
    return new Exception(message, { cause, description: new Exception().message });
  }
}

export function noLayout(name: string): string {
  return `${name} has no layout. To use the layout of your default generator, import SnowflakeModule, and pass the class ${name} or ${name}.with(options), without new. Otherwise, write new ${name}({ layout }).`;
}

let exceptionsByStatus: Map<number, ExceptionClass> | undefined;

/** Nest's own class for `status`, so that `@Catch(NotFoundException)` sees a refusal with 404. */
function exceptionOf(status: number): ExceptionClass | undefined {
  exceptionsByStatus ??= new Map(
    (Object.values(common) as ExceptionClass[])
      .filter((exported) => exported?.prototype instanceof common.HttpException)
      .map((Exception) => [new Exception().getStatus(), Exception]),
  );
  return exceptionsByStatus.get(Number(status));
}
