// A lost setting is one that the user wrote, and that did not reach the options. It stops start-up,
// and is never restored in silence: running replicas do without it, so new ones would get another
// namespace or epoch.
import { isUnset } from '../typed-text.js';
import { ROWS, SETTINGS, type Option } from './option-table.js';
import { givenFor, settingsOf, type Options } from './settings.js';

/** A variable that was meant to give `option`, and that nothing has read. */
export interface UnreadSetting {
  readonly option: Option;
  readonly message: string;
}

/** Why a setting has not arrived, as the end of a sentence, and how to mend that. */
export interface Loss {
  readonly because: string;
  readonly mend: string;
  /** The service has the setting, and only this script or command lacks it. */
  readonly isOnlyHere?: true;
}

/** `SNOWFLAKE_MODE` and `SNOWFLAKE_CODE` are one letter from `SNOWFLAKE_NODE`, but are no slips. */
const OTHER_WORDS = /_[MC]ODE$/i;

/**
 * The `variables` that look like a setting. With a `loss`, that includes the settings themselves. Each
 * matters only if its option ends up without a value.
 */
export function unreadSettings(variables: NodeJS.Dict<string>, loss?: Loss): UnreadSetting[] {
  return Object.keys(variables).flatMap((name) => {
    const setting = settingLike(name);
    if (!setting || isUnset(variables[name])) return [];
    const option = SETTINGS.get(setting)!;
    const why =
      setting === name
        ? loss
        : { because: 'no setting has that name', mend: `rename it to ${setting}` };
    return why ? [lost(option, name, variables[name], why)] : [];
  });
}

/** A message for each setting that the user has written, and the final `options` do not have. */
export function lostSettings(options: Options, more: readonly UnreadSetting[] = []): string[] {
  const settings = settingsOf(options);
  if (!settings) return [];
  const dropped = [...SETTINGS.values()].flatMap((option) => {
    const { name, value } = settings.given[option] ?? {};
    const [key] = option.split('.');
    const loss = {
      because: `the options factory replaces or empties ${key}`,
      mend: `return optionsFromConfig(config, { ${key} }) in place of a spread, with no empty value in it`,
    };
    return name ? [lost(option, name, value, loss)] : [];
  });
  const isMissing = ({ option }: UnreadSetting): boolean =>
    givenFor(options, option).value === undefined && !(option === 'storeUrl' && options.store);
  const all = [...dropped, ...settings.unread, ...more].filter(isMissing);
  return [...new Set(all.map(({ message }) => message))];
}

function lost(option: Option, name: string, value: unknown, loss: Loss): UnreadSetting {
  // A misspelt variable can hold anything, so only a short and plain value is shown.
  const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  const isPlain = option !== 'storeUrl' && /^[\w :.,-]{1,44}$/.test(text);
  const cause = `${name}${isPlain ? `=${text}` : ''} has no effect, because ${loss.because}.`;
  const { ifChanged } = ROWS[option];
  const wayOut =
    ifChanged && !loss.isOnlyHere
      ? `If this service has already run without it, remove it: ${ifChanged}. Otherwise, ${loss.mend}.`
      : `To use it, ${loss.mend}. To do without it, remove it or set it to nothing.`;
  return { option, message: `${cause} ${wayOut}` };
}

/** The setting that `variable` is, or was probably meant to be. */
function settingLike(variable: string): string | undefined {
  if (OTHER_WORDS.test(variable)) return undefined;
  const letters = lettersOf(variable);
  return [...SETTINGS].find(
    ([setting, option]) =>
      new RegExp(`^SNOWFLAKE(ID)?(${ROWS[option].mistakenAs})$`).test(letters) ||
      isOneSlipFrom(letters, lettersOf(setting)),
  )?.[0];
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
