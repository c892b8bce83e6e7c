import { SnowflakeConfigError } from '../errors.js';
import { defineLayout } from '../layout/define-layout.js';
import type { AnyLayout, LayoutField } from '../layout/layout.js';
import { layouts, resolveLayout } from '../layout/presets.js';
import type { Problems } from '../problems.js';
import { show } from '../show.js';
import { isUnset, tidy } from '../typed-text.js';

/** A setting's value, and the name by which the user gave it: a variable, or a flag. */
export interface Given {
  name: string;
  value: unknown;
}

/** The layout that a setting names or spells out, or `undefined` to leave the default as it is. */
export function readLayoutSetting(
  given: Given,
  givenEpoch: Given,
  { epoch, tickMs }: { epoch?: Date; tickMs?: number },
  problems: Problems,
): AnyLayout | undefined {
  if (isUnset(given.value) && tickMs === undefined) return undefined;
  const value = isUnset(given.value) ? 'twitter' : given.value;
  if (typeof value !== 'string' || !/[:,=]/.test(value)) {
    const preset = problems.attempt(() => resolveLayout(given.name, value));
    if (preset?.epoch === undefined || tickMs === undefined) return preset;
    return defineLayout({
      name: preset.name,
      fields: preset.fields,
      epoch: new Date(preset.epoch),
      tickMs,
    });
  }
  const fields = problems.attempt(() => readFieldList(given.name, tidy(value)));
  if (!fields) return undefined;
  const timed = fields.some(({ name }) => name === 'timestamp');
  if (timed && isUnset(givenEpoch.value)) {
    problems.add(
      `${given.name} has a timestamp, so it needs ${givenEpoch.name}, such as "2026-01-01".`,
    );
  }
  // Without a usable epoch there is already a problem, but the fields can still be checked.
  const definition = { fields, epoch: timed ? (epoch ?? 0) : epoch, tickMs };
  return problems.attempt(() => defineLayout(definition), `${given.name}: `);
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
