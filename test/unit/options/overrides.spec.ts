import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { ConfigModule, ConfigService, registerAs } from '@nestjs/config';
import {
  createGenerator,
  fileStore,
  getSnowflakeToken,
  optionsFromConfig,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { compile, folder, startFrom, switchableStore } from '../../support/nest-app.js';

const config = (settings) =>
  new Map(Object.entries(settings).map(([name, value]) => [`SNOWFLAKE_${name}`, value]));

describe('optionsFromConfig with overrides', () => {
  const settings = config({ NODE: '3', NAMESPACE: 'orders', LEASE_MS: '30000' });

  it('merges lease key by key, and lets an override win', () => {
    const lease = { durationMs: 9000, range: [1, 2] } as const;
    expect(optionsFromConfig(settings, { node: 4, lease })).toMatchObject({
      node: 4,
      lease: { namespace: 'orders', ...lease },
    });
  });

  it('keeps a setting whose override is undefined', () => {
    const options = optionsFromConfig(settings, {
      node: undefined,
      lease: { namespace: undefined },
    });
    expect(options).toMatchObject({ node: 3, lease: { namespace: 'orders' } });
  });

  it.each([
    [
      new (class DataSource {
        node = 9;
      })(),
    ],
    ['text'],
    [null],
    [[1]],
  ])('ignores %p, which Nest may have injected', (other) =>
    expect(Object.keys(optionsFromConfig(settings, other as never))).toEqual(['node', 'lease']),
  );

  it('takes injected options for overrides as a bare factory', async () => {
    const ids = registerAs('ids', () => ({ node: 9 }));
    const root = SnowflakeModule.forRootAsync({
      imports: [ConfigModule.forRoot({ load: [ids, () => ({ SNOWFLAKE_NODE: 3 })] })],
      inject: [ConfigService, ids.KEY],
      useFactory: optionsFromConfig,
    });
    expect((await compile({ imports: [root] })).get(SnowflakeService).status().node).toBe(9);
  });

  it.each([
    [{ leas: {} }, 'Unknown option "leas"'],
    [{ lease: 5 }, 'lease is 5'],
    [{ node: 5000 }, /^node is 5000/],
  ])('refuses the overrides %j', (overrides, message) =>
    expect(createGenerator(optionsFromConfig(settings, overrides as never))).rejects.toThrow(
      message,
    ),
  );
});

describe('the settings that are no keys of the result', () => {
  it('are all that the one line needs, as people type them', async () => {
    const { snowflake, warnings } = await startFrom(
      `SNOWFLAKE_STORE_URL = "file:${folder()}"\r\nSNOWFLAKE_LEASE_RANGE=16 - 16\r\nSNOWFLAKE_FENCE=Strict `,
    );
    expect(snowflake.status()).toMatchObject({ node: 16, lease: { state: 'held' } });
    expect(warnings[0]).toMatch(/new or wiped/);
  });

  it.each([
    ['before', (own, read) => ({ ...own, ...read() })],
    ['after', (own, read) => ({ ...read(), ...own })],
    ['as overrides of', (own, read) => read(own)],
  ])('replace no option that is given %s them', async (_, join) => {
    const [theirs, ours] = [folder(), folder()];
    const text = `SNOWFLAKE_STORE_URL=file:${theirs}\nSNOWFLAKE_LEASE_RANGE=16-16\nSNOWFLAKE_FENCE=strict`;
    for (const own of [{ store: fileStore(ours) }, { storeUrl: `file:${ours}` }]) {
      const lease = { namespace: Object.keys(own)[0], range: [5, 5], fence: 'on' };
      const { snowflake, warnings } = await startFrom(text, (config) =>
        join({ ...own, lease }, (overrides) => optionsFromConfig(config, overrides)),
      );
      expect(snowflake.status()).toMatchObject({ node: 5, lease: { namespace: lease.namespace } });
      expect(warnings).toEqual([]);
    }
    expect((await fileStore(theirs).read('pins:storeUrl')).values).toEqual({});
    expect((await fileStore(ours).read('pins:storeUrl')).values).not.toEqual({});
  });

  it('fill each key that a lease in code leaves out, and do not change that object', async () => {
    const lease = Object.freeze({ namespace: 'orders' });
    const { snowflake } = await startFrom('SNOWFLAKE_LEASE_RANGE=16-16', (config) => ({
      ...optionsFromConfig(config),
      store: switchableStore(),
      lease,
    }));
    expect(snowflake.status()).toMatchObject({ node: 16, lease });
  });

  it.each([
    ['as an override', (read) => read({ storeUrl: '' })],
    ['after a spread', (read) => ({ ...read(), storeUrl: '' })],
  ])('are not hidden by empty text %s', async (_, join) => {
    const { snowflake } = await startFrom(
      `SNOWFLAKE_NODE=3\nSNOWFLAKE_STORE_URL=file:${folder()}`,
      (config) => join((overrides) => optionsFromConfig(config, overrides)),
    );
    expect(snowflake.status()).toMatchObject({ node: 3, lease: { state: 'held' } });
  });

  it('may be wrong where the code has its own option', async () => {
    const { warnings } = await startFrom(
      'SNOWFLAKE_FENCE=true\nSNOWFLAKE_STORE_URL=s3://b',
      (config) => optionsFromConfig(config, { store: switchableStore(), lease: { fence: 'on' } }),
    );
    expect(warnings).toEqual([]);
  });

  it.each([
    [{ STORE_URL: 's3://bucket' }, /^SNOWFLAKE_STORE_URL does not start as/],
    [{ LEASE_RANGE: '16,1023' }, /^SNOWFLAKE_LEASE_RANGE is "16,1023".* 16-1023/],
    [{ LEASE_RANGE: '16-1024' }, /^SNOWFLAKE_LEASE_RANGE is 16-1024.*end at 1023/],
    [{ FENCE: 'true' }, /^SNOWFLAKE_FENCE is "true"/],
    [{ STORE_URL: '' }, /^No node is set\b[^:]*\. Set SNOWFLAKE_STORE_URL/],
  ])('stop start-up on %j', (settings, message) => {
    const options = optionsFromConfig(config({ STORE_URL: `file:${folder()}`, ...settings }));
    return expect(createGenerator(options)).rejects.toThrow(message);
  });
});

describe('a password', () => {
  const url = 'postgres://app:hunter2@127.0.0.1:1/orders?sslmode=disable';
  const start = async (make) => createGenerator(make());

  it.each<[string, () => unknown]>([
    ...['LAYOUT', 'EPOCH', 'TICK_MS', 'NODE', 'LEASE_MS', 'LEASE_RANGE', 'FENCE'].map(
      (name): [string, () => unknown] => [
        `in SNOWFLAKE_${name}`,
        () => optionsFromConfig(config({ STORE_URL: url, [name]: url })),
      ],
    ),
    ['in store', () => optionsFromConfig(config({}), { store: url } as never)],
    ['in place of the config', () => optionsFromConfig(url as never)],
    ['in place of the options', () => url],
  ])('%s is in no error', async (_, make) => {
    const error = await start(make).catch((error) => error);
    expect(error.code).toBe('SNOWFLAKE_CONFIG');
    expect(inspect(error)).not.toContain('hunter2');
  });

  it('is not in the options that someone logs', () => {
    const options = optionsFromConfig(config({ STORE_URL: url }));
    expect(inspect(options, { depth: 9 }) + JSON.stringify(options)).not.toContain('hunter2');
  });
});

describe('registerAs', () => {
  it('gives the settings and its own options through asProvider()', async () => {
    process.env.SNOWFLAKE_STORE_URL = `file:${folder()}`;
    const idConfig = registerAs('ids', () =>
      optionsFromConfig(new ConfigService(), { lease: { range: [16, 1023] } }),
    );
    const eventConfig = registerAs('events', () => ({ layout: 'sonyflake' as const, node: 2 }));
    const app = await compile({
      imports: [
        SnowflakeModule.forRootAsync(idConfig.asProvider()),
        SnowflakeModule.forRootAsync({ name: 'events', ...eventConfig.asProvider() }),
      ],
    });
    expect(app.get(SnowflakeService).status().node).toBeGreaterThanOrEqual(16);
    expect(app.get(getSnowflakeToken('events')).status()).toMatchObject({ node: 2, lease: null });
  });
});
