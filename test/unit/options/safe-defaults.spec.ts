import { describe, expect, it } from '@jest/globals';
import { defineLayout, fileStore, layouts, optionsFromConfig } from 'nestjs-snowflake-id';
import { processHost } from '../../../lib/host.js';
import { resolveOptions } from '../../../lib/options/resolve-options.js';

const store = fileStore('never-opened');
const storeUrl = 'file:never-opened';

function resolve(settings, options: object = { store }) {
  const config = { get: (name) => settings[name.replace('SNOWFLAKE_', '')] };
  const resolved = resolveOptions(optionsFromConfig(config, options), processHost);
  const { count } = resolved.candidates;
  return { ...resolved, range: [0, count - 1].map((i) => resolved.candidates.nodeAt(i)) };
}

describe('SNOWFLAKE_LEASE_RANGE', () => {
  it.each(['512-1023', '512 – 1023', '512..1023', '[512, 1023]', '512 to 1023', '512-', '512..'])(
    'reads %s as what it says',
    (LEASE_RANGE) => {
      const expected = { range: [512, 1023], warnings: [] };
      expect(resolve({ LEASE_RANGE })).toMatchObject(expected);
      expect(resolve({ LEASE_RANGE, STORE_URL: storeUrl }, {})).toMatchObject(expected);
    },
  );

  it('is open up to the end of the leased fields', () => {
    expect(resolve({ LEASE_RANGE: '512-', LAYOUT: 'sonyflake' }).range).toEqual([512, 65_535]);
    expect(resolve({ LEASE_RANGE: '4-', NODE: 'datacenter=1' }).range).toEqual([36, 63]);
  });

  it.each([['512-1024'], [[512, 1024]], ['512'], ['512,1023'], ['upper half'], ['2000-'], ['9-1']])(
    'stops start-up if it is %j, whatever gives the store',
    (LEASE_RANGE) => {
      expect(() => resolve({ LEASE_RANGE })).toThrow(/SNOWFLAKE_LEASE_RANGE is/);
      expect(() => resolve({ LEASE_RANGE, STORE_URL: storeUrl }, {})).toThrow(/_LEASE_RANGE is/);
    },
  );
});

describe('a range with a counter layout', () => {
  const LAYOUT = 'node:2,sequence:16';
  const layout = defineLayout({
    fields: [
      { name: 'node', bits: 2 },
      { name: 'sequence', bits: 16 },
    ],
  });

  it.each([
    [{ LAYOUT, LEASE_RANGE: '2-3' }, {}],
    [{ LAYOUT, LEASE_RANGE: '2-3', NODE: '1' }, {}],
    [{ LEASE_RANGE: '2-3' }, { layout }],
    [{}, { layout, node: 1, lease: { range: [2, 3] } }],
  ])('is refused (%#)', (settings, options) => {
    expect(() => resolve(settings, { store, ...options })).toThrow(/is 2-3, .* no timestamp/);
  });

  it("is left to the application's other generators if the code gives the layout and a node", () => {
    expect(resolve({ LEASE_RANGE: '16-1023' }, { store, layout, node: 2 }).range).toEqual([2, 2]);
  });
});

describe('a node field without a value', () => {
  it.each([
    [{ NODE: 'datacenter=' }, {}],
    [{ NODE: 'datacenter=,worker=3' }, {}],
    [{}, { node: { datacenter: undefined } }],
  ])('is refused (%#)', (settings, options) => {
    expect(() => resolve(settings, { store, ...options })).toThrow(
      /names datacenter, but gives it no value/,
    );
  });

  it('is leased if its name is left out', () => {
    expect(resolve({ NODE: 'datacenter=2' }).range).toEqual([64, 95]);
  });
});

describe('an address that cannot be used', () => {
  it.each(['${DATABASE_URL}', 'postgres://app:hunter2/x@db/orders', 'redis://'])(
    'stops a fixed node too: %s',
    (STORE_URL) => {
      const start = () => resolve({ STORE_URL, NODE: '3' }, {});
      expect(start).toThrow(/^SNOWFLAKE_STORE_URL /);
      expect(start).not.toThrow(/hunter2/);
    },
  );
});

describe('SNOWFLAKE_EPOCH', () => {
  const EPOCH = '2025-01-01';
  const own = defineLayout({ fields: layouts.twitter.fields, epoch: '2024-01-01' });

  it.each([[own], [layouts.twitter.withEpoch('2024-01-01')]])(
    'must not differ from the epoch of a layout in code (%#)',
    (layout) => {
      expect(() => resolve({ EPOCH }, { store, layout })).toThrow(
        /^SNOWFLAKE_EPOCH is 2025-01-01.* 2024-01-01.*give the layout that epoch/,
      );
    },
  );

  it.each([
    ['equals that epoch', { layout: own.withEpoch(EPOCH) }, 2025],
    ['meets the name of a preset', { layout: 'sonyflake' }, 2025],
    ['meets a preset', { layout: layouts.sonyflake }, 2025],
    ['is overridden', { layout: own, epoch: '2023-01-01' }, 2023],
  ])('is fine if it %s', (_, options, year) => {
    expect(resolve({ EPOCH }, { store, ...options }).structure.epoch).toBe(Date.UTC(year, 0));
  });
});

describe('maxDriftMs', () => {
  it('leaves the fence on', () => {
    expect(resolve({ MAX_DRIFT_MS: '5000' })).toMatchObject({
      terms: { fenceMode: 'on' },
      warnings: [],
    });
  });
});

describe('the start timeout', () => {
  it.each([
    ['an address', {}, { storeUrl }, 30_000],
    ['a client of the application', {}, { store }, 30_000],
    ['the setting', { START_TIMEOUT_MS: ' "5000"\r' }, { store }, 5000],
    ['both', { START_TIMEOUT_MS: '5000' }, { storeUrl, lease: { startTimeoutMs: 0 } }, 0],
  ])('with %s', (_, settings, options, startTimeoutMs) => {
    expect(resolve(settings, options)).toMatchObject({ startTimeoutMs, warnings: [] });
  });

  it('stops start-up if it is wrong', () => {
    expect(() => resolve({ START_TIMEOUT_MS: '30s' })).toThrow(
      /^SNOWFLAKE_START_TIMEOUT_MS is "30s"/,
    );
  });
});

describe('a namespace', () => {
  it.each(['${APP_NAME}', 'orders-${STAGE}', '$(APP_NAME)', '$APP_NAME', '%APP_NAME%'])(
    'of %s is refused, with the safe way to change it',
    (NAMESPACE) => {
      expect(() => resolve({ NAMESPACE })).toThrow(/^SNOWFLAKE_NAMESPACE holds .*stop them all/);
    },
  );

  it.each(['redis://:hunter2@cache', `postgres://app:hunter2@db/${'x'.repeat(64)}`])(
    'with a password is refused, and not shown (%#)',
    (namespace) => {
      for (const start of [
        () => resolve({ NAMESPACE: namespace }),
        () => resolve({}, { store, lease: { namespace } }),
      ]) {
        expect(start).toThrow(/seems to hold a password/);
        expect(start).not.toThrow(/hunter2/);
      }
    },
  );

  it('is refused if it only looks like another, because its accent is a character of its own', () => {
    expect(() => resolve({ NAMESPACE: 'café'.normalize('NFD') })).toThrow(/accent.*stop them all/);
  });

  it.each(['café', 'us$-prices', 'https://orders.example'])('may be %s', (NAMESPACE) => {
    expect(resolve({ NAMESPACE })).toMatchObject({ terms: { namespace: NAMESPACE }, warnings: [] });
  });
});
