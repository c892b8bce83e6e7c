const wrappers = new WeakSet<Function>();

export type Method = (...args: unknown[]) => unknown;

/**
 * Replaces a method of one of TypeORM's classes, for calls that have no hook. Every data source shares
 * the class, so it is done once, and a wrapper must leave entities with no ID column as they are.
 */
export function wrap<Self extends object>(
  instance: Self,
  name: string,
  wrapper: (self: Self, args: unknown[], original: Method) => unknown,
): void {
  const prototype: Record<string, Method | undefined> = Object.getPrototypeOf(instance);
  const original = prototype[name];
  if (!original || wrappers.has(original)) return;
  prototype[name] = function (this: Self, ...args) {
    return wrapper(this, args, original);
  };
  wrappers.add(prototype[name]);
}
