import { Prop } from '@nestjs/mongoose';
import type { SchemaTypeOptions } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { markStoredName } from '../../nest/marked-names.js';
import { SnowflakeId } from '../../nest/new-ids/snowflake-id.decorator.js';
import { isRecord } from '../../problems.js';
import { show } from '../../show.js';
import { newIdDefault } from './new-ids.js';
import { idDefinition } from './schema-type.js';

/** The options of `@Prop()` that suit an ID, with `generator` and `array` added. */
export interface SnowflakePropOptions extends Pick<
  SchemaTypeOptions<unknown>,
  | 'ref'
  | 'refPath'
  | 'required'
  | 'default'
  | 'index'
  | 'unique'
  | 'sparse'
  | 'immutable'
  | 'select'
  | 'alias'
> {
  /** The name of the generator that fills `_id`. Default: the unnamed one. */
  generator?: string;
  /** Whether it holds a list of IDs. Default: whether the property is declared as an array. */
  array?: boolean;
}

/**
 * A property of a `@Schema()` class that holds an ID, or a list of them. It is stored as a 64-bit
 * integer, and is a string in code and in JSON. An `_id` without a `ref` gets a new ID. To give any
 * other property a new ID, add `@SnowflakeId()`. It needs `SnowflakeMongooseModule.register()`.
 *
 * @throws SnowflakeConfigError if the property is declared as a `number`, a `bigint` or a class.
 * @example
 * @Schema()
 * class Order {
 *   @SnowflakeProp()
 *   _id!: string;
 *
 *   @SnowflakeProp({ ref: 'Customer' })
 *   customer!: string;
 * }
 */
export function SnowflakeProp(options: SnowflakePropOptions = {}): PropertyDecorator {
  return (target, property) => {
    const label = `${target.constructor.name}.${String(property)}`;
    const declared: unknown = Reflect.getMetadata('design:type', target, property);
    const refuse = (fault: string): never => {
      throw new SnowflakeConfigError(`@SnowflakeProp(): ${label} ${fault}`);
    };
    if (!isRecord(options as unknown)) {
      refuse(`was given ${show(options)}. Give it nothing, or options such as { ref: 'Order' }.`);
    }
    if (declared === Number || declared === BigInt) {
      refuse(`is declared as ${declared === Number ? 'number' : 'bigint'}. Declare it as string.`);
    }
    if ('type' in options)
      refuse(
        'was given the option type, but is always stored as a 64-bit integer. Remove that option, or use @Prop().',
      );

    const { generator, array = declared === Array, ref, refPath, ...rest } = options;
    const reference = { ...(ref && { ref }), ...(refPath && { refPath }) };
    if (!array && isClass(declared)) {
      const { name } = declared;
      refuse(
        (ref || refPath) && name !== 'ObjectId'
          ? `is declared as ${name}, but is a string until you populate it, so its _id would be undefined. Declare it as string, or as string | ${name}.`
          : `is declared as ${name}. Declare it as string.`,
      );
    }
    const isFilled = property === '_id' && !ref && !refPath;
    if (isFilled) SnowflakeId({ generator })(target, property);
    else if (generator !== undefined) {
      refuse(
        `was given a generator, but only an _id without a ref gets a new ID. To fill this property, add @SnowflakeId({ generator }).`,
      );
    }
    markStoredName(target, property);
    Prop({
      ...rest,
      ...idDefinition(String(property), array, reference),
      // The module sets this default too. Setting it here gives a clear error if the module is missing.
      ...(isFilled && { default: newIdDefault('_id', { label, generator, as: 'string' }) }),
    })(target, property);
  };
}

/** A branded string may share its name with a function, which the compiler then gives as its type. */
function isClass(type: unknown): type is Function {
  return typeof type === 'function' && /^class\b/.test(String(type));
}
