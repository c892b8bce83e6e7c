import { SnowflakeConfigError } from '../errors.js';
import { readId, type SnowflakeInput } from '../layout/id.js';
import { layouts } from '../layout/presets.js';
import { readIdType, typeMismatch, type IdType } from './id-type.js';
import { DEFAULT_BITS } from '../layout/id-rule.js';
import { SnowflakePipe, type SnowflakePipeOptions } from './snowflake.pipe.js';

/** What `ParseSnowflakePipe` takes. Without `layout`, any non-negative signed 64-bit value is an ID. */
export interface ParseSnowflakePipeOptions extends SnowflakePipeOptions {
  /** The type of the result, which must be the parameter's declared type. Default `'string'`. */
  as?: IdType;
}

const SAFE_BITS = 53;

/**
 * Checks an ID, and hands it on in decimal. Anything else is a 400 that names the parameter and the
 * cause. Given as a class, or as a subclass, it uses the default generator's layout.
 *
 * @throws SnowflakeConfigError if an option is wrong, or the parameter's type cannot hold the ID.
 * @example
 * @Get(':id')
 * find(@Param('id', ParseSnowflakePipe) id: string) {}
 *
 * @Get()
 * list(@Query('ids', new ParseSnowflakePipe({ each: true, optional: true })) ids?: string[]) {}
 */
export class ParseSnowflakePipe extends SnowflakePipe<string | bigint> {
  private readonly as: IdType;

  constructor(options: ParseSnowflakePipeOptions = {}) {
    const mayGetModuleLayout = new.target !== ParseSnowflakePipe;
    super(options, ['as'], (problems) => {
      const { as, layout, encoding } = options;
      readIdType(as, problems);
      if (!layout && !mayGetModuleLayout && (encoding === 'uuid' || encoding === 'urn')) {
        problems.add(`The ${encoding} encoding depends on the layout, so pass layout too.`);
      }
    });
    this.as = options.as ?? 'string';
  }

  protected read(value: unknown): string | bigint {
    const id = this.toDecimal(value);
    return this.as === 'bigint' ? BigInt(id) : id;
  }

  protected checkDeclaration(label: string, declared: unknown): void {
    // Nothing is lost where every ID is exact as a number, and a later pipe may make it one.
    if (declared === Number && this.layout && this.layout.bits <= SAFE_BITS) return;
    const mismatch = typeMismatch(declared, this.as);
    if (mismatch) {
      throw new SnowflakeConfigError(`ParseSnowflakePipe: the parameter "${label}" ${mismatch}`);
    }
  }

  private toDecimal(value: unknown): string {
    const { layout, encoding } = this;
    if (!layout && !encoding) return String(readId(value, DEFAULT_BITS));
    // Twitter's 63 bits are exactly the non-negative signed 64-bit values.
    const { parse, decode, bits } = layout ?? layouts.twitter;
    const id = encoding ? parse(value as string, encoding) : decode(value as SnowflakeInput).id;
    // The module's generator never sets the sign bit, and a BIGINT column answers it with an error.
    if (bits === 64 && !this.ownLayout) readId(id, DEFAULT_BITS);
    return id;
  }
}
