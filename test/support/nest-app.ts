import { afterEach } from '@jest/globals';
import type { INestApplication, ModuleMetadata } from '@nestjs/common';
import { Test, type TestingModuleBuilder } from '@nestjs/testing';
import type { NodeStore } from 'nestjs-snowflake-id';
import request from 'supertest';

const open: { close(): Promise<void> }[] = [];
afterEach(() => Promise.all(open.splice(0).map((app) => app.close())));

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
  { adapter = undefined, setUp = (_app: INestApplication): unknown => undefined } = {},
) {
  const moduleRef = await compile(source);
  const app = adapter
    ? moduleRef.createNestApplication(adapter)
    : moduleRef.createNestApplication();
  open.splice(open.indexOf(moduleRef), 1, app);
  setUp(app);
  await app.listen(0, '127.0.0.1');
  return { app, logs: moduleRef.logs, http: request(await app.getUrl()) };
}

/** `store`, behind a switch that cuts it off, and with its calls counted. */
export function switchable(store: NodeStore) {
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
