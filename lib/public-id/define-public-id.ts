import { InvalidSnowflakeError, SnowflakeConfigError } from '../errors.js';
import { tryRead } from '../layout/id-rule.js';
import { readId, type SnowflakeInput } from '../layout/id.js';
import type { InternalId } from '../layout/internal-id.js';
import type { SnowflakeSchema } from '../layout/snowflake-schema.js';
import { standardSchema, type StandardSchema } from '../layout/standard-schema.js';
import { isRecord, Problems } from '../problems.js';
import { show } from '../show.js';
import { BASE62_PATTERN } from './base62.js';
import { isPrefix, prefixOf } from './codec.js';
import { KeyRing } from './key-ring.js';
import { readKeys, type PublicIdKeys } from './keys.js';

/** What `definePublicId` takes. */
export interface PublicIdDefinition<Prefix extends string = string> {
  /** 1 to 32 of `a-z`, `0-9` and inner `_`, starting with a letter. Renaming it breaks every link. */
  prefix: Prefix;
  /** For use outside Nest. In an application, `PublicIdModule` supplies them. */
  keys?: PublicIdKeys;
}

/**
 * One type of public ID. It is also a Standard Schema that decodes. Its functions need no `this`,
 * and throw `SnowflakeConfigError` while it has no keys.
 */
export interface PublicIdType<Prefix extends string = string> extends StandardSchema<
  string,
  InternalId<Prefix>
> {
  readonly prefix: Prefix;
  /** The public form of an ID. @throws InvalidSnowflakeError if `id` is not an internal ID. */
  encode(this: void, id: InternalId<Prefix> | Exclude<SnowflakeInput, string>): string;
  /** The ID behind a public ID. @throws InvalidSnowflakeError, which reads the same for every cause. */
  decode(this: void, publicId: string): InternalId<Prefix>;
  /** Whether `decode` accepts `value`. */
  isValid(this: void, value: unknown): boolean;
  /** A Standard Schema that encodes, for `@SerializeOptions({ schema })`. */
  readonly output: SnowflakeSchema;
  /** An OpenAPI schema, for `@ApiProperty` and `@ApiParam`. No key goes into its example. */
  readonly openApi: { readonly type: 'string'; readonly pattern: string; readonly example: string };
}

/** A registered symbol, so that every copy of this package finds the key ring of a type. */
const KEY_RING = Symbol.for('nestjs-snowflake-id.key-ring');

/**
 * Defines a type of public ID: an encrypted form of an ID, which shows only its prefix. It is no
 * authorization.
 *
 * @throws SnowflakeConfigError if the prefix or the keys are wrong.
 * @example
 * const OrderId = definePublicId({ prefix: 'ord', keys: '0123456789abcdef0123456789abcdef' });
 * OrderId.encode('2136467043036172288'); // 'ord_1xR8O7TejXLMnvxebAOhEL'
 * OrderId.decode('ord_1xR8O7TejXLMnvxebAOhEL'); // '2136467043036172288'
 */
export function definePublicId<const Prefix extends string>(
  definition: PublicIdDefinition<Prefix>,
): PublicIdType<Prefix> {
  const ring = readDefinition(definition);
  const { prefix } = definition;
  const encode = (id: unknown): string => ring.codec.encode(readInternalId(prefix, id));
  const decode = (publicId: unknown): string => {
    const id = ring.codec.decode(publicId);
    if (id === undefined) throw new InvalidSnowflakeError(refusalOf(prefix));
    return String(id);
  };
  const openApi = Object.freeze({
    type: 'string',
    pattern: `^${prefix}_${BASE62_PATTERN}$`,
    example: `${prefix}_1xR8O7TejXLMnvxebAOhEL`,
  });
  const type: PublicIdType<Prefix> = {
    prefix,
    encode,
    decode,
    isValid: (value: unknown) => ring.codec.decode(value) !== undefined,
    ...standardSchema<string>(decode, () => openApi),
    output: standardSchema<SnowflakeInput>(
      (id) => toPublicId(type, id),
      () => openApi,
    ),
    openApi,
  };
  return Object.freeze(Object.defineProperty(type, KEY_RING, { value: ring }));
}

/** @internal @throws SnowflakeConfigError unless `type`, which `caller` got, is a type of public ID. */
export function keyRingOf(caller: string, type: unknown): KeyRing {
  const ring = (type as { [KEY_RING]?: KeyRing } | undefined)?.[KEY_RING];
  if (ring) return ring;
  throw new SnowflakeConfigError(
    type === undefined
      ? `${caller} needs a result of definePublicId(), but got undefined. If two files import each other, move the definition to a file of its own.`
      : `${caller} needs a result of definePublicId(), but got a value of type ${typeof type}.`,
  );
}

/**
 * Like `encode`, but it leaves a public ID as it is, because a response may pass through two
 * serializers.
 *
 * @internal
 */
export function toPublicId(type: PublicIdType, id: unknown): string {
  return type.isValid(id) ? (id as string) : type.encode(id as string);
}

/**
 * The public IDs that were decoded in place in an object of a request. The guard reads them here.
 *
 * @internal
 */
export const overwrittenPublicIds = new WeakMap<object, unknown[]>();

/**
 * The message for every wrong public ID. It names neither the value nor the cause, so a sender
 * learns nothing from it.
 *
 * @internal
 */
export function refusalOf(prefix: string): string {
  return `The value is not a valid ID: it must be a public ID that starts with "${prefix}_", exactly as it was given out.`;
}

/**
 * Why a parameter or property of the type `declared` cannot hold a decoded ID, or `undefined` if it
 * can.
 *
 * @internal
 */
export function notAString({ prefix }: PublicIdType, declared: unknown): string | undefined {
  if (declared !== Number && declared !== BigInt) return undefined;
  return `is declared as ${declared === Number ? 'number' : 'bigint'}, but gets a string. Declare it as InternalId<'${prefix}'>.`;
}

function readDefinition(definition: unknown): KeyRing {
  if (!isRecord(definition)) {
    throw new SnowflakeConfigError("definePublicId takes options such as { prefix: 'ord' }.");
  }
  const { prefix } = definition;
  const problems = new Problems();
  problems.unknownKeys('definePublicId option', definition, ['prefix', 'keys']);
  if (!isPrefix(prefix)) {
    const mayBeSecret = typeof prefix === 'string' && prefix.length >= 32;
    problems.add(
      `The prefix is ${mayBeSecret ? `${prefix.length} characters long` : show(prefix)}, but must be 1 to 32 of a-z, 0-9 and inner "_", starting with a letter, such as "ord".`,
    );
  }
  // `keys: undefined`, from a variable that is not set, must fail here and not at the first ID.
  const keys =
    'keys' in definition &&
    problems.attempt(() => readKeys('the keys of definePublicId', definition.keys));
  problems.throwIfAny();
  const ring = new KeyRing(prefix as string);
  if (keys) ring.hold(keys);
  return ring;
}

/**
 * The error does not show the value, which may be nearly a raw ID. GraphQL would send it to the
 * client.
 */
function readInternalId(prefix: string, value: unknown): bigint {
  const id = tryRead(readId, value);
  if (typeof id === 'bigint') return id;
  const isPublic = typeof value === 'string' && prefixOf(value) !== undefined;
  const cause = isPublic ? 'it is a public ID already.' : id.message.replace(/^.* valid ID: /s, '');
  throw new InvalidSnowflakeError(
    `The value to encode as "${prefix}_" is not a valid ID: ${cause}`,
  );
}
