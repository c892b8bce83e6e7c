// How this adapter puts its own code around a method of one model, without touching other models.
export type Method = (...args: unknown[]) => unknown;
export type Wrapper<This> = (original: Method, args: unknown[], self: This) => unknown;

export function wrap<This>(owner: object, name: string, wrapper: Wrapper<This>): void {
  // Not each version of Mongoose has each method.
  if (!(name in owner)) return;
  const original = originalOf(owner, name);
  Reflect.set(owner, name, function (this: This, ...args: unknown[]) {
    return wrapper(original(), args, this);
  });
}

/** Returns a function that finds the method without the wrappers that `owner` gets from now on. */
export function originalOf(owner: object, name: string): () => Method {
  const own: Method | undefined = Object.getOwnPropertyDescriptor(owner, name)?.value;
  // An inherited method is looked up for each call, so that a later spy or patch on it still runs.
  return () => own ?? Object.getPrototypeOf(owner)[name];
}
