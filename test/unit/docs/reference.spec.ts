import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import * as core from 'nestjs-snowflake-id/core';
import { LEVELS } from '../../../lib/events.js';
import { SETTINGS } from '../../../lib/options/option-table.js';
import { manifest } from '../../support/manifest.js';

const page = readFileSync(new URL('../../../docs/reference.md', import.meta.url), 'utf8').replace(
  / +/g,
  ' ',
);

describe('the reference', () => {
  it('lists each error with its code', () => {
    const classes = Object.entries<unknown>(core).filter(
      ([name]) => /.Error$/.test(name) && name !== 'SnowflakeError',
    );
    expect(classes).toHaveLength(7);
    for (const [name, Class] of classes) {
      const error = Reflect.construct(Class as Function, []);
      expect([error.name, error instanceof core.SnowflakeError]).toEqual([name, true]);
      expect(page).toContain(`| \`${name}\` | \`${error.code}\` |`);
    }
  });

  it('lists each event with its level', () => {
    for (const [type, level] of Object.entries(LEVELS))
      expect(page).toContain(`| \`${type}\` | ${level} |`);
  });

  it('lists each setting and entry point', () => {
    const entries = Object.keys(manifest.exports).filter((path) => /^\.\/[a-z-]+$/.test(path));
    const names = [...SETTINGS.keys(), ...entries.map((path) => path.slice(1))];
    expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
  });

  it('lists each option', async () => {
    const { message } = await core
      .createGenerator({ other: 1, lease: { other: 1 } } as never)
      .catch((error) => error);
    const [options, leaseOptions] = [...message.matchAll(/Use one of: (.*)\./g)].map(([, list]) =>
      list.split(', '),
    );
    const names = [
      ...options.filter((name) => name !== 'lease'),
      ...leaseOptions.map((name) => `lease.${name}`),
    ];
    expect(names.filter((name) => !page.includes(`| \`${name}\` |`))).toEqual([]);
  });
});
