// The checks that need no store.
import type { IdStructure } from '../../layout/id-structure.js';
import { SETTINGS } from '../../options/option-table.js';
import type { ResolvedOptions } from '../../options/resolve-options.js';
import { show, showTime } from '../../show.js';
import { checkLayout } from '../../start/start-generator.js';
import { isUnset } from '../../typed-text.js';
import type { Call } from '../command.js';
import { relative } from '../display/quantities.js';
import { lookupIn, resolveSettings } from '../settings.js';
import { adviceFrom, finding, type Finding } from './report.js';

/** It names the settings without their values, one of which holds a password. */
export function checkSettings(call: Call, { terms, warnings }: ResolvedOptions): Finding {
  const given = [...SETTINGS.keys()].map(lookupIn(call)).filter(({ value }) => !isUnset(value));
  const names = given.map(({ name }) => name).join(', ') || 'none';
  return finding(`${names} (namespace ${show(terms.namespace)})`, ...warnings);
}

/** People run `doctor` before they deploy, so it also tries the settings as a deployed process would. */
export function checkDeployment({ flags, env }: Call, { deployment }: ResolvedOptions): Finding {
  if (deployment.reason) return finding(`yes, as ${deployment.reason}`);
  try {
    resolveSettings({ flags, env: { ...env, NODE_ENV: 'production' } });
    return finding('no');
  } catch (error) {
    return finding('no, and once deployed it would not start', adviceFrom(error));
  }
}

/** @throws LayoutExpiredError */
export function checkLifetime(structure: IdStructure): Finding {
  const { name, timestamp, expiresAt } = structure;
  if (!timestamp) return finding(`layout "${name}" has no timestamp, so it has no last date`);
  const warnings: string[] = [];
  checkLayout(structure, { clock: Date.now, emit: (_, message) => void warnings.push(message) });
  const end = `${showTime(expiresAt)} (${relative(expiresAt, Date.now())})`;
  return finding(`layout "${name}" ends at ${end}`, ...warnings);
}
