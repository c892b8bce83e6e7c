import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { fileStore } from 'nestjs-snowflake-id/core';
import { processHost } from '../../../lib/host.js';
import { resolveOptions } from '../../../lib/options/resolve-options.js';
import { KIND } from '../../../lib/stores/node-store.js';

const resolve = (options, env) => resolveOptions(options, processHost, { env });
const production = { NODE_ENV: 'production' };
const pod = { KUBERNETES_SERVICE_HOST: '127.0.0.1' };

describe('a fixed node without a store', () => {
  it.each([
    production,
    { NODE_ENV: 'staging', K_SERVICE: 'orders' },
    { AWS_LAMBDA_FUNCTION_NAME: 'orders' },
    { ECS_CONTAINER_METADATA_URI_V4: 'set' },
    { DYNO: 'web.1' },
  ])('is refused under %j, unless the address is "none"', (env) => {
    expect(() => resolve({ node: 7 }, env)).toThrow(
      /^node fixes the node at 7, and no store is set\. This process is deployed, as .*"none"/,
    );
    expect(() => resolve({ layout: 'mastodon' }, env)).toThrow(/has no node bits, and no store/);
    expect(resolve({ node: 7, storeUrl: 'none' }, env)).toMatchObject({ warnings: [] });
  });

  it.each([{}, { NODE_ENV: 'test', DYNO: 'ci' }, { NODE_ENV: 'development', ...pod }])(
    'is fine under %j',
    (env) => expect(resolve({ node: 7 }, env).warnings).toEqual([]),
  );

  it('gets a warning in a pod', () => {
    expect(resolve({ node: 7 }, pod).warnings).toEqual([expect.stringMatching(/in a pod/)]);
  });

  it('must be complete, also with "none"', () => {
    expect(() => resolve({ storeUrl: 'none' }, production)).toThrow(/^No node is set/);
  });
});

describe.each([
  ['by address', (path) => ({ storeUrl: `file:${path}` })],
  ['in code', (path) => ({ store: fileStore(path) })],
])('a file store %s', (_, at) => {
  it.each([
    [relative('.', '/var/lib/ids'), production, 'keeps the records: "file:/var/lib/ids"'],
    [join(tmpdir(), 'ids'), production, 'temporary folder'],
    ['/var/lib/snowflake', { ...production, ...pod }, 'KUBERNETES_SERVICE_HOST'],
    ['/var/lib/snowflake', { K_SERVICE: 'orders' }, 'disk of its own'],
  ])('is refused at %s under %j', (path, env, cause) => {
    expect(() => resolve(at(path), env)).toThrow(cause);
  });

  it.each([
    ['/var/lib/snowflake', production],
    [`${tmpdir()}-not/ids`, production],
    ['.snowflake', {}],
    ['.snowflake', { NODE_ENV: 'test', ...pod }],
  ])('is fine at %s under %j', (path, env) => {
    expect(resolve(at(path), env)).toMatchObject({ terms: { fenceMode: 'on' }, warnings: [] });
  });

  it('is refused on Windows only when deployed', () => {
    const { platform } = process;
    Object.defineProperty(process, 'platform', { value: 'win32' });
    try {
      expect(() => resolve(at('/var/lib/snowflake'), production)).toThrow('POSIX file system');
      expect(resolve(at('.snowflake'), {}).warnings).toEqual([]);
    } finally {
      Object.defineProperty(process, 'platform', { value: platform });
    }
  });

  it('gets a warning in a pod', () => {
    expect(resolve(at('.snowflake'), pod).warnings).toEqual([expect.stringMatching(/in a pod/)]);
  });
});

describe('the fence', () => {
  const postgres = { storeUrl: 'postgres://127.0.0.1:1/orders' };
  const redis = { storeUrl: 'redis://127.0.0.1:1' };
  const custom = { store: { read() {}, compareAndSet() {} } };

  it.each([
    ['strict', postgres, production],
    ['strict', { ...postgres, maxDriftMs: 5000 }, production],
    ['strict', custom, production],
    ['strict', redis, {}],
    ['strict', { store: { ...custom.store, [KIND]: 'redis' } }, {}],
    ['on', postgres, {}],
    ['on', postgres, pod],
    ['on', redis, { NODE_ENV: 'test' }],
    ['on', redis, { NODE_ENV: 'development' }],
    ['on', { ...redis, lease: { fence: 'on' } }, production],
    ['off', { ...redis, lease: { fence: 'off' } }, production],
  ])('is %s for %j under %j', (fenceMode, options, env) => {
    expect(resolve(options, env).terms.fenceMode).toBe(fenceMode);
  });
});
