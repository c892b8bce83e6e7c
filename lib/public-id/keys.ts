// No message here shows any part of what was given: a secret may be in the wrong place.
import { tryRead } from '../layout/id-rule.js';
import { readId } from '../layout/id.js';
import { isRecord, Problems } from '../problems.js';
import { isUnset, tidy } from '../typed-text.js';

/**
 * The keys of public IDs, oldest first: a list, or the text `secret,secret@from`. A secret is at
 * least 32 random characters, without `,`, `@` or white space. A key serves the IDs from its `from`
 * up to the next key's, and the first has no `from`.
 *
 * Spaces and quotes around the text or its keys are ignored. A secret that still starts or ends
 * with a quote, or stands in brackets, is refused. No error shows a secret.
 */
export type PublicIdKeys =
  string | readonly { readonly secret: string; readonly from?: string | bigint }[];

export interface Key {
  readonly secret: string;
  readonly from: bigint;
}

const MIN_SECRET = 32;
const MAKE_ONE = 'Make one with: npx nestjs-snowflake-id public-id key';
const FOR_DATE = 'For the ID of a date, run: npx nestjs-snowflake-id public-id key --from DATE';
/**
 * A year, a date, or Unix seconds or ms. Read as an ID, it is so low that the new key would apply
 * to every existing row.
 */
const LIKE_A_TIME = /^(20\d\d([01]\d[0-3]\d)?|[1-3]\d{9}(\d{3})?)$/;

/** @throws SnowflakeConfigError that lists what is wrong with the keys in `label`. */
export function readKeys(label: string, given: unknown): Key[] {
  const problems = new Problems();
  const entries: unknown = typeof given === 'string' ? entriesIn(given) : (given ?? []);
  const keys: Key[] = [];
  if (!Array.isArray(entries)) {
    problems.add(
      `Expected ${label} to be the text "secret,secret@from", or a list of { secret, from }.`,
    );
  } else if (entries.length === 0) {
    problems.add(`There is no secret in ${label}, and public IDs have no default one. ${MAKE_ONE}`);
  } else {
    for (const [i, entry] of entries.entries()) {
      const key = readKey(entry, i === 0, keys);
      if (typeof key === 'string') problems.add(`Key ${i + 1} in ${label} ${key}`);
      else keys.push(key);
    }
  }
  problems.throwIfAny();
  return keys;
}

/**
 * Some programs that load a .env file keep its quotes and spaces. The keys must be the same either
 * way.
 */
function entriesIn(text: string): unknown[] {
  const parts = text.split(',');
  const isQuotedOneByOne = tidy(parts[0]) !== parts[0].trim();
  return (isQuotedOneByOne ? parts : tidy(text).split(','))
    .filter((part) => !isUnset(part))
    .map((part) => {
      const [secret, from] = tidy(part).split(/@(.*)/s).map(tidy);
      return { secret, from };
    });
}

/** The key, or what is wrong with it. */
function readKey(entry: unknown, isFirst: boolean, earlier: readonly Key[]): Key | string {
  if (!isRecord(entry) || Object.keys(entry).some((name) => name !== 'secret' && name !== 'from')) {
    return 'must be { secret } or { secret, from }.';
  }
  const { secret } = entry;
  if (typeof secret !== 'string') return `has no secret, or one that is not text. ${MAKE_ONE}`;
  const fault = faultIn(secret);
  if (fault) return fault;
  if (earlier.some((key) => key.secret === secret)) {
    return `repeats the secret of an earlier key, so it would rotate nothing. ${MAKE_ONE}`;
  }
  if (isFirst) {
    if (entry.from === undefined) return { secret, from: 0n };
    return 'has a from (after "@"), but the first key serves the oldest IDs and has none. Keep every earlier key, oldest first, with commas between them.';
  }
  if (entry.from === undefined) {
    return 'has no from. Write secret@from, where from is the first ID that it serves.';
  }
  const from = tryRead(readId, entry.from);
  if (typeof from !== 'bigint')
    return `has a from that is not an ID in decimal digits. ${FOR_DATE}`;
  if (typeof entry.from !== 'bigint' && LIKE_A_TIME.test(String(from))) {
    return `has a from that looks like a time, but it must be the first ID that the key serves. If it is one, give it in a list as a bigint. ${FOR_DATE}`;
  }
  if (from > (earlier.at(-1)?.from ?? 0n)) return { secret, from };
  return 'has a from that is not above that of the key before it. List the oldest key first.';
}

function faultIn(secret: string): string | undefined {
  if (/[\s\p{Cc}\p{Cf}\p{Cs}\ufffd]/u.test(secret)) {
    return 'has white space or an invisible character in its secret. Put commas between keys, and a comment on a line of its own.';
  }
  if (/[,@]/.test(secret)) {
    return 'has "," or "@" in its secret. For the text "secret,secret@from", pass it as keys itself.';
  }
  // If a quote or bracket counted as part of the secret, every public ID would change when someone
  // removed it.
  if (
    /^["'`\u2018\u2019\u201c\u201d]|["'`\u2018\u2019\u201c\u201d]$|^\$?[[{(<].*[\]})>]$/.test(
      secret,
    )
  ) {
    return 'has a quote or brackets around its secret, which may or may not belong to it. Write the secret alone.';
  }
  const { length } = Array.from(secret.slice(0, 2 * MIN_SECRET));
  if (length >= MIN_SECRET) return undefined;
  return `has a secret of ${length} characters, but needs at least ${MIN_SECRET}. A comma ends a secret, and in a .env file so can "#" or "$". ${MAKE_ONE}`;
}
