import { expect, it } from '@jest/globals';
import { typeErrors } from '../../support/type-check.js';

it('types the service for a layout with a timestamp, unless told of another', () => {
  const source = `
    import type { INestApplication } from '@nestjs/common';
    import { layouts, SnowflakeService, type CounterLayout } from 'nestjs-snowflake-id';

    declare const app: INestApplication;
    declare const sonyflake: SnowflakeService<typeof layouts.sonyflake>;
    declare const counter: SnowflakeService<CounterLayout>;

    const service: SnowflakeService = app.get(SnowflakeService);
    const date: Date = app.get(SnowflakeService).decode('1').date;
    const end: Date = app.get(SnowflakeService).layout.expiresAt;
    const machine: number = sonyflake.decode('1').fields.machine;
    // @ts-expect-error
    sonyflake.decode('1').fields.worker;
    // @ts-expect-error
    counter.decode('1').date;`;
  expect(typeErrors({ 'service-types.ts': source })).toEqual([]);
});

it("types a test's service to fit a constructor, with its layout's fields", () => {
  const source = `
    import type { SnowflakeService } from 'nestjs-snowflake-id';
    import { createTestSnowflakeService } from 'nestjs-snowflake-id/testing';
    const plain: SnowflakeService = createTestSnowflakeService({ node: { worker: 1 } });
    const sony: SnowflakeService = createTestSnowflakeService({ layout: 'sonyflake' });
    const date: Date = createTestSnowflakeService().decode('1').date;
    // @ts-expect-error
    createTestSnowflakeService({ layout: 'sonyflake' }).decode('1').fields.worker;`;
  expect(typeErrors({ 'test-service.ts': source })).toEqual([]);
});
