import { GraphQLError, GraphQLScalarType, valueFromASTUntyped, type ValueNode } from 'graphql';
import { tryRead } from '../../layout/id-rule.js';
import type { InternalId } from '../../layout/internal-id.js';
import { keyRingOf, toPublicId, type PublicIdType } from '../../public-id/define-public-id.js';
import { readOptions, unchecked } from '../../read-options.js';

/** What `createPublicIdScalar` takes after the type. */
export interface PublicIdScalarOptions {
  /** The scalar's name, which must be unique in a schema. Default: `OrdId` for the prefix `ord`. */
  name?: string;
}

/**
 * Makes a scalar that is a public ID to clients and the internal ID to resolvers, so it needs no
 * pipe and no `@IsPublicId`. Call it once for each name: a schema refuses two types of the same name.
 *
 * @throws SnowflakeConfigError if `type` is not a type of public ID, or an option is unknown.
 * @example
 * const OrderIdScalar = createPublicIdScalar(OrderId, { name: 'OrderId' });
 *
 * order(@Args('id', { type: () => OrderIdScalar }) id: InternalId<'ord'>) {}
 */
export function createPublicIdScalar<Prefix extends string>(
  type: PublicIdType<Prefix>,
  options: PublicIdScalarOptions = {},
): GraphQLScalarType<InternalId<Prefix>, string> {
  const { prefix } = keyRingOf('createPublicIdScalar(type)', type);
  readOptions('createPublicIdScalar()', options, unchecked('name'));
  const parse = (value: unknown, node?: ValueNode): InternalId<Prefix> => {
    const id = tryRead((given) => type.decode(given as string), value);
    if (typeof id === 'string') return id;
    throw new GraphQLError(id.message, { nodes: node });
  };
  return new GraphQLScalarType({
    name: options.name ?? `${prefix.replace(/(?:^|_+)(.)/g, (_, c: string) => c.toUpperCase())}Id`,
    description: `An opaque ID that starts with "${prefix}_".`,
    serialize: (id) => toPublicId(type, id),
    parseValue: (value) => parse(value),
    parseLiteral: (node) => parse(valueFromASTUntyped(node), node),
  });
}
