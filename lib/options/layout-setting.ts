import { SnowflakeConfigError } from '../errors.js';
import { defineLayout } from '../layout/define-layout.js';
import { readEpoch } from '../layout/instant.js';
import type { AnyLayout, LayoutField } from '../layout/layout.js';
import { layouts, resolveLayout } from '../layout/presets.js';
import { Problems } from '../problems.js';
import { show } from '../show.js';
import { tidy } from '../typed-text.js';
import type { Given } from './settings.js';

/** The layout that its three settings make together: a preset or a list of fields, an epoch and a tick. */
export function layoutOfSettings(
  { name, value }: Given,
  epoch: Given,
  tick: Given | undefined,
  problems: Problems,
): AnyLayout | undefined {
  const tickMs = tick && problems.integer(tick.name, tick.value, 1);
  if (typeof value !== 'string' || !/[:,=]/.test(value)) {
    return problems.attempt(() => withTick(resolveLayout(name, value), tickMs));
  }
  const fields = problems.attempt(() => readFieldList(name, value));
  if (!fields) return undefined;
  const hasTimestamp = fields.some((field) => field.name === 'timestamp');
  if (hasTimestamp && epoch.value === undefined) {
    problems.add(`${name} has a timestamp, so it needs ${epoch.name}, such as "2026-01-01".`);
  }
  // A wrong epoch is reported under its own name. The fields can be checked without it.
  const epochMs = new Problems().attempt(() => readEpoch(epoch.name, epoch.value)) ?? 0;
  const definition = { fields, epoch: hasTimestamp ? new Date(epochMs) : undefined, tickMs };
  return problems.attempt(() => defineLayout(definition), `${name}: `);
}

function withTick(preset: AnyLayout, tickMs: number | undefined): AnyLayout {
  if (preset.epoch === undefined || tickMs === undefined) return preset;
  const { name, fields, epoch } = preset;
  return defineLayout({ name, fields, epoch: new Date(epoch), tickMs });
}

/** The fields in text such as `timestamp:31,sequence:12,machine:4,shard:6=?,version:3=1`. */
function readFieldList(label: string, text: string): LayoutField[] {
  return text
    .split(',')
    .map(tidy)
    .filter((part) => part !== '')
    .map((part) => {
      const match = /^([^\s:]+)\s*:\s*(\d+)(?:\s*=\s*(\d+|\?))?$/.exec(part);
      if (!match) {
        throw new SnowflakeConfigError(
          `${label} has ${show(part)}, which is neither a preset (${Object.keys(layouts).join(', ')}) nor a field. ` +
            'List fields as name:bits, most significant first: "timestamp:41,machine:10,sequence:12".',
        );
      }
      const [, typed, bits, value] = match;
      const name = /^(timestamp|sequence)$/i.test(typed) ? typed.toLowerCase() : typed;
      if (value === '?') return { name, bits: Number(bits), perId: true };
      return { name, bits: Number(bits), value: value === undefined ? undefined : Number(value) };
    });
}
