import { describe, expect, it } from '@jest/globals';
import {
  ClassSerializerInterceptor,
  Controller,
  Get,
  SerializeOptions,
  StandardSchemaSerializerInterceptor,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { Expose, Type } from 'class-transformer';
import { PublicIdModule, type InternalId } from 'nestjs-snowflake-id';
import { ExposePublicId, IsPublicId } from 'nestjs-snowflake-id/class-validator';
import { z } from 'zod';
import { serve } from '../../support/nest-app.js';
import { OrderId } from './example/ids.js';
import { ID, PUBLIC_ID, SECRET } from './plain-format.js';

class OrderView {
  @ExposePublicId(OrderId) id!: InternalId<'ord'>;
}

class Page {
  @Expose() @Type(() => OrderView) items?: OrderView[];
  @ExposePublicId(OrderId) ids?: InternalId<'ord'>[];
  @ExposePublicId(OrderId) next?: InternalId<'ord'> | null;
  @ExposePublicId(OrderId, { groups: ['staff'] }) flagged?: InternalId<'ord'>;
}

const SAFE = { type: OrderView, excludeExtraneousValues: true };
const instance = Object.assign(new OrderView(), { id: ID });

/** The response of a handler that returns `result`. */
async function respond(
  result,
  options = {},
  interceptors: Function[] = [ClassSerializerInterceptor],
) {
  @Controller()
  class OneController {
    @Get() @SerializeOptions(options) find() {
      return result;
    }
  }
  const imports = [PublicIdModule.forRoot({ ids: [OrderId], keys: SECRET })];
  const setUp = (app) =>
    app.useGlobalInterceptors(
      ...interceptors.map((Class) => Reflect.construct(Class, [new Reflector()])),
    );
  const { http } = await serve({ imports, controllers: [OneController] }, { setUp });
  return http.get('/');
}

describe('@ExposePublicId', () => {
  it.each([
    ['an instance', instance],
    ['a plain row', { id: ID }],
    ['a row with a bigint', { id: BigInt(ID) }],
    ['a row with an ID that the view does not name', { id: ID, userId: ID }],
  ])('sends no raw ID from %s, with the options that the docs show', async (_name, row) => {
    expect((await respond(row, SAFE)).body).toEqual({ id: PUBLIC_ID });
    expect(row.id.toString()).toBe(ID);
  });

  it('encodes lists and nested rows, passes null, and keeps to its groups', async () => {
    const page = { items: [{ id: ID }], ids: [ID, ID], next: null, flagged: ID };
    const sent = { items: [{ id: PUBLIC_ID }], ids: [PUBLIC_ID, PUBLIC_ID], next: null };
    const options = { ...SAFE, type: Page };
    expect((await respond([page], options)).body).toEqual([sent]);
    expect((await respond(page, { ...options, groups: ['staff'] })).body).toEqual({
      ...sent,
      flagged: PUBLIC_ID,
    });
  });

  it('encodes once under two interceptors', async () => {
    const twice = [ClassSerializerInterceptor, ClassSerializerInterceptor];
    expect((await respond({ id: ID }, SAFE, twice)).body).toEqual({ id: PUBLIC_ID });
  });

  it('fails the response rather than send what it cannot encode', async () => {
    expect((await respond({ id: Number(ID) }, SAFE)).body).toEqual({
      statusCode: 500,
      message: 'Internal server error',
    });
  });

  it('refuses a property that has @IsPublicId too, in either order or from a parent', () => {
    const [input, output] = [IsPublicId(OrderId), ExposePublicId(OrderId)];
    for (const [first, second] of [
      [input, output],
      [output, input],
    ]) {
      class Parent {}
      class Child extends Parent {}
      first(Parent.prototype, 'id');
      expect(() => second(Parent.prototype, 'id')).toThrow('Parent.id has both');
      expect(() => second(Child.prototype, 'id')).toThrow('Use one class for requests and another');
    }
  });

  it("sends no raw ID when a request's class is named as the view", async () => {
    class AddLine {
      @IsPublicId(OrderId) id!: InternalId<'ord'>;
    }
    const row = { id: ID };
    expect((await respond(row, { type: AddLine })).body).toEqual({ id: 'not a public ID' });
    expect(row).toEqual({ id: ID });
  });
});

describe('a Standard Schema for the response', () => {
  const standard = [StandardSchemaSerializerInterceptor];

  it('encodes a list of IDs through output', async () => {
    const schema = OrderId.output;
    expect((await respond([ID, BigInt(ID)], { schema }, standard)).body).toEqual([
      PUBLIC_ID,
      PUBLIC_ID,
    ]);
    expect((await respond(['x'], { schema }, standard)).status).toBe(500);
  });

  it('encodes a row through Zod', async () => {
    const orderView = z.object({ id: z.string().transform(OrderId.encode) });
    expect((await respond({ id: ID, userId: ID }, { schema: orderView }, standard)).body).toEqual({
      id: PUBLIC_ID,
    });
  });
});

describe('the guard stops a raw ID', () => {
  class Untyped {
    @Expose() order?: object;
  }

  it.each<[string, unknown, object, Function[]?]>([
    ['from a plain row, without type', { id: ID }, {}],
    ['from a copy of an instance, without type', Object.assign({}, instance), {}],
    [
      'from a property that the view does not name, without excludeExtraneousValues',
      { id: '1', userId: ID },
      { type: OrderView },
    ],
    ['from a nested row, without @Type', { order: { id: ID } }, { type: Untyped }],
    ['without an interceptor', instance, SAFE, []],
  ])('%s', async (...[, result, options, interceptors]) => {
    expect((await respond(result, options, interceptors)).status).toBe(500);
  });
});
