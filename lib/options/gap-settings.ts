// A program may use the names of these settings for its own ends. So they never replace an option,
// and never stop a generator that could start without them.
import { isRecord, Problems } from '../problems.js';
import { showCause } from '../show.js';
import { readAddress } from '../stores/address/address.js';
import { applicationFolders } from '../stores/address/drivers.js';
import { openAddress } from '../stores/address/open-store.js';
import { tidy } from '../typed-text.js';
import {
  hasOptionFor,
  OPTION_OF,
  SETTINGS,
  SOURCES,
  type Options,
  type Setting,
} from './option-names.js';

/** How each is read from text. What makes no sense is left as it is, to be refused as an option. */
const READERS: Partial<Record<Setting, (text: string) => unknown>> = {
  SNOWFLAKE_STORE_URL: (text) => text,
  SNOWFLAKE_LEASE_RANGE: (text) =>
    /^(\d+)\s*\p{Pd}\s*(\d+)$/u.exec(text)?.slice(1).map(Number) ?? text,
  SNOWFLAKE_FENCE: (text) => text.toLowerCase(),
};

export const GAP_SETTINGS = Object.keys(READERS) as Setting[];

/** `given`, with its gaps filled. `check` notes what is wrong with a set of options. */
export function fillGaps(
  given: Options,
  check: (options: Options, problems: Problems) => unknown,
): { options: Options; warnings: string[] } {
  const values = given[SETTINGS]?.().values;
  const gaps = GAP_SETTINGS.filter((name) => values?.has(name) && !hasOptionFor(given, name));
  if (gaps.length === 0 || !isRecord(given.lease ?? {})) return { options: given, warnings: [] };

  const faultOf = (options: Options): string | undefined => {
    const problems = new Problems();
    try {
      check(options, problems);
      problems.throwIfAny();
      if (options.storeUrl !== given.storeUrl) checkDriver(options.storeUrl as string);
      return undefined;
    } catch (error) {
      return showCause(error);
    }
  };
  const startsWithout = faultOf(given) === undefined;
  const warnings: string[] = [];
  let options = given;
  for (const name of gaps) {
    const filled = withSetting(options, name, values!.get(name));
    const fault = startsWithout ? faultOf(filled) : undefined;
    if (fault === undefined) options = filled;
    else warnings.push(`${name} is ignored, and the generator starts without it. ${fault}`);
  }
  return { options, warnings };
}

function withSetting(options: Options, name: Setting, given: unknown): Options {
  const value = typeof given === 'string' ? READERS[name]!(tidy(given)) : given;
  const [key, leaseKey] = OPTION_OF[name].split('.');
  return {
    ...options,
    [key]: leaseKey ? { ...(options.lease as object), [leaseKey]: value } : value,
    [SOURCES]: { ...options[SOURCES], [OPTION_OF[name]]: { name, value } },
  };
}

/** Throws if the driver is missing, or `kubernetes:` is used outside a pod. It connects to nothing. */
function checkDriver(url: string): void {
  void openAddress(readAddress('storeUrl', url), applicationFolders()).close();
}
