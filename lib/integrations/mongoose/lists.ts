// Mongoose runs a list's getter for `list[i]`, but many of its methods read the stored integers
// directly. So a document hands out a view of the list, with its own version of those methods.
import { Document, mongo } from 'mongoose';
import { isRecord } from '../../problems.js';
import { guardFilter, refuseRemoval } from './old-references.js';
import { serializingForServer } from './serialize.js';
import { asInteger, asText, refuseUndefined } from './stored-ids.js';

type Method = (...args: unknown[]) => unknown;
type List = unknown[] & Record<string, Method>;
/** Each is called with Mongoose's own list, and with the caller's arguments. */
type Methods = Record<string, (list: List, ...args: unknown[]) => unknown>;

const views = new WeakMap<object, unknown>();

export const isView = (value: object): boolean => views.has(value);

function viewWith(methods: Methods): (list: unknown) => unknown {
  const handler: ProxyHandler<List> = {
    get(list, name, view) {
      // Mongoose would copy a list of its own from the stored integers, as into a Mixed value of an
      // update. But the pull() of Mongoose 8.7 gets the view from the document, and must know it.
      if (name === 'isMongooseArray' && methods.addToSet && !running) return false;
      const value: unknown = Reflect.get(list, name);
      if (typeof value !== 'function' || value === Reflect.get(Array.prototype, name)) return value;
      if (name === 'constructor' || typeof name === 'symbol') return value;
      // Mongoose's methods never see the view, since they would record its strings as the change.
      return (...args: unknown[]) => {
        const method = Object.hasOwn(methods, name) && methods[name];
        const result: unknown = method ? method(list, ...args) : value.apply(list, args);
        return result === list ? view : result;
      };
    },
    set: (list, name, value) => Reflect.set(list, name, value),
  };
  return (list) => {
    // toObject({ getters: true }) passes a plain copy.
    if (!Array.isArray(list) || !(list as List).addToSet) return list;
    if (!views.has(list)) {
      const view = new Proxy(list as List, handler);
      views.set(list, view).set(view, view);
    }
    return views.get(list);
  };
}

function each(names: string[], method: (name: string) => Methods[string]): Methods {
  return Object.fromEntries(names.map((name) => [name, method(name)]));
}

const allAsText = (ids: unknown): unknown[] => (ids as unknown[]).map(asText);

/** Mongoose compares with `==`, by which a rounded number equals each of its neighbours. */
function exact(id: unknown, path: string): unknown {
  return typeof id === 'number' ? String(asInteger(id, path)) : id;
}

/** The method of a list of IDs that Mongoose is running, if it is one that needs help. */
let running: string | undefined;

function run(list: List, name: string, args: unknown[]): unknown {
  running = name;
  try {
    return list[name](...args);
  } finally {
    running = undefined;
  }
}

/** Up to 9.0, `addToSet()` does arithmetic on each new item. That throws for a bigint, but not for a Long. */
export function asItem(id: bigint): unknown {
  return running === 'addToSet' ? mongo.Long.fromBigInt(id) : id;
}

/** The getter of a list of IDs. */
export const viewOfIds = viewWith({
  ...each(['filter', 'flat', 'flatMap', 'map'], (name) => (list, ...args) => {
    return (guardFilter(Array.from(list)) as List)[name](...args);
  }),
  slice: (list, ...range) => guardFilter(Array.from(list).slice(...(range as number[]))),
  ...each(['shift', '$shift'], (name) => (list) => asText(list[name]())),
  ...each(['splice', 'toObject'], (name) => (list, ...args) => {
    const ids = list[name](...args);
    return ids && guardFilter(allAsText(ids));
  }),
  addToSet: (list, ...ids) => allAsText(run(list, 'addToSet', ids)),
  ...each(['pull', 'remove'], (name) => (list, ...ids) => {
    ids.forEach(refuseRemoval);
    return run(list, name, ids);
  }),
  indexOf: (list, id, from) => list.indexOf(exact(id, 'indexOf()'), from as number),
  includes: (list, id, from) => list.includes(exact(id, 'includes()'), from as number),
  sort(list, compare) {
    const byText = (a: unknown, b: unknown) => (compare as Method)(asText(a), asText(b)) as number;
    list.sort(compare === undefined ? undefined : byText);
    // Mongoose returns its inner array of integers.
    return list;
  },
});

/** To pull a subdocument that has no `_id`, Mongoose sends its `toObject()` as the condition. */
const pulling = each(['pull', 'remove'], (name) => (list, ...args) => {
  return serializingForServer(() => list[name](...args));
});

/** The getter of a list of subdocuments that hold IDs, but whose own key is not one. */
export const viewOfSubdocuments = viewWith(pulling);

/** The getter of a list of subdocuments whose key is an ID. */
export const viewOfKeyedSubdocuments = viewWith({
  ...each(['pull', 'remove'], (name) => (list, ...items) => {
    for (const item of items) refuseRemoval(refuseUndefined(item, '_id'));
    return pulling[name](list, ...items);
  }),
  id: (list, id) => {
    const key = textOfKey(exact(id, '_id'));
    return (key !== undefined && list.find((item) => textOfKey(item) === key)) || null;
  },
});

/** The text of a key, or of a document's key, which may itself be a populated document. */
function textOfKey(value: unknown): string | undefined {
  if (value instanceof Document || (isRecord(value) && Object.hasOwn(value, '_id'))) {
    return textOfKey(value._id);
  }
  return (value as string | bigint | null | undefined)?.toString();
}
