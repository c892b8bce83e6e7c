import {
  createParamDecorator,
  Inject,
  Injectable,
  Optional,
  type PipeTransform,
  type Type,
} from '@nestjs/common';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';
import { readOptions } from '../../read-options.js';
import { show } from '../../show.js';
import { DEFAULT_NAME, missingGenerator, readName } from '../generator-name.js';
import { readIdType, typeMismatch, type IdType } from '../id-type.js';
import { markStoredName } from '../marked-names.js';
import { getSnowflakeToken, type SnowflakeService } from '../snowflake.service.js';
import { IdIssuer, refusePerId } from './id-issuer.js';
import { markIdProperty } from './id-properties.js';

/** What `@SnowflakeId()` takes. */
export interface SnowflakeIdOptions {
  /** The name of the generator to use. Default: the one without a name. */
  generator?: string;
  /** The type of the ID, which must be the declared type. Default `'string'`. */
  as?: IdType;
}

// A parameter decorator cannot inject a service, so the ID comes from a pipe, which can. The value
// starts as '' because a global ValidationPipe runs first, and fails on `undefined`.
const Placeholder = createParamDecorator(() => '');

/**
 * Makes a new ID. On a handler's parameter, each call gets one; if none can be issued, the caller
 * gets a 503. On a property, `SnowflakeService.assignIds` or the TypeORM integration fills it.
 * To read an ID from a request, use `ParseSnowflakePipe`.
 *
 * @throws SnowflakeConfigError when the class is defined, if the decorator is misplaced or the
 * declared type cannot hold the ID; at start-up, if a parameter's generator is not registered, or
 * its layout has a `perId` field.
 * @example
 * @Post()
 * create(@SnowflakeId() id: string, @Body() dto: CreateOrderDto) {}
 *
 * class Order {
 *   @SnowflakeId() id!: string;
 * }
 */
export function SnowflakeId(
  options: SnowflakeIdOptions = {},
): PropertyDecorator & ParameterDecorator {
  refuseOtherForms(options);
  const rules = { generator: readName, as: readIdType };
  const { generator: name, as } = readOptions('@SnowflakeId()', options, rules);
  return (target: object, key: string | symbol | undefined, index?: unknown): void => {
    refuseMisplaced(target, key, index);
    const member = `${target.constructor.name}.${String(key)}`;
    if (typeof index === 'number') {
      const place = `Parameter ${index + 1} of ${member}()`;
      checkType(place, Reflect.getMetadata('design:paramtypes', target, key!)?.[index], as);
      Placeholder(newIdPipe(`@SnowflakeId() in ${member}()`, name, as))(target, key, index);
    } else {
      checkType(member, Reflect.getMetadata('design:type', target, key!), as);
      markStoredName(target, key!);
      markIdProperty(target.constructor, {
        property: key!,
        generator: name === DEFAULT_NAME ? undefined : name,
        as,
      });
    }
  };
}

/**
 * A pipe that returns a new ID. Each application gets its own instance, with the generator that the
 * handler's module sees.
 */
function newIdPipe(user: string, name: string, as: IdType): Type<PipeTransform> {
  @Injectable()
  class NewIdPipe implements PipeTransform {
    private readonly issuer: IdIssuer;

    constructor(@Optional() @Inject(getSnowflakeToken(name)) snowflake?: SnowflakeService) {
      if (!snowflake) throw missingGenerator(user, name);
      refusePerId(snowflake, user, 'Inject SnowflakeService instead, and call');
      this.issuer = new IdIssuer(snowflake, name);
    }

    transform(): unknown {
      return this.issuer.forRequest(user, as);
    }
  }
  return NewIdPipe;
}

function refuseOtherForms(options: unknown): void {
  if (typeof options === 'string') {
    const text = show(options);
    throw new SnowflakeConfigError(
      `@SnowflakeId() always makes a new ID, and takes { generator, as }, not ${text}. To read an ID from the request, write @Param(${text}, ParseSnowflakePipe). To choose a generator, write @SnowflakeId({ generator: ${text} }).`,
    );
  }
  if (isRecord(options) && 'name' in options) {
    throw new SnowflakeConfigError(
      `@SnowflakeId() has no option "name". To choose a generator, write @SnowflakeId({ generator: ${show(options.name)} }).`,
    );
  }
}

function refuseMisplaced(target: object, key: string | symbol | undefined, index: unknown): void {
  let place: string;
  if (typeof target === 'function') {
    if (key !== undefined) place = `the static member ${target.name}.${String(key)}`;
    else if (index === undefined) place = `the class ${target.name}`;
    else place = `a constructor parameter of ${target.name}`;
  } else if (isRecord(index)) {
    const kind = typeof index.value === 'function' ? 'method' : 'accessor';
    place = `the ${kind} ${target.constructor.name}.${String(key)}`;
  } else {
    return;
  }
  throw new SnowflakeConfigError(
    `@SnowflakeId() is on ${place}, but belongs on a handler's parameter or on an instance property. Anywhere else, inject SnowflakeService and call nextId().`,
  );
}

function checkType(place: string, declared: unknown, as: IdType): void {
  const mismatch = typeMismatch(declared, as);
  if (mismatch) throw new SnowflakeConfigError(`@SnowflakeId(): ${place} ${mismatch}`);
}
