import 'reflect-metadata';
import { Expose, Transform, type ExposeOptions, type TransformFnParams } from 'class-transformer';
import { ValidateBy, type ValidationArguments, type ValidationOptions } from 'class-validator';
import { SnowflakeConfigError } from '../../errors.js';
import { markName } from '../../nest/marked-names.js';
import { prefixOf } from '../../public-id/codec.js';
import {
  keyRingOf,
  notAString,
  overwrittenPublicIds,
  refusalOf,
  toPublicId,
  type PublicIdType,
} from '../../public-id/define-public-id.js';
import { readOptions, unchecked } from '../../read-options.js';
import { mapItems } from './ids-as-text.js';
import { VALIDATION_RULES } from './is-snowflake-id.decorator.js';

const DIRECTION = 'nestjs-snowflake-id:public-id';

/**
 * Replaces a value that cannot be decoded. Otherwise the validator would take a raw ID for a
 * decoded one.
 */
const REFUSED = 'not a public ID';

const NOT_DECODED =
  'The value is not a valid ID: it is a public ID that the server has not decoded. The server must call plainToInstance() before validate(), as ValidationPipe does.';

/**
 * The IDs that were decoded in each object, and the call of `plainToInstance` (the pass) that did it.
 * Without this, a second `ValidationPipe` would refuse them as raw IDs.
 */
const decodedIn = new WeakMap<object, Map<string, object>>();

/**
 * Checks that a property of a request's DTO is a public ID of `type`, and decodes it. A raw ID is
 * refused. The object that the DTO is made from gets the internal ID too, since that is what
 * `ValidationPipe` hands on without `transform: true`.
 *
 * `plainToInstance` does the decoding and refuses raw IDs, so it must run before `validate`, as it
 * does in `ValidationPipe`. Alone, `validate` expects the internal ID.
 *
 * @throws SnowflakeConfigError if an option is unknown, or the property is a `number` or a `bigint`,
 * or has `@ExposePublicId` too.
 * @example
 * class AddLine {
 *   @IsPublicId(OrderId) orderId!: InternalId<'ord'>;
 *   @IsArray() @IsPublicId(UserId, { each: true }) watchers!: InternalId<'usr'>[];
 * }
 */
export function IsPublicId(type: PublicIdType, options: ValidationOptions = {}): PropertyDecorator {
  const { prefix } = keyRingOf('@IsPublicId(type)', type);
  readOptions('@IsPublicId()', options, VALIDATION_RULES);
  const itemsOf = (value: unknown): unknown[] =>
    options.each && (Array.isArray(value) || value instanceof Set) ? [...value] : [value];
  const looksPublic = (item: unknown): boolean =>
    typeof item === 'string' && prefixOf(item) === prefix;
  const markOf = (key: string, id: string): string => `${key} ${prefix} ${id}`;
  const remember = (object: object, key: string, id: string, pass: object): void => {
    if (!decodedIn.has(object)) decodedIn.set(object, new Map());
    decodedIn.get(object)!.set(markOf(key, id), pass);
  };

  // class-transformer creates a new options object for each pass, so that object identifies the pass.
  const decode = ({ value, key, obj, options: pass }: TransformFnParams): unknown => {
    if (value === undefined || value === null) return value;
    const map = (change: (item: unknown) => unknown): unknown =>
      options.each ? mapItems(value, change) : change(value);
    // Only an earlier pass counts. With `@Expose({ name })`, one pass reads two keys, and a client
    // could send a public ID in one and test its guess at the raw ID in the other.
    const isDecoded = (item: unknown): boolean =>
      typeof item === 'string' && (decodedIn.get(obj)?.get(markOf(key, item)) ?? pass) !== pass;
    if (itemsOf(value).every(isDecoded)) return value;
    // Decode no item of a list that will be refused, because the validation error may show the list.
    if (!itemsOf(value).every(type.isValid)) {
      return map((item) => (type.isValid(item) ? item : REFUSED));
    }
    const decoded = map((item) => type.decode(item as string));
    if (Object.hasOwn(obj, key) && Reflect.set(obj, key, decoded)) {
      overwrittenPublicIds.set(obj, [overwrittenPublicIds.get(obj), itemsOf(value)]);
      for (const id of itemsOf(decoded)) remember(obj, key, id as string, pass);
    }
    return decoded;
  };

  const validator = {
    validate(item: unknown, { object, property }: ValidationArguments): boolean {
      if (typeof item !== 'string' || !/^\d+$/.test(item)) return false;
      remember(object, property, item, validator);
      return true;
    },
    defaultMessage({ value }: ValidationArguments): string {
      const items = itemsOf(value);
      // If `decode` has run, it has either decoded every item or marked one as refused.
      const undecoded = items.includes(REFUSED) ? -1 : items.findIndex(looksPublic);
      const index = Math.max(0, undecoded, items.indexOf(REFUSED));
      const label = items[0] === value ? '$property' : `$property.${index}`;
      return `${label}: ${undecoded < 0 ? refusalOf(prefix) : NOT_DECODED}`;
    },
  };

  return (target, property) => {
    const fault = notAString(type, Reflect.getMetadata('design:type', target, property));
    if (fault)
      throw new SnowflakeConfigError(`@IsPublicId(): ${nameOf(target, property)} ${fault}`);
    markDirection('in', target, property);
    Transform(decode, { toClassOnly: true })(target, property);
    ValidateBy({ name: 'isPublicId', validator }, options)(target, property);
  };
}

/**
 * Makes `ClassSerializerInterceptor` write a property, or each item of a list, as a public ID of
 * `type`. It stands for `@Expose(options)` too. A plain object has no decorators and is sent as it
 * is, so name the class in `@SerializeOptions({ type })`. A value that is no ID fails the response.
 *
 * @throws SnowflakeConfigError if an option is unknown, or the property has `@IsPublicId` too.
 * @example
 * class OrderView {
 *   @ExposePublicId(OrderId) id!: InternalId<'ord'>;
 * }
 *
 * @Get(':id')
 * @SerializeOptions({ type: OrderView, excludeExtraneousValues: true })
 * find() {}
 */
export function ExposePublicId(
  type: PublicIdType,
  options: Pick<ExposeOptions, 'name' | 'groups' | 'since' | 'until'> = {},
): PropertyDecorator {
  keyRingOf('@ExposePublicId(type)', type);
  readOptions('@ExposePublicId()', options, unchecked('name', 'groups', 'since', 'until'));
  const encode = ({ value }: TransformFnParams): unknown =>
    mapItems(value, (id) => (id === undefined || id === null ? id : toPublicId(type, id)));
  return (target, property) => {
    markDirection('out', target, property);
    markName(target, property);
    markName(target, options.name ?? property);
    Transform(encode, { toPlainOnly: true })(target, property);
    Expose(options)(target, property);
  };
}

/**
 * Refuses both decorators on one property. The serializer first reads a row as input, and would
 * refuse its raw ID.
 */
function markDirection(direction: 'in' | 'out', target: object, property: string | symbol): void {
  if ((Reflect.getMetadata(DIRECTION, target, property) ?? direction) !== direction) {
    throw new SnowflakeConfigError(
      `${nameOf(target, property)} has both @IsPublicId() and @ExposePublicId(), but a serializer would read its raw ID as input and refuse it. Use one class for requests and another for responses.`,
    );
  }
  Reflect.defineMetadata(DIRECTION, direction, target, property);
}

function nameOf(target: object, property: string | symbol): string {
  return `${target.constructor.name}.${String(property)}`;
}
