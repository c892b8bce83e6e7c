import type { Type } from '@nestjs/common';
import { SnowflakeConfigError } from '../../errors.js';
import { checkEncoding, type Encoding } from '../../layout/encodings.js';
import { idReader, readLayoutOption } from '../../layout/id-rule.js';
import { structureOf } from '../../layout/id-structure.js';
import type { AnyLayout } from '../../layout/layout.js';
import { layouts, type LayoutName } from '../../layout/presets.js';
import type { OptionRules } from '../../read-options.js';
import { asType, readIdType, typeMismatch, type IdType } from '../id-type.js';
import { IdPipe, type IdPipeOptions } from './id.pipe.js';

/** What `ParseSnowflakePipe` and `DecodeSnowflakePipe` both take. */
export interface SnowflakePipeOptions extends IdPipeOptions {
  /** A preset's name, or the result of `defineLayout`. */
  layout?: LayoutName | AnyLayout;
  /** How the IDs are written. Default: in decimal. `uuid` and `urn` need a layout. */
  encoding?: Encoding;
}

/** What `ParseSnowflakePipe` takes. Without `layout`, any non-negative signed 64-bit value is an ID. */
export interface ParseSnowflakePipeOptions extends SnowflakePipeOptions {
  /** The type of the result, which must be the parameter's declared type. Default `'string'`. */
  as?: IdType;
}

/** @internal */
export const SNOWFLAKE_PIPE_RULES: OptionRules = {
  layout: readLayoutOption,
  // The layout `boundary` allows every encoding, so with it only the encoding's name is checked.
  encoding(encoding, _, { layout = layouts.boundary }) {
    if (encoding !== undefined) checkEncoding(structureOf(layout)!, encoding);
  },
};

const SAFE_BITS = 53;

/**
 * Checks an ID, and hands it on in decimal. Anything else is a 400 that names the parameter and the
 * cause. Given as a class, or by `with`, it uses the default generator's layout.
 *
 * @throws SnowflakeConfigError if an option is wrong, or the parameter's type cannot hold the ID.
 * @example
 * @Get(':id')
 * find(@Param('id', ParseSnowflakePipe) id: string) {}
 *
 * @Get()
 * list(@Query('ids', ParseSnowflakePipe.with({ each: true, optional: true })) ids?: string[]) {}
 */
export class ParseSnowflakePipe extends IdPipe<string | bigint> {
  protected readonly encoding: Encoding | undefined;
  private readonly as: IdType;

  constructor(options: ParseSnowflakePipeOptions = {}) {
    super(options, { ...SNOWFLAKE_PIPE_RULES, as: readIdType });
    const { layout, encoding, as = 'string' } = options;
    // Only a subclass, such as the result of `with`, can still get the module's layout.
    if (
      !layout &&
      new.target === ParseSnowflakePipe &&
      (encoding === 'uuid' || encoding === 'urn')
    ) {
      throw new SnowflakeConfigError(
        `The ${encoding} encoding depends on the layout, so pass layout too, or write ParseSnowflakePipe.with(options).`,
      );
    }
    this.encoding = encoding;
    this.as = as;
  }

  /**
   * The pipe with `options`, as a class, so that it still gets the default generator's layout.
   *
   * @example
   * @Query('after', ParseSnowflakePipe.with({ optional: true }))
   */
  static with(options: ParseSnowflakePipeOptions): Type<ParseSnowflakePipe> {
    return IdPipe.configure(this, options);
  }

  protected read(value: unknown): string | bigint {
    const { layout } = this;
    const id = idReader(layout, this.encoding)(value);
    // Refuse 2^63 and above. The generator never makes such an ID, and a BIGINT query would fail on it.
    if (layout?.bits === 64 && !this.ownLayout) idReader(undefined)(id);
    return asType(id, this.as);
  }

  protected checkDeclaration(label: string, declared: unknown): void {
    // A number holds every ID of such a small layout exactly, and a later pipe may convert the string.
    if (declared === Number && this.layout && this.layout.bits <= SAFE_BITS) return;
    const mismatch = typeMismatch(declared, this.as);
    if (mismatch) {
      throw new SnowflakeConfigError(`ParseSnowflakePipe: the parameter "${label}" ${mismatch}`);
    }
  }
}
