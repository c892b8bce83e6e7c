import type { OnModuleInit, Type } from '@nestjs/common';
import { SnowflakeConfigError } from '../../errors.js';
import type { Encoding } from '../../layout/encodings.js';
import type { SnowflakeInput } from '../../layout/id.js';
import type { AnyLayout } from '../../layout/layout.js';
import { noLayout } from './base.pipe.js';
import { IdPipe } from './id.pipe.js';
import { SNOWFLAKE_PIPE_RULES, type SnowflakePipeOptions } from './parse-snowflake.pipe.js';

/** What `DecodeSnowflakePipe` takes. Made with `new`, it needs `layout`. */
export type DecodeSnowflakePipeOptions = SnowflakePipeOptions;

/**
 * Checks an ID as `ParseSnowflakePipe` does, and hands on its parts. Given as a class, or by
 * `with`, it uses the default generator's layout.
 *
 * @throws SnowflakeConfigError if an option is wrong, or there is no layout.
 * @example
 * @Get(':id/parts')
 * parts(@Param('id', DecodeSnowflakePipe) parts: DecodedSnowflake) {}
 */
export class DecodeSnowflakePipe
  extends IdPipe<ReturnType<AnyLayout['decode']>>
  implements OnModuleInit
{
  protected readonly encoding: Encoding | undefined;

  constructor(options?: DecodeSnowflakePipeOptions) {
    super(options ?? {}, SNOWFLAKE_PIPE_RULES);
    // Nest passes no options, and supplies the layout afterwards.
    if (options && new.target === DecodeSnowflakePipe) this.requireLayout();
    this.encoding = options?.encoding;
  }

  /**
   * The pipe with `options`, as a class, so that it still gets the default generator's layout.
   *
   * @example
   * @Query('ids', DecodeSnowflakePipe.with({ each: true }))
   */
  static with(options: DecodeSnowflakePipeOptions): Type<DecodeSnowflakePipe> {
    return IdPipe.configure(this, options);
  }

  /** Fails at start-up, not at the first request, if there is no layout. */
  onModuleInit(): void {
    this.requireLayout();
  }

  protected read(value: unknown): ReturnType<AnyLayout['decode']> {
    const { parse, decode } = this.requireLayout();
    return decode(
      this.encoding ? parse(value as string, this.encoding) : (value as SnowflakeInput),
    );
  }

  protected checkDeclaration(label: string, declared: unknown): void {
    if (declared !== Number) return;
    throw new SnowflakeConfigError(
      `DecodeSnowflakePipe: the parameter "${label}" is declared as number, which would round an ID. Declare it as DecodedSnowflake.`,
    );
  }

  private requireLayout(): AnyLayout {
    const { layout } = this;
    if (!layout) throw new SnowflakeConfigError(noLayout('DecodeSnowflakePipe'));
    return layout;
  }
}
