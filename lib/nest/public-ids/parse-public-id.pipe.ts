import { SnowflakeConfigError } from '../../errors.js';
import type { InternalId } from '../../layout/internal-id.js';
import { keyRingOf, notAString, type PublicIdType } from '../../public-id/define-public-id.js';
import { IdPipe, type IdPipeOptions } from '../pipes/id.pipe.js';

/** What `ParsePublicIdPipe` takes after the type. */
export type ParsePublicIdPipeOptions = IdPipeOptions;

/**
 * Checks a public ID, and hands on the internal one. Anything else, a raw ID too, is a 400.
 *
 * @throws SnowflakeConfigError if an option is wrong, or the parameter is a `number` or a `bigint`.
 * @example
 * @Get(':id')
 * find(@Param('id', new ParsePublicIdPipe(OrderId)) id: InternalId<'ord'>) {}
 *
 * @Get()
 * list(@Query('ids', new ParsePublicIdPipe(OrderId, { each: true })) ids: InternalId<'ord'>[]) {}
 */
export class ParsePublicIdPipe<Prefix extends string = string> extends IdPipe<InternalId<Prefix>> {
  private readonly type: PublicIdType<Prefix>;

  constructor(type: PublicIdType<Prefix>, options: ParsePublicIdPipeOptions = {}) {
    super(options);
    keyRingOf('new ParsePublicIdPipe(type)', type);
    this.type = type;
  }

  protected read(value: unknown): InternalId<Prefix> {
    return this.type.decode(value as string);
  }

  protected checkDeclaration(label: string, declared: unknown): void {
    const fault = notAString(this.type, declared);
    if (!fault) return;
    throw new SnowflakeConfigError(`ParsePublicIdPipe: the parameter "${label}" ${fault}`);
  }
}
