import { BASE62_PATTERN } from '../../public-id/base62.js';
import type { KeyRing } from '../../public-id/key-ring.js';
import { overwrittenPublicIds } from '../../public-id/define-public-id.js';
import { isBinaryOrStream } from './find-raw-id.js';
import { MIN_DIGITS } from './raw-id-rule.js';

/** It also matches an escape such as `%20`, so that its digits do not join the number after it. */
const NUMBERS = new RegExp(`%[0-9a-f]{2}|\\d{${MIN_DIGITS},}`, 'gi');
const AFTER_PREFIX = new RegExp(`_${BASE62_PATTERN}(?![0-9A-Za-z])`, 'g');

/**
 * The raw IDs that are certainly ours, because their public form is in the request or the response.
 * Nothing is decoded until a response has a long number, and most have none.
 */
export class KnownIds {
  private readonly requestTexts: readonly string[];
  private readonly unread: string[] = [];
  private readonly publicIds = new Map<string, string>();
  private sentByClient: Set<string> | undefined;

  /** `request` gives the parts of the request. Pipes have not yet decoded anything in them. */
  constructor(
    private readonly rings: ReadonlySet<KeyRing>,
    private readonly request: () => unknown,
  ) {
    this.requestTexts = textsIn(request());
  }

  /** Takes note of the public IDs in a text of the response. */
  learnFrom(text: string): void {
    this.unread.push(text);
  }

  /** `text`, with each known ID in its public form. */
  encodeIn(text: string): string {
    return text.replace(
      NUMBERS,
      (found) => (found[0] !== '%' && this.publicFormOf(found)) || found,
    );
  }

  private publicFormOf(digits: string): string | undefined {
    if (!this.sentByClient) {
      this.sentByClient = new Set(this.requestTexts.flatMap(numbersIn));
      // The request is read again, because a form with a file is parsed after the first reading.
      for (const text of new Set([...this.requestTexts, ...textsIn(this.request())])) {
        this.decodeIn(text);
      }
    }
    for (const text of this.unread.splice(0)) this.decodeIn(text);
    // A client could otherwise send many guesses at a raw ID, and see which one comes back changed.
    return this.sentByClient.has(digits) ? undefined : this.publicIds.get(digits);
  }

  private decodeIn(text: string): void {
    for (const { 0: ending, index } of text.matchAll(AFTER_PREFIX)) {
      for (const ring of this.rings) {
        if (!text.endsWith(ring.prefix, index)) continue;
        const id = ring.codec.decode(ring.prefix + ending);
        if (id !== undefined) this.publicIds.set(String(id), ring.prefix + ending);
      }
    }
  }
}

/** The runs of digits in `text` that are long enough to be an ID. */
export function numbersIn(text: string): string[] {
  return text.match(NUMBERS)?.filter((found) => found[0] !== '%') ?? [];
}

/** The strings and keys in `root` that are long enough to hold an ID. */
function textsIn(root: unknown): string[] {
  const texts: string[] = [];
  const objects = new Set<object>();
  const add = (value: unknown): void => {
    if (typeof value === 'string' && value.length >= MIN_DIGITS) texts.push(value);
    if (typeof value === 'object' && value !== null && !isBinaryOrStream(value)) objects.add(value);
  };
  add(root);
  for (const object of objects) {
    if (!Array.isArray(object)) Object.keys(object).forEach(add);
    Object.values(object).forEach(add);
    add(overwrittenPublicIds.get(object));
  }
  return texts;
}
