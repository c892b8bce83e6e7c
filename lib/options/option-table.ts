// Every option, with its setting and the check of its value. What must fit another option is checked
// in check-options.ts.
import { checkStoreUrl } from '../connect/address.js';
import { notExpanded, variableIn } from '../connect/variables.js';
import { readEpoch } from '../layout/instant.js';
import { resolveLayout } from '../layout/presets.js';
import type { FenceMode } from '../lease/terms.js';
import { mayHoldPassword } from '../passwords.js';
import type { Problems } from '../problems.js';
import { show } from '../show.js';
import type { NodeStore } from '../stores/node-store.js';
import { digitsToNumber, tidy } from '../typed-text.js';

/** Gives the value as the generator uses it. It notes a problem, or throws a `SnowflakeConfigError`. */
type Check<T> = (name: string, value: unknown, problems: Problems) => T | undefined;

export interface OptionRow {
  readonly check: Check<unknown>;
  /** The environment variable that gives the option. */
  readonly setting?: string;
  /** A pattern for the names that people write by mistake, after `SNOWFLAKE` and without `_`. */
  readonly mistakenAs?: string;
  /** Turns the setting's text into a value. It leaves what it does not understand to `check`. */
  readonly parse?: (text: string) => unknown;
  /**
   * The setting is no key of the result of `optionsFromConfig`. There, a log would show its password,
   * or a spread would let it replace the whole of the code's `lease`.
   */
  readonly isHidden?: true;
  /** What goes wrong if the value changes between two deploys. */
  readonly ifChanged?: string;
}

/** The address that says "I give each process its own node myself". */
export const NO_STORE = 'none';

const OTHER_IDS = 'another layout or epoch can repeat the IDs that you have stored';
const OTHER_NODES = 'two namespaces give out the same nodes';

const TABLE = {
  layout: {
    setting: 'SNOWFLAKE_LAYOUT',
    mistakenAs: 'LAYOUT|PRESET',
    ifChanged: OTHER_IDS,
    check: resolveLayout,
  },
  epoch: {
    setting: 'SNOWFLAKE_EPOCH',
    mistakenAs: '(CUSTOM|START)?EPOCH(MS|MILLIS|START|DATE)?',
    ifChanged: OTHER_IDS,
    check: readEpoch,
  },
  // Code cannot give this one. It ends up inside the layout of the settings.
  tickMs: {
    setting: 'SNOWFLAKE_TICK_MS',
    mistakenAs: 'TICK(MS)?',
    ifChanged: OTHER_IDS,
    isHidden: true,
    parse: digitsToNumber,
    check: wholeNumber(1),
  },
  node: {
    setting: 'SNOWFLAKE_NODE',
    mistakenAs: '(NODE|WORKER|MACHINE|DATACENTER)(ID)?|INSTANCEID',
    parse: digitsToNumber,
    check: checkNodeForm,
  },
  store: { check: checkStore },
  storeUrl: {
    setting: 'SNOWFLAKE_STORE_URL',
    mistakenAs: 'STORE(URL|URI|ADDRESS)?',
    isHidden: true,
    check: (name, value) =>
      typeof value === 'string' && tidy(value).toLowerCase() === NO_STORE
        ? NO_STORE
        : checkStoreUrl(name, value),
  },
  'lease.namespace': {
    setting: 'SNOWFLAKE_NAMESPACE',
    mistakenAs: '(LEASE)?NAMESPACE',
    ifChanged: OTHER_NODES,
    check: checkNamespace,
  },
  'lease.durationMs': {
    setting: 'SNOWFLAKE_LEASE_MS',
    mistakenAs: 'LEASE(DURATION)?(MS)?',
    parse: digitsToNumber,
    check: wholeNumber(1, 1e12),
  },
  'lease.maxSkewMs': { check: wholeNumber(0) },
  'lease.range': {
    setting: 'SNOWFLAKE_LEASE_RANGE',
    mistakenAs: '(LEASE|NODE)?RANGE',
    isHidden: true,
    parse: parseRange,
    check: checkRange,
  },
  'lease.fence': {
    setting: 'SNOWFLAKE_FENCE',
    mistakenAs: '(LEASE)?FENCE',
    isHidden: true,
    parse: (text) => text.toLowerCase(),
    check: checkFence,
  },
  'lease.startTimeoutMs': {
    setting: 'SNOWFLAKE_START_TIMEOUT_MS',
    mistakenAs: '(LEASE)?START(UP)?TIMEOUT(MS)?',
    isHidden: true,
    parse: digitsToNumber,
    check: wholeNumber(0),
  },
  maxDriftMs: {
    setting: 'SNOWFLAKE_MAX_DRIFT_MS',
    mistakenAs: '(MAX)?DRIFT(MS)?',
    parse: (text) => (/^infinity$/i.test(text) ? Infinity : digitsToNumber(text)),
    check: (name, value, problems) =>
      value === Infinity ? Infinity : problems.integer(name, value, 0),
  },
  borrowMs: { check: wholeNumber(0) },
  spreadSequence: { check: ofType<boolean>('boolean', 'true or false') },
  clock: { check: ofType<() => number>('function', 'a function') },
  onEvent: { check: ofType<() => void>('function', 'a function') },
} satisfies Record<string, OptionRow>;

/** The name of an option, such as `node` or `lease.range`. */
export type Option = keyof typeof TABLE;
export type ValueOf<O extends Option> = ReturnType<(typeof TABLE)[O]['check']>;

export const ROWS: Readonly<Record<Option, OptionRow>> = TABLE;
const OPTIONS = Object.keys(TABLE) as Option[];

/** The option that each setting gives. */
export const SETTINGS: ReadonlyMap<string, Option> = new Map(
  OPTIONS.filter((option) => ROWS[option].setting).map((option) => [ROWS[option].setting!, option]),
);

/** The keys that the options may have, and those that their `lease` may have. */
export const OPTION_KEYS = [...new Set(OPTIONS.map((option) => option.split('.')[0]))].filter(
  (key) => key !== 'tickMs',
);
export const LEASE_KEYS = OPTIONS.flatMap((option) => option.split('.').slice(1));

function wholeNumber(min: number, max?: number): Check<number> {
  return (name, value, problems) => problems.integer(name, value, min, max);
}

function ofType<T>(type: string, wanted: string): Check<T> {
  return (name, value, problems) =>
    typeof value === type
      ? (value as T)
      : problems.add(`${name} is ${show(value)}, but must be ${wanted}.`);
}

function checkStore(name: string, value: unknown, problems: Problems): NodeStore | undefined {
  const store = value as NodeStore;
  if (typeof store.read === 'function' && typeof store.compareAndSet === 'function') return store;
  return problems.add(
    `${name} is not a NodeStore. Wrap the client, as in postgresStore(pool) or redisStore(client).`,
  );
}

/** The layout decides which nodes there are. This is all that can be said without one. */
function checkNodeForm(name: string, value: unknown, problems: Problems): undefined {
  if (typeof digitsToNumber(value) !== 'string' || String(value).includes('=')) return;
  problems.add(`${name} is ${show(value)}, but must be a whole number, or give fields.`);
}

function checkNamespace(name: string, value: unknown, problems: Problems): string | undefined {
  // A stray space or quote would put two replicas in different namespaces, with the same nodes.
  const text = ['string', 'number'].includes(typeof value) ? tidy(String(value)) : '';
  const caution = `If replicas already run with this text as their namespace, stop them all, and wait for two leases before you start them with another: ${OTHER_NODES}.`;
  if (mayHoldPassword(text)) {
    return problems.add(
      `${name} seems to hold a password, so it is not shown. Give it a plain name, such as "orders". An address belongs in SNOWFLAKE_STORE_URL. ${caution}`,
    );
  }
  const variable = variableIn(text);
  if (variable) return problems.add(`${name} holds ${notExpanded(variable)} ${caution}`);
  if (text !== text.normalize()) {
    return problems.add(
      `${name} is ${show(text)}, with an accent or a sign in an unusual Unicode form, so the same name typed elsewhere would be another namespace. Type it again, or use ASCII. ${caution}`,
    );
  }
  if (/^[^\p{Cc}\p{Cs}]+$/u.test(text) && Buffer.byteLength(text) <= 64) return text;
  return problems.add(
    `${name} is ${show(value)}, but must be text of up to 64 bytes, without control characters.`,
  );
}

function checkFence(name: string, value: unknown, problems: Problems): FenceMode | undefined {
  if (value === 'on' || value === 'strict' || value === 'off') return value;
  return problems.add(`${name} is ${show(value)}, but must be "on", "strict" or "off".`);
}

/** Reads `16-1023`, `16..1023`, `16 to 1023` and `[16, 1023]`. In `16-`, the end is Infinity. */
function parseRange(text: string): unknown {
  const match =
    /^\[\s*(\d+)\s*(?:,|\p{Pd}|\.\.)\s*(\d+)\s*\]$/u.exec(text) ??
    /^(\d+)\s*(?:\p{Pd}|\.\.|to)\s*(\d+)?$/iu.exec(text);
  return match ? [Number(match[1]), Number(match[2] ?? Infinity)] : text;
}

function checkRange(name: string, value: unknown, problems: Problems): number[] | undefined {
  if (!Array.isArray(value) || value.length !== 2) {
    const example = name.startsWith('lease.') ? '[16, 1023]' : '16-1023';
    return problems.add(
      `${name} is ${show(value)}, but must give the lowest and the highest node, as in ${example}.`,
    );
  }
  const [start, end] = value as unknown[];
  const low = problems.integer(`The start of ${name}`, start, 0);
  const high = end === Infinity ? end : problems.integer(`The end of ${name}`, end, low ?? 0);
  return low === undefined || high === undefined ? undefined : [low, high];
}
