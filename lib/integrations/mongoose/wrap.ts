// How this adapter puts its own code around a method of one model, without touching other models.
export type Method = (...args: unknown[]) => unknown;
export type Wrapper<This> = (original: Method, args: unknown[], self: This) => unknown;

export function wrap<This>(owner: object, name: string, wrapper: Wrapper<This>): void {
  // Not each version of Mongoose has each method.
  if (!(name in owner)) return;
  const own: Method | undefined = Object.getOwnPropertyDescriptor(owner, name)?.value;
  Reflect.set(owner, name, function (this: This, ...args: unknown[]) {
    // An inherited method is looked up for each call, so that a later spy or patch on it still runs.
    return wrapper(own ?? Object.getPrototypeOf(owner)[name], args, this);
  });
}
