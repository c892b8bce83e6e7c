const marked = new WeakSet<object>();

/**
 * Notes a service or a function as this package's own. An application's tests replace them with
 * stand-ins and spies, which can have every method and yet work in only one.
 */
export function markGenuine(value: object): void {
  marked.add(value);
}

export function isGenuine(value: object): boolean {
  return marked.has(value);
}
