/**
 * The ID that the database holds for a public ID with this prefix. At run time it is a decimal
 * string. Any plain string may be assigned to it, but the ID of another prefix may not.
 *
 * @example
 * import type { InternalId } from 'nestjs-snowflake-id';
 *
 * const order: InternalId<'ord'> = snowflake.nextId();
 * const user: InternalId<'usr'> = order; // does not compile
 */
export type InternalId<Prefix extends string> = string & { readonly '~prefix'?: Prefix };
