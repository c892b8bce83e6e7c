import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach } from '@jest/globals';
import type { INestApplication, ModuleMetadata } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { Test, type TestingModuleBuilder } from '@nestjs/testing';
import {
  fileStore,
  optionsFromConfig,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import request from 'supertest';

const open: { close(): Promise<void> }[] = [];
const folders: string[] = [];

afterEach(async () => {
  await Promise.all(open.splice(0).map((app) => app.close()));
  for (const path of folders.splice(0)) rmSync(path, { recursive: true, maxRetries: 5 });
  // ConfigModule copies a .env file into the environment.
  for (const key of Object.keys(process.env)) {
    if (key.startsWith('SNOWFLAKE_')) delete process.env[key];
  }
});

/** A new directory, which is removed after the test. */
export function folder() {
  folders.push(mkdtempSync(join(tmpdir(), 'snowflake-nest-')));
  return folders.at(-1);
}

/** A logger that keeps its lines as `level [context] message`. */
function recorder(lines: string[]) {
  const level =
    (name) =>
    (message, ...rest) => {
      if (String(rest.at(-1)).startsWith('Snowflake'))
        lines.push(`${name} [${rest.at(-1)}] ${message}`);
      else if (name === 'error') lines.push(`error ${message}`);
    };
  return { log: level('log'), warn: level('warn'), error: level('error') };
}

/** A module without a server, which is closed after the test. */
export async function compile(source: ModuleMetadata | TestingModuleBuilder) {
  const logs: string[] = [];
  const builder = 'compile' in source ? source : Test.createTestingModule(source);
  const moduleRef = await builder.setLogger(recorder(logs)).compile();
  open.push(moduleRef);
  return Object.assign(moduleRef, { logs });
}

/** An application that listens on loopback until the test ends. */
export async function serve(
  source: ModuleMetadata | TestingModuleBuilder,
  {
    adapter,
    setUp,
  }: { adapter?: AbstractHttpAdapter; setUp?: (app: INestApplication) => unknown } = {},
) {
  const moduleRef = await compile(source);
  const app = adapter
    ? moduleRef.createNestApplication(adapter)
    : moduleRef.createNestApplication();
  open.splice(open.indexOf(moduleRef), 1, app);
  setUp?.(app);
  await app.listen(0, '127.0.0.1');
  return { app, logs: moduleRef.logs, http: request(await app.getUrl()) };
}

/** A new file store, behind a switch that cuts it off, and with its calls counted. */
export function switchableStore() {
  const store = fileStore(folder());
  const pass =
    (method) =>
    async (...args) => {
      result.calls++;
      if (result.down) throw new Error('connect ECONNREFUSED db.internal:5432');
      return store[method](...args);
    };
  const result = {
    down: false,
    calls: 0,
    read: pass('read'),
    compareAndSet: pass('compareAndSet'),
  };
  return result;
}

/** Waits until `check` stops throwing. */
export async function eventually(check: () => unknown) {
  for (const deadline = Date.now() + 30_000; ; await sleep(20)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** `SnowflakeModule`, set up from the text of a .env file. */
export function fromDotEnv(text: string, useFactory = optionsFromConfig, configOptions = {}) {
  const envFilePath = join(folder(), '.env');
  writeFileSync(envFilePath, text);
  return SnowflakeModule.forRootAsync({
    imports: [ConfigModule.forRoot({ envFilePath, ...configOptions })],
    inject: [ConfigService],
    useFactory,
  });
}

/** The service that `fromDotEnv` starts, and the warnings of its start-up. */
export async function startFrom(...args: Parameters<typeof fromDotEnv>) {
  const app = await compile({ imports: [fromDotEnv(...args)] });
  const warnings = app.logs.flatMap((line) => /^warn \S+ (.*)/s.exec(line)?.[1] ?? []);
  return { snowflake: app.get(SnowflakeService), warnings };
}
