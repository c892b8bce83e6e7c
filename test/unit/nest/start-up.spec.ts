import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Injectable, Module, Scope } from '@nestjs/common';
import {
  defineLayout,
  fileStore,
  optionsFromConfig,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { compile, folder, serve, startFrom, switchableStore } from '../../support/nest-app.js';

const start = (...all) =>
  compile({ imports: all.map((options) => SnowflakeModule.forRoot(options)) });

describe('the line at start-up', () => {
  const lease = { namespace: 'orders' };
  const counter = defineLayout({ name: 'count', fields: [{ name: 'sequence', bits: 40 }] });
  const layout = 'layout "twitter", epoch 2025-01-01T00:00:00.000Z; not deployed';

  it.each([
    [
      () => ({ storeUrl: `file:${folder()}`, lease }),
      `Reserved node 7 in namespace "orders" (file store, ${layout}). Records: directory "/…".`,
    ],
    [
      () => ({ store: fileStore(folder()) }),
      `Reserved node 7 in namespace "default" (file store, ${layout}). Records: directory "/…".`,
    ],
    [
      () => ({ store: switchableStore(), lease }),
      `Reserved node 7 in namespace "orders" (custom store, ${layout}).`,
    ],
    [() => ({}), `Using node 7 (no store, ${layout}).`],
    [
      () => ({ store: fileStore(folder()), layout: counter, epoch: undefined, node: undefined }),
      'Counting on node 0 from 1 in namespace "default" (file store, layout "count"; not deployed). Records: directory "/…".',
    ],
  ])('tells what is in force (%#)', async (options, line) => {
    const { logs } = await start({ node: 7, epoch: '2025-01-01', ...options() });
    const withoutFolder = logs.map((log) => log.replace(/"\/.*snowflake-nest-\w+"/, '"/…"'));
    expect(withoutFolder).toEqual([`log [Snowflake] ${line}`]);
  });
});

describe('a layout other than the pinned one', () => {
  it('has a way out after a first start with a wrong epoch', async () => {
    const store = `SNOWFLAKE_STORE_URL=file:${folder()}`;
    const first = await startFrom(store);
    await first.snowflake.close();
    const { message } = await startFrom(`${store}\nSNOWFLAKE_EPOCH=2025-01-01`).catch(
      (error) => error,
    );
    expect(message).toMatch(
      /has the epoch 2025-01-01.* Set SNOWFLAKE_EPOCH.* to 2010-11-04.*"A wrong epoch was deployed"/,
    );
    const { snowflake } = await startFrom(
      `${store}\nSNOWFLAKE_EPOCH=2025-01-01\nSNOWFLAKE_NAMESPACE=second`,
    );
    expect(snowflake.layout.epoch).toBe(Date.UTC(2025, 0));
  });

  it('has a way out for two named generators', async () => {
    const config = new Map([['SNOWFLAKE_STORE_URL', `file:${folder()}`]]);
    const events = (lease?) => ({
      name: 'events',
      ...optionsFromConfig(config, { layout: 'sonyflake', lease }),
    });
    await start(optionsFromConfig(config));
    await expect(start(events())).rejects.toThrow(
      /^Generator "events".*lease\.namespace of its own/,
    );
    const { logs } = await start(optionsFromConfig(config), events({ namespace: 'events' }));
    expect(logs).toContainEqual(expect.stringMatching(/namespace "events".*"sonyflake"/));
  });
});

describe('a layout without node bits', () => {
  it('starts with a warning, unless node 0 or a store says that this is the only generator', async () => {
    const { logs } = await start({ layout: 'mastodon' });
    expect(logs[0]).toMatch(/^warn .*"mastodon" has no node bits.*"none"/);
    for (const options of [{ node: 0 }, { store: switchableStore() }]) {
      expect((await start({ layout: 'mastodon', ...options })).logs.join()).not.toContain('warn');
    }
  });

  it('does not send a second generator to look for another node', async () => {
    const options = { layout: 'mastodon', store: switchableStore(), lease: { durationMs: 3000 } };
    await start(options);
    const { message } = await start(options).catch((error) => error);
    expect(message).toMatch(/in use by .* only one generator can run/);
    expect(message).not.toMatch(/own node|leave node out/);
  });
});

describe('a fixed node whose last process ran no shutdown hook', () => {
  it('names enableShutdownHooks() and nest start --watch while it waits', async () => {
    const store = fileStore(folder());
    await store.compareAndSet(
      'nodes:0:default',
      '7',
      null,
      `v1 ${Date.now() + 60_000} abc laptop:1`,
    );
    const messages = [];
    const onEvent = async ({ type, message }) => {
      if (type !== 'lease-waiting') return;
      messages.push(message);
      const { values } = await store.read('nodes:0:default', '7');
      await store.compareAndSet('nodes:0:default', '7', values[7], 'v1 1 0 laptop:1');
    };
    await start({ node: 7, store, onEvent });
    expect(messages).toEqual([
      expect.stringMatching(/nest start --watch.*app\.enableShutdownHooks\(\)/),
    ]);
  });
});

describe('a request-scoped dependency of the options factory', () => {
  @Controller()
  class IdsController {
    constructor(private readonly snowflake: SnowflakeService) {}

    @Get()
    next() {
      return this.snowflake.nextId();
    }
  }

  function serveWith(options, scope = Scope.REQUEST) {
    @Injectable({ scope })
    class Tenant {}
    @Injectable()
    class Settings {
      constructor(readonly tenant: Tenant) {}
    }
    @Module({ providers: [Tenant, Settings], exports: [Settings] })
    class SettingsModule {}
    const root = SnowflakeModule.forRootAsync({
      imports: [SettingsModule],
      inject: [Settings],
      useFactory: () => options,
    });
    return serve({ imports: [root], controllers: [IdsController] });
  }

  it('stops start-up, with a fixed node too', () =>
    expect(serveWith({ node: 1 })).rejects.toThrow(
      /request-scoped.*only providers that are singletons/,
    ));

  it('stops start-up before a node is leased', async () => {
    const store = switchableStore();
    await expect(serveWith({ store })).rejects.toThrow('request-scoped');
    expect(store.calls).toBe(0);
  });

  it('is not confused with a transient one', async () => {
    const { http, logs } = await serveWith({ store: switchableStore() }, Scope.TRANSIENT);
    await http.get('/').expect(200);
    expect(logs).toEqual([expect.stringContaining('Reserved node')]);
  });
});
