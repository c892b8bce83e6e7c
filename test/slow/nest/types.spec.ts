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

it('has types that need no cast, and that catch a misspelt field', () => {
  const source = `
    import { ConfigService } from '@nestjs/config';
    import { defineLayout, layouts, optionsFromConfig, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
    const counter = defineLayout({ fields: [{ name: 'sequence', bits: 52 }, { name: 'server', bits: 1 }] });
    declare const plain: SnowflakeService;
    declare const sony: SnowflakeService<typeof layouts.sonyflake>;
    declare const counting: SnowflakeService<typeof counter>;
    declare const strict: ConfigService<{ PORT: number }, true>;
    const date: Date = plain.decode('1').date;
    const machine: number = sony.decode('1').fields.machine;
    const order: { id: string }[] = plain.assignIds([{ id: '' }]);
    optionsFromConfig(strict);
    SnowflakeModule.forRoot({ layout: counter, node: { server: 1 } });
    SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig });
    SnowflakeModule.forRootAsync({ useFactory: () => ({ layout: 'sonyflake', node: { machine: 1 } }) });
    SnowflakeModule.forRootAsync({ useFactory: async () => ({ layout: counter, lease: { range: [0, 1] } }) });
    // @ts-expect-error
    sony.decode('1').fields.worker;
    // @ts-expect-error
    counting.decode('1').date;
    // @ts-expect-error
    SnowflakeModule.forRoot({ layout: 'sonyflake', node: { worker: 1 } });`;
  expect(typeErrors({ 'service.ts': source })).toEqual([]);
});
