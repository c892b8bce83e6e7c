// A response is plain JSON by the time that the guard of public IDs sees it, so of a class's marks, only
// the names of the properties are left to go by.
import 'reflect-metadata';

/** For the name of each property that a decorator marks as an ID, the prototypes that have the mark. */
const marks = new Map<string | symbol, Set<object>>();
const entities = new Set<object>();

/** Notes a property of a view. The view's other properties may be IDs that its author has overlooked. */
export function markName(prototype: object, name: string | symbol): void {
  marks.set(name, (marks.get(name) ?? new Set<object>()).add(prototype));
}

/** Notes a property of an entity or a schema, whose unmarked properties are taken to hold no IDs. */
export function markStoredName(prototype: object, name: string | symbol): void {
  markName(prototype, name);
  entities.add(prototype);
}

/** Whether a class marks `name` as an ID, and no entity may have a user's text under that name. */
export function isMarkedName(name: string): boolean {
  const marked = marks.get(name);
  if (!marked) return false;
  for (const entity of entities) {
    // TypeScript gives Object for a type such as `string | null`.
    const type: unknown = Reflect.getMetadata('design:type', entity, name);
    if (type !== String && type !== Object) continue;
    if (![...marked].some((each) => each === entity || each.isPrototypeOf(entity))) return false;
  }
  return true;
}

/** The names under which an ORM stores JSON with no schema. A user may have chosen the keys in it. */
export const freeFormNames = new Set<string>();
