import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { ConfigModule, ConfigService, registerAs } from '@nestjs/config';
import { Test } from '@nestjs/testing';
import { createGenerator, layouts, optionsFromConfig, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { z } from 'zod';
import { compile, folder, startFrom, switchableStore } from '../../support/nest-app.js';

afterEach(() => void jest.restoreAllMocks());

/** Makes a new folder with `files` the working directory. */
function workIn(files: Record<string, string>) {
  const home = folder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(home, name), text);
  jest.spyOn(process, 'cwd').mockReturnValue(home);
  return home;
}

describe('a script', () => {
  it('gets the settings of the service from process.env', async () => {
    Object.assign(process.env, { SNOWFLAKE_NODE: '5', SNOWFLAKE_EPOCH: '2025-01-01' });
    const ids = await createGenerator(optionsFromConfig(process.env));
    expect([ids.status().node, ids.layout.epoch]).toEqual([5, Date.UTC(2025, 0)]);
    await ids.close();
  });

  it('does not start if it has not loaded the settings in .env', async () => {
    workIn({ '.env': 'SNOWFLAKE_EPOCH=2025-01-01' });
    await expect(createGenerator(optionsFromConfig(process.env, { node: 5 }))).rejects.toThrow(
      /^SNOWFLAKE_EPOCH=2025-01-01 has no effect.*--env-file=\.env/,
    );
  });
});

describe('a # in .env', () => {
  const start = (line) => {
    workIn({ '.env': line });
    return startFrom('', optionsFromConfig, { envFilePath: undefined });
  };

  it('stops start-up at once if it cuts a password short', async () => {
    const error = await start('SNOWFLAKE_STORE_URL=postgres://127.0.0.1:1#kq@db/x').catch((e) => e);
    expect(error.message).toMatch(/^SNOWFLAKE_STORE_URL is cut short.*%23/);
    expect(error.message).not.toContain('kq');
  });

  it('is fine at the start of a comment', async () => {
    const { warnings } = await start(`SNOWFLAKE_STORE_URL=file://${folder()}#ask ops@example`);
    expect(warnings).toEqual([]);
  });
});

describe('a setting that a spread drops', () => {
  const text = 'SNOWFLAKE_NAMESPACE=orders\nSNOWFLAKE_LEASE_MS=30000';
  const own = () => ({ store: switchableStore(), lease: { range: [16, 1023] as const } });
  const spread = (config) => ({ ...optionsFromConfig(config), ...own() });

  it('stops start-up, with the change that keeps the records first', () =>
    expect(startFrom(text, spread)).rejects.toThrow(
      /SNOWFLAKE_NAMESPACE=orders has no effect.* already run without it, remove it.*optionsFromConfig\(config, \{ lease \}\).*\n.*SNOWFLAKE_LEASE_MS=30000/,
    ));

  it.each([
    ['a spread', (config) => ({ ...optionsFromConfig(config, { node: 1 }), epoch: undefined })],
    ['an empty override', (config) => optionsFromConfig(config, { node: 1, epoch: '' })],
  ])('stops start-up if %s drops the epoch', (_, useFactory) =>
    expect(startFrom('SNOWFLAKE_EPOCH=2025-01-01', useFactory)).rejects.toThrow(
      /^SNOWFLAKE_EPOCH=2025-01-01 has no effect/,
    ),
  );

  it("gets a warning if it is the tick, and the code's layout wins", async () => {
    const { snowflake, warnings } = await startFrom('SNOWFLAKE_TICK_MS=10', (config) =>
      optionsFromConfig(config, { node: 1, layout: 'discord' }),
    );
    expect(snowflake.layout).toBe(layouts.discord);
    expect(warnings).toEqual([expect.stringMatching(/^SNOWFLAKE_TICK_MS has no effect/)]);
  });

  it.each([
    ['kept by the merging form', {}, 'orders'],
    ['overridden on purpose', { namespace: 'events' }, 'events'],
  ])('is fine when it is %s', async (_, lease, namespace) => {
    const { snowflake, warnings } = await startFrom(text, (config) =>
      optionsFromConfig(config, { store: switchableStore(), lease }),
    );
    expect([snowflake.status().lease.namespace, warnings]).toEqual([namespace, []]);
  });

  it('gets no warning from the testing module, which uses no lease', async () => {
    Object.assign(process.env, { SNOWFLAKE_NAMESPACE: 'orders', SNOWFLAKE_EPOC: '2026-01-01' });
    const imports = [
      SnowflakeModule.forRootAsync({ useFactory: () => spread(new ConfigService()) }),
    ];
    const app = await compile(
      SnowflakeTestingModule.override(Test.createTestingModule({ imports })),
    );
    expect(app.logs).toEqual([]);
  });
});

describe('a setting that ConfigModule withholds', () => {
  const text = 'SNOWFLAKE_NODE=1\nSNOWFLAKE_EPOCH=2025-01-01';
  const stripping = (env) => z.object({ SNOWFLAKE_NODE: z.string().optional() }).parse(env);

  function startBeside(dotEnv: string, options: object) {
    workIn({ '.env': dotEnv });
    return startFrom('', optionsFromConfig, { envFilePath: undefined, ...options });
  }

  it.each(['SNOWFLAKE_EPOCH=2025-01-01', 'SNOWFLAKE_LEASE_RANGE=16-1023', 'SNOWFLAKE_RANGE=1-2'])(
    'stops start-up if validate strips %s from .env',
    (line) =>
      expect(startBeside(`SNOWFLAKE_NODE=1\n${line}`, { validate: stripping })).rejects.toThrow(
        `${line} has no effect`,
      ),
  );

  it('stops start-up through registerAs too', async () => {
    workIn({ '.env': 'SNOWFLAKE_NAMESPACE=orders' });
    const store = switchableStore();
    const ids = registerAs('ids', () => optionsFromConfig(new ConfigService(), { store }));
    const imports = [
      ConfigModule.forRoot({ validate: stripping }),
      SnowflakeModule.forRootAsync(ids.asProvider()),
    ];
    await expect(compile({ imports })).rejects.toThrow(
      /^SNOWFLAKE_NAMESPACE=orders .* in \.env.*z\.looseObject/,
    );
    expect(store.calls).toBe(0);
  });

  it('stops start-up if it is in the environment, which ConfigService skips', async () => {
    process.env.SNOWFLAKE_EPOCH = '2025-01-01';
    const options = { validate: stripping, skipProcessEnv: true };
    await expect(startBeside('SNOWFLAKE_NODE=1', options)).rejects.toThrow(
      /^SNOWFLAKE_EPOCH=.* the environment/,
    );
  });

  it('is named in the error, if start-up fails for the lack of it', () =>
    expect(
      startBeside(`SNOWFLAKE_STORE_URL=file:${folder()}`, { validate: stripping }),
    ).rejects.toThrow(
      /No node is set[^]*SNOWFLAKE_STORE_URL has no effect, because it is in \.env/,
    ));

  it('is found in another file, if ConfigService knows its path', async () => {
    const path = join(folder(), 'staging.env');
    writeFileSync(path, '\uFEFFSNOWFLAKE_EPOCH="2025-01-01"\r\n');
    const useFactory = (config) => (config.setEnvFilePaths([path]), optionsFromConfig(config));
    await expect(startFrom(text, useFactory, { validate: stripping })).rejects.toThrow(
      /^SNOWFLAKE_EPOCH=.*staging\.env/,
    );
  });

  it('is looked for in the file of the stage that was loaded, and not in a stray .env', async () => {
    const start = (staged) => {
      const home = workIn({
        '.env': 'SNOWFLAKE_NODE=1\nSNOWFLAKE_NAMESPACE=dev',
        '.env.test': staged,
      });
      const envFilePath = join(home, '.env.test');
      return startFrom('', optionsFromConfig, { envFilePath, validate: stripping });
    };
    expect((await start('SNOWFLAKE_NODE=2')).warnings).toEqual([]);
    await expect(start('SNOWFLAKE_NODE=2\nSNOWFLAKE_EPOCH=2025-01-01')).rejects.toThrow(
      /^SNOWFLAKE_EPOCH=.* in \.env\.test[^\n]*$/,
    );
  });

  it('is read through a loose schema', async () => {
    const { snowflake, warnings } = await startBeside(text, {
      validate: (env) => z.looseObject({}).parse(env),
    });
    expect([snowflake.layout.epoch, warnings]).toEqual([Date.UTC(2025, 0), []]);
  });

  it('gets no warning for a .env that an application without a validator ignores', async () => {
    process.env.SNOWFLAKE_NODE = '1';
    expect((await startBeside(text, { ignoreEnvFile: true })).warnings).toEqual([]);
  });

  it('gets no warning from named generators that have options or settings of their own', async () => {
    Object.assign(process.env, { SNOWFLAKE_NODE: '1', SNOWFLAKE_EPOCH: '2025-01-01' });
    const { logs } = await compile({
      imports: [
        ConfigModule.forRoot({ isGlobal: true, ignoreEnvFile: true }),
        SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig }),
        SnowflakeModule.forRoot({ name: 'events', node: 2 }),
        SnowflakeModule.forRoot({
          name: 'audit',
          ...optionsFromConfig(new Map([['SNOWFLAKE_NODE', 3]])),
        }),
      ],
    });
    expect(logs.filter((line) => !line.startsWith('log'))).toEqual([]);
  });
});

describe('a variable that is nearly a setting', () => {
  const start = (text, overrides = {}) =>
    startFrom(text, (config) =>
      optionsFromConfig(config, { store: switchableStore(), ...overrides }),
    );

  it.each([
    ['SNOWFLAKE_EPOC', 'EPOCH'],
    ['SNOWFLAKE_EPCOH', 'EPOCH'],
    ['SNOWFLAKE_EPOCH_MS', 'EPOCH'],
    ['SNOWFLAKE_ID_EPOCH', 'EPOCH'],
    ['SNOWFAKE_EPOCH', 'EPOCH'],
    ['SNOWFLAKE_WORKER_ID', 'NODE'],
    ['SNOWFLAKE_NODE_ID', 'NODE'],
    ['SNOWFLAKE_NAME_SPACE', 'NAMESPACE'],
    ['SNOWFLAKE_LEASE_NAMESPACE', 'NAMESPACE'],
    ['SNOWFLAKE_TICK', 'TICK_MS'],
    ['SNOWFLAKE_RANGE', 'LEASE_RANGE'],
  ])('%s stops start-up, and the error names SNOWFLAKE_%s', async (name, meant) => {
    const error = await start(`${name}=1735689600000`).catch((error) => error);
    delete process.env[name];
    expect(error.message).toMatch(
      new RegExp(`^${name}=\\d+ has no effect.* SNOWFLAKE_${meant}\\b`),
    );
  });

  it('is named in the error, without its value, if start-up fails for the lack of it', async () => {
    const { message } = await startFrom('SNOWFLAKE_STORE_URI=redis://:hunter2@127.0.0.1:1').catch(
      (error) => error,
    );
    expect(message).toMatch(/SNOWFLAKE_STORE_URI has no effect.* SNOWFLAKE_STORE_URL/);
    expect(message).not.toContain('hunter2');
  });

  it("is left alone if it is the data warehouse's, or from a Kubernetes service", async () => {
    const names = `ACCOUNT USER PASSWORD ROLE WAREHOUSE DATABASE SCHEMA REGION HOST URL HOME STAGE MODE TOKEN
      PORT PORT_80_TCP SERVICE_HOST SERVICE_PORT NODE_PORT STORE_PORT STORE_SERVICE_HOST ID_PORT WORKER_PORT`;
    const text = names.replace(/\s*(\w+)/g, 'SNOWFLAKE_$1=1\n');
    expect((await startFrom(`${text}SNOWFLAKE_STORE_URL=file:${folder()}`)).warnings).toEqual([]);
  });

  it.each([
    ['is empty', 'SNOWFLAKE_EPOC=', {}],
    ['stands beside the real one', 'SNOWFLAKE_TICK=10\nSNOWFLAKE_TICK_MS=10', {}],
    ['may be read by the program itself', 'SNOWFLAKE_WORKER_ID=3', { node: 3 }],
  ])('is left alone if it %s', async (_, text, overrides) => {
    expect((await start(text, overrides)).warnings).toEqual([]);
  });
});
