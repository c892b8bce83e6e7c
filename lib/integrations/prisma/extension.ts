import type { Args } from './arguments.js';

/** What Prisma hands to a query extension. */
export interface Call {
  readonly model: string;
  readonly operation: string;
  readonly args: Args;
  query(args: object): Promise<unknown>;
}

export type Hook = (call: Call) => Promise<unknown>;

interface Extension {
  readonly name?: string;
  readonly client?: object;
  readonly query?: { readonly $allOperations?: Hook; readonly $allModels?: object };
}

type Extends = (this: object, extension: Extension) => object;

/**
 * Adds `hook` to a client. Prisma runs a later query extension between `hook` and the database, where
 * it would get bigints, and where the IDs that it adds would go unchecked. So `hook` is added again
 * after each such extension. Running it twice does no harm.
 */
export function extend(client: { $extends: unknown }, hook: Hook): object {
  const add = (to: object, extension: Extension): object =>
    (client.$extends as Extends).call(to, extension);

  function $extends(this: object, extension: Extension): object {
    const { query } = extension;
    if (!query) return add(this, extension);
    // Within one extension, `$allOperations` runs last. Two extensions would change its `$parent`.
    if (!query.$allOperations) {
      return add(this, { ...extension, query: { ...query, $allOperations: hook } });
    }
    return add(add(this, { query }), { ...extension, query: { $allOperations: hook } });
  }

  return add(client, {
    name: 'nestjs-snowflake-id',
    client: { $extends },
    query: { $allOperations: hook },
  });
}
