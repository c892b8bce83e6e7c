import {
  GraphQLError,
  GraphQLScalarType,
  Kind,
  valueFromASTUntyped,
  type ValueNode,
} from 'graphql';
import type { AnyLayout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';
import { idReader, readLayoutOption, tryRead } from '../../layout/id-rule.js';
import { readOptions, unchecked } from '../../read-options.js';

/** What `createSnowflakeScalar` takes. */
export interface SnowflakeScalarOptions {
  /** The scalar's name, which must be unique in a schema. Default `'Snowflake'`. */
  name?: string;
  /** Default: any non-negative signed 64-bit value. */
  layout?: AnyLayout | LayoutName;
}

/**
 * Makes a scalar like `GraphQLSnowflake` for one layout, such as a 128-bit one. Call it once for
 * each name: a schema refuses two types of the same name.
 *
 * @throws SnowflakeConfigError if an option or the layout is unknown.
 * @example
 * const EventId = createSnowflakeScalar({ name: 'EventId', layout: 'boundary' });
 */
export function createSnowflakeScalar(
  options: SnowflakeScalarOptions = {},
): GraphQLScalarType<string, string> {
  const rules = { layout: readLayoutOption, ...unchecked('name') };
  const read = idReader(readOptions('createSnowflakeScalar()', options, rules).layout);
  const parse = (value: unknown, node?: ValueNode): string => {
    const id = tryRead(read, value);
    if (typeof id === 'string') return id;
    throw new GraphQLError(id.message, { nodes: node });
  };
  return new GraphQLScalarType({
    name: options.name ?? 'Snowflake',
    description: 'An ID, written as a string of decimal digits so that JSON does not round it.',
    serialize: read,
    parseValue: (value) => parse(value),
    // A numeric literal is still the text that the client wrote.
    parseLiteral: (node) =>
      parse(
        node.kind === Kind.INT || node.kind === Kind.FLOAT ? node.value : valueFromASTUntyped(node),
        node,
      ),
  });
}

/**
 * The `Snowflake` scalar: any non-negative signed 64-bit ID, as a decimal string in resolvers and
 * in responses. Unlike `ID`, it refuses a numeric variable that JSON may have rounded.
 *
 * @example
 * // Code first
 * order(@Args('id', { type: () => GraphQLSnowflake }) id: string) {}
 * // Schema first, with `scalar Snowflake`
 * GraphQLModule.forRoot({ driver, typePaths, resolvers: { Snowflake: GraphQLSnowflake } });
 */
export const GraphQLSnowflake = createSnowflakeScalar();
