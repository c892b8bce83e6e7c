// A lost setting is reported and never restored: replicas that run without it would be on another
// namespace or epoch than the ones that replace them.
import type { IdStructure } from '../layout/id-structure.js';
import {
  hasOptionFor,
  OPTION_OF,
  optionAt,
  SETTINGS,
  SOURCES,
  type Options,
  type Setting,
} from './option-names.js';

/** Other words for a setting, as they follow `SNOWFLAKE`. None is a setting of the data warehouse. */
const SYNONYMS: Record<Setting, string> = {
  SNOWFLAKE_LAYOUT: 'LAYOUT|PRESET',
  SNOWFLAKE_EPOCH: '(CUSTOM|START)?EPOCH(MS|MILLIS|START|DATE)?',
  SNOWFLAKE_TICK_MS: 'TICK(MS)?',
  SNOWFLAKE_NODE: '(NODE|WORKER|MACHINE|DATACENTER)(ID)?|INSTANCEID',
  SNOWFLAKE_NAMESPACE: '(LEASE)?NAMESPACE',
  SNOWFLAKE_LEASE_MS: 'LEASE(DURATION)?(MS)?',
  SNOWFLAKE_MAX_DRIFT_MS: '(MAX)?DRIFT(MS)?',
  SNOWFLAKE_STORE_URL: 'STORE(URL|URI|ADDRESS)?',
  SNOWFLAKE_LEASE_RANGE: '(LEASE|NODE)?RANGE',
  SNOWFLAKE_FENCE: '(LEASE)?FENCE',
};

/** One letter from `SNOWFLAKE_NODE`, but words of their own. */
const OTHER_WORDS = /_[MC]ODE$/i;

/** The setting that `variable` is, or was probably meant to be. */
export function settingLike(variable: string): Setting | undefined {
  if (OTHER_WORDS.test(variable)) return undefined;
  const letters = lettersOf(variable);
  return (Object.keys(SYNONYMS) as Setting[]).find(
    (setting) =>
      new RegExp(`^SNOWFLAKE(ID)?(${SYNONYMS[setting]})$`).test(letters) ||
      isOneSlipFrom(letters, lettersOf(setting)),
  );
}

/** A warning for each setting that the user has written and the final `options` do not have. */
export function lostSettings(options: Options, structure: IdStructure | undefined): string[] {
  const settings = options[SETTINGS]?.();
  if (!settings) return [];
  const lost = settings.doubts.filter(({ setting }) => !hasOptionFor(options, setting));
  for (const [option, { name, value }] of Object.entries(options[SOURCES] ?? {})) {
    const setting = name as Setting;
    if (option !== OPTION_OF.SNOWFLAKE_TICK_MS) {
      if (optionAt(options, option) === undefined) {
        lost.push({ setting, message: dropped(setting) });
      }
    } else if (
      structure &&
      structure.tickMs !== value &&
      !settings.values.has('SNOWFLAKE_LAYOUT')
    ) {
      const message = `${name} has no effect, because a layout in code has its own tick. Name the layout in SNOWFLAKE_LAYOUT instead.`;
      lost.push({ setting, message });
    }
  }
  return lost.map(({ setting, message }) => message + cautionFor(setting));
}

function dropped(setting: Setting): string {
  const [key] = OPTION_OF[setting].split('.');
  return `${setting} has no effect, because the options factory replaces or leaves out ${key}. Return optionsFromConfig(config, { ${key} }), which merges them, in place of a spread.`;
}

function cautionFor(setting: Setting): string {
  if (setting === 'SNOWFLAKE_NAMESPACE') {
    return ' That changes the namespace, so stop every replica first: two namespaces give out the same nodes.';
  }
  return /LAYOUT|EPOCH|TICK/.test(setting)
    ? ' If IDs from without it are in use, remove it instead: a changed layout can repeat them.'
    : '';
}

function lettersOf(name: string): string {
  return name.toUpperCase().replace(/[^A-Z\d]/g, '');
}

/** Whether at most one letter is added, left out or changed, or two are swapped. */
function isOneSlipFrom(a: string, b: string): boolean {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [x, y] = [a.slice(same), b.slice(same)];
  const swapped = x.charAt(1) + x.charAt(0) + x.slice(2);
  return [x.slice(1), swapped].includes(y) || [x.slice(1), x].includes(y.slice(1));
}
