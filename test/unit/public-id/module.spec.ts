import { inspect } from 'node:util';
import { afterEach, describe, expect, it } from '@jest/globals';
import { Injectable } from '@nestjs/common';
import { ModulesContainer, SerializedGraph } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { definePublicId, PublicIdModule } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { compile } from '../../support/nest-app.js';
import { AppModule } from './example/app.module.js';
import { OrderId } from './example/ids.js';
import { ID, OTHER_SECRET, plainEncode, PUBLIC_ID, SECRET } from './plain-format.js';

const OTHER_PUBLIC_ID = plainEncode(OTHER_SECRET, 'ord', BigInt(ID));
const ord = () => definePublicId({ prefix: 'ord' });
const compiled = (ids, keys, providers = []) =>
  compile({ imports: [PublicIdModule.forRoot({ ids, keys })], providers });
const started = async (ids, keys, providers = []) => (await compiled(ids, keys, providers)).init();

afterEach(() => {
  delete process.env.PUBLIC_ID_KEYS;
});

describe('PublicIdModule', () => {
  it('has the keys of an async factory ready from the first hook to the last', async () => {
    const type = ord();
    const seen = [];
    @Injectable()
    class Webhooks {
      onModuleInit = () => seen.push(type.encode(ID));
      onApplicationShutdown = this.onModuleInit;
    }
    const useFactory = async () => ({ keys: SECRET });
    const imports = [PublicIdModule.forRootAsync({ ids: [type], useFactory })];
    const app = await Test.createTestingModule({ imports, providers: [Webhooks] }).compile();
    await (await app.init()).close();
    expect([...seen, type.encode(ID)]).toEqual([PUBLIC_ID, PUBLIC_ID, PUBLIC_ID]);
  });

  it.each(['reference', 'deep-hash'] as const)(
    'gives each group of types its own keys, under %s module IDs',
    async (moduleIdGeneratorAlgorithm) => {
      const [orders, users] = [ord(), definePublicId({ prefix: 'usr' })];
      const imports = [
        PublicIdModule.forRoot({ ids: [orders], keys: SECRET }),
        PublicIdModule.forRoot({ ids: [users], keys: OTHER_SECRET }),
      ];
      await compile(Test.createTestingModule({ imports }, { moduleIdGeneratorAlgorithm }));
      expect([orders.encode(ID), users.encode(1n)]).toEqual([
        PUBLIC_ID,
        plainEncode(OTHER_SECRET, 'usr', 1n),
      ]);
    },
  );

  it('keeps the secret out of its metadata, the container and the graph', async () => {
    const module = PublicIdModule.forRoot({ ids: [ord()], keys: SECRET });
    const app = await Test.createTestingModule({ imports: [module] }).compile({ snapshot: true });
    const dump = inspect([module, app.get(ModulesContainer)], { depth: 12, showHidden: true });
    for (const text of [dump, app.get(SerializedGraph).toString()]) {
      expect([text.includes('PublicIdKeys:ord'), text.includes(SECRET)]).toEqual([true, false]);
    }
  });

  it.each<[string, () => unknown]>([
    ['There is no secret in the keys of PublicIdModule', () => ({ keys: undefined })],
    ['Key 1 in the keys of PublicIdModule has a secret of 5', () => ({ keys: 'short' })],
    ['must return { keys } and nothing else', () => SECRET],
    ['ids goes beside useFactory', () => ({ keys: SECRET, ids: [] })],
  ])('does not start when %s', async (cause, useFactory) => {
    const imports = [PublicIdModule.forRootAsync({ ids: [ord()], useFactory } as never)];
    const error = await compile({ imports }).catch((thrown) => thrown);
    expect(error.message).toContain(cause);
    expect(inspect(error)).not.toContain(SECRET);
  });

  it.each<[string, unknown]>([
    ['such as { ids }, not text', SECRET],
    ['needs ids', { ids: [], keys: SECRET }],
    ['If two files import each other', { ids: [undefined], keys: SECRET }],
    ['ids[0] of PublicIdModule needs a result of definePublicId()', { ids: ['ord'] }],
    ['have the prefix "ord"', { ids: [ord(), ord()], keys: SECRET }],
    ['Unknown PublicIdModule.forRoot option "secret"', { ids: [ord()], secret: SECRET }],
  ])('refuses its options: %s', (cause, options) => {
    expect(() => PublicIdModule.forRoot(options as never)).toThrow(cause);
  });

  it('needs a factory to be async', () => {
    expect(() => PublicIdModule.forRootAsync({ ids: [ord()] } as never)).toThrow(
      'needs a useFactory',
    );
  });
});

describe('applications that share a type in one process', () => {
  const RUNNING = 'has other keys from a PublicIdModule that is running';

  it('may run together with the same keys, and bar others until the last has closed', async () => {
    const type = ord();
    const [first, second] = [
      await started([type], SECRET),
      await started([type], [{ secret: SECRET }]),
    ];
    await first.close();
    await expect(started([type], OTHER_SECRET)).rejects.toThrow(RUNNING);
    await expect(started([type], `${SECRET},${OTHER_SECRET}@5`)).rejects.toThrow(RUNNING);
    expect(type.encode(ID)).toBe(PUBLIC_ID);
    await second.close();
    await started([type], OTHER_SECRET);
    expect(type.encode(ID)).toBe(OTHER_PUBLIC_ID);
  });

  it('are not barred by one that failed to start', async () => {
    const type = ord();
    const useFactory = () => new Promise((_, reject) => setTimeout(reject, 5, new Error('down')));
    await expect(compiled([type], SECRET, [{ provide: 'db', useFactory }])).rejects.toThrow('down');
    await started([type], OTHER_SECRET);
    expect(type.encode(ID)).toBe(OTHER_PUBLIC_ID);
  });

  it('each start with their own keys, if they were compiled together', async () => {
    const type = ord();
    const imports = [PublicIdModule.forRoot({ ids: [type], keys: OTHER_SECRET })];
    const first = await compiled([type], SECRET);
    const second = await Test.createTestingModule({ imports }).compile();
    await first.init();
    await expect(second.init()).rejects.toThrow(RUNNING);
    expect(type.encode(ID)).toBe(PUBLIC_ID);
  });

  it('cannot replace the keys that it was defined with', async () => {
    const type = definePublicId({ prefix: 'ord', keys: SECRET });
    await expect(started([type], OTHER_SECRET)).rejects.toThrow('was defined with other keys');
  });
});

describe('a unit test with SnowflakeTestingModule.forRoot', () => {
  it('gets keys from one more line, which the error names', async () => {
    const OrderId = ord();
    expect(() => OrderId.encode(ID)).toThrow("keys: 'test'.repeat(8) })");
    const moduleRef = await Test.createTestingModule({
      imports: [
        SnowflakeTestingModule.forRoot(),
        PublicIdModule.forRoot({ ids: [OrderId], keys: 'test'.repeat(8) }),
      ],
    }).compile();
    expect(OrderId.encode(ID)).toBe(plainEncode('test'.repeat(8), 'ord', BigInt(ID)));
    await moduleRef.close();
  });
});

describe('SnowflakeTestingModule.override', () => {
  const overridden = () =>
    compile(SnowflakeTestingModule.override(Test.createTestingModule({ imports: [AppModule] })));

  it('gives a fixed secret to an application that would not start without settings', async () => {
    await expect(compile({ imports: [AppModule] })).rejects.toThrow('PUBLIC_ID_KEYS');
    await overridden();
    expect(OrderId.encode(ID)).toBe(PUBLIC_ID);
  });

  it("keeps the application's keys, and refuses wrong ones", async () => {
    process.env.PUBLIC_ID_KEYS = OTHER_SECRET;
    await overridden();
    expect(OrderId.encode(ID)).toBe(OTHER_PUBLIC_ID);
    process.env.PUBLIC_ID_KEYS = 'short';
    await expect(overridden()).rejects.toThrow('has a secret of 5');
  });
});
