import { freeFormNames, isMarkedName } from '../marked-names.js';
import {
  exceptionsUnder,
  isBinaryOrStream,
  showPath,
  type Exceptions,
  type Path,
} from './find-raw-id.js';
import { numbersIn, type KnownIds } from './known-ids.js';
import { isNamedLikeId, MIN_DIGITS } from './raw-id-rule.js';

const LONG_NUMBER = new RegExp(`\\d{${MIN_DIGITS}}`);
const HIDDEN = '[hidden]';

/** What a check returns for a body that must not be sent. */
export const REFUSED = Symbol('refused');

/** Whether a body is a result, an error, or GraphQL's `{ data, errors }`. */
export type BodyKind = 'result' | 'error' | 'graphql';

/** What a check needs from the guard. A place is a phrase such as `at "lines.id"`. */
export interface CheckRules {
  isRawId(digits: string): boolean;
  isJustIssued(digits: string): boolean;
  /** `isProperty` says whether a decorator could have encoded the ID. */
  onRefused(place: string, isProperty: boolean): void;
  onReplaced(place: string): void;
}

/** A property of a parsed body, which may be overwritten. */
interface Slot {
  readonly holder: object;
  readonly key: string | number;
  readonly path: Path | undefined;
  readonly except: Exceptions;
  readonly kind: BodyKind | 'free-form';
}

/**
 * Checks what is sent in answer to one request.
 *
 * - A raw ID in a property that is named like one refuses a result. It is hidden in an error, and
 *   in stored JSON whose keys a user may have chosen.
 * - A new ID refuses a response if it is the whole body, or stands in `Location`.
 * - Anywhere else, a known ID is replaced by its public form. It may stand in a user's text, which
 *   must not fail a response.
 * - A raw ID under a name that a class has marked is hidden. Other objects may use that name too, so it
 *   must not fail a response either.
 *
 * It works on the JSON of a body, so it sees what the client would, and changes no object that the
 * application may keep.
 */
export class ResponseCheck {
  readonly except: (readonly string[])[];

  constructor(
    private readonly known: KnownIds,
    private readonly rules: CheckRules,
    except: Exceptions,
  ) {
    this.except = [...except];
  }

  /** `body` itself if it has no raw ID, or else a copy without them, or `REFUSED`. */
  value(body: unknown, kind: BodyKind): unknown {
    if (typeof body === 'object' && body !== null && isBinaryOrStream(body)) return body;
    const json = toJson(body);
    return (json && this.mend(json, kind)) ?? body;
  }

  /** Like `value`, for a body that is JSON already. */
  json(json: string, kind: BodyKind): string | typeof REFUSED {
    const mended = this.mend(json, kind);
    if (mended === undefined) return json;
    return mended === REFUSED ? REFUSED : JSON.stringify(mended);
  }

  text(text: string, place: string): string {
    const encoded = this.known.encodeIn(text);
    if (encoded !== text) this.rules.onReplaced(place);
    return encoded;
  }

  /** Whether `url` has a new ID whose type is not known, so that it has no public form to write. */
  refusesLocation(url: string): boolean {
    const isRefused = numbersIn(this.known.encodeIn(url)).some((it) => this.rules.isJustIssued(it));
    if (isRefused) this.rules.onRefused('in the header Location', false);
    return isRefused;
  }

  /** Gives `undefined` if nothing has to change. */
  private mend(json: string, kind: BodyKind): unknown {
    this.known.learnFrom(json);
    if (!LONG_NUMBER.test(json)) return undefined;
    const root = { body: parse(json) };
    let replaced: Slot | undefined;
    // The loop reads what it appends. Recursion would overflow at a depth that JSON can write.
    const slots: Slot[] = [
      { holder: root, key: 'body', path: undefined, except: this.except, kind },
    ];
    for (const slot of slots) {
      const value: unknown = Reflect.get(slot.holder, slot.key);
      const mended = this.mendOne(value, slot);
      if (mended === REFUSED) {
        this.rules.onRefused(showPath(slot.path), slot.path !== undefined);
        return REFUSED;
      }
      if (mended !== value) {
        Reflect.set(slot.holder, slot.key, mended);
        replaced ??= slot;
      }
      if (typeof mended === 'object' && mended !== null) addSlots(slots, mended, slot);
    }
    if (!replaced) return undefined;
    this.rules.onReplaced(showPath(replaced.path));
    return root.body;
  }

  /** Mends a string, a number, or the keys of an object. */
  private mendOne(value: unknown, slot: Slot): unknown {
    if (typeof value === 'string') {
      const mended = this.mendText(value, slot);
      return mended === value && this.isMarkedId(value, slot) ? HIDDEN : mended;
    }
    if (typeof value === 'number' && Number.isInteger(value)) {
      const mended = this.mendText(String(value), slot);
      return mended === String(value) ? value : mended;
    }
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    const keys = Object.keys(value);
    const mended = keys.map((key) => this.mendText(key, slot));
    if (mended.includes(REFUSED)) return REFUSED;
    if (mended.every((key, i) => key === keys[i])) return value;
    return Object.fromEntries(Object.values(value).map((item, i) => [mended[i], item]));
  }

  private isMarkedId(text: string, { path }: Slot): boolean {
    return !!path && LONG_NUMBER.test(text) && isMarkedName(path.key) && this.rules.isRawId(text);
  }

  private mendText(text: string, { path, kind }: Slot): string | typeof REFUSED {
    if (!LONG_NUMBER.test(text)) return text;
    const isNamedId = path !== undefined && isNamedLikeId(path.key) && this.rules.isRawId(text);
    if (isNamedId && kind !== 'error' && kind !== 'free-form') return REFUSED;
    const encoded = this.known.encodeIn(text);
    if (encoded !== text) return encoded;
    if (path === undefined && kind === 'result' && this.rules.isJustIssued(text)) return REFUSED;
    return isNamedId ? HIDDEN : text;
  }
}

function addSlots(slots: Slot[], holder: object, { path, except, kind }: Slot): void {
  if (Array.isArray(holder)) {
    for (const key of holder.keys()) slots.push({ holder, key, path, except, kind });
    return;
  }
  for (const key of Object.keys(holder)) {
    const rest = exceptionsUnder(key, except);
    const inner = kindUnder(key, kind);
    if (rest) slots.push({ holder, key, path: { key, parent: path }, except: rest, kind: inner });
  }
}

function kindUnder(key: string, kind: Slot['kind']): Slot['kind'] {
  if (kind === 'graphql') return key === 'errors' ? 'error' : 'result';
  return freeFormNames.has(key) ? 'free-form' : kind;
}

/** Gives `undefined` for what JSON cannot hold, such as a cycle. The platform reports that. */
function toJson(body: unknown): string | undefined {
  // A replacer is slow and takes more stack, so it is the second try. Fastify's schemas write bigints.
  for (const replacer of [undefined, bigintAsText]) {
    try {
      return JSON.stringify(body, replacer);
    } catch {}
  }
  return undefined;
}

function bigintAsText(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value;
}

/** An application may call any text JSON. */
function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}
