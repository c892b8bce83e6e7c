import { status } from '@grpc/grpc-js';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Controller, StandardSchemaValidationPipe, ValidationPipe } from '@nestjs/common';
import {
  ClientProxyFactory,
  GrpcMethod,
  GrpcStreamMethod,
  Payload,
  Transport,
} from '@nestjs/microservices';
import { Type } from 'class-transformer';
import { IsOptional, ValidateNested } from 'class-validator';
import {
  layouts,
  ParseSnowflakePipe,
  SnowflakeId,
  SnowflakeService,
  snowflakeSchema,
} from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
import { SnowflakeRpcInterceptor } from 'nestjs-snowflake-id/microservices';
import { from, lastValueFrom, map, toArray, type Observable } from 'rxjs';
import { DIRECT, startGrpcServer } from './grpc-server.js';

const ID = '653247040368672769';
const LARGEST = String(2n ** 63n - 1n);

class OrderDto {
  @IsSnowflakeId() id!: string;
  @IsOptional() @IsSnowflakeId({ each: true }) related?: string[];
  @ValidateNested() @Type(() => OrderDto) parts?: OrderDto[];
}

@Controller()
class OrdersController {
  constructor(private readonly snowflake: SnowflakeService) {}

  @GrpcMethod('Orders')
  create(@SnowflakeId() id: string) {
    return { id, seen: JSON.stringify(id) };
  }

  @GrpcMethod('Orders')
  find(@Payload('id', ParseSnowflakePipe) id: string) {
    return { id, seen: JSON.stringify(id) };
  }

  @GrpcMethod('Orders')
  dto(@Payload(new ValidationPipe()) order: OrderDto) {
    return { id: order.id, seen: JSON.stringify(order.related?.length ? order.related : order.id) };
  }

  @GrpcMethod('Orders')
  schema(
    @Payload('id', { schema: snowflakeSchema(), pipes: [new StandardSchemaValidationPipe()] })
    id: string,
  ) {
    return { id, seen: JSON.stringify(id) };
  }

  @GrpcMethod('Orders')
  list(@Payload('related', ParseSnowflakePipe.with({ each: true })) ids: string[]) {
    return from(ids.map((id) => ({ id })));
  }

  @GrpcStreamMethod('Orders')
  echo(orders: Observable<{ id: string }>) {
    return orders.pipe(map((order) => ({ id: this.snowflake.decode(order.id).id })));
  }
}

/** A server with this loader, and a client that reads every `int64` as a string. */
function serve(loader) {
  const ends = {};
  beforeAll(async () => {
    const interceptors = [new SnowflakeRpcInterceptor()];
    const server = await startGrpcServer('orders', OrdersController, { loader, interceptors });
    const options = { ...server.options, loader: { longs: String }, channelOptions: DIRECT };
    ends.app = server.app;
    ends.client = ClientProxyFactory.create({ transport: Transport.GRPC, options });
    ends.orders = ends.client.getService('Orders');
  });
  afterAll(async () => {
    await ends.client.close();
    await ends.app.close();
  });
  return {
    call: (method, request) => lastValueFrom(ends.orders[method](request)),
    stream: (method, request) => lastValueFrom(ends.orders[method](request).pipe(toArray())),
    stopIssuing: () => ends.app.get(SnowflakeService).close(),
  };
}

function invalid(reason) {
  return { code: status.INVALID_ARGUMENT, details: expect.stringContaining(reason) };
}

describe.each([
  ['a Long', undefined],
  ['a string', { longs: String }],
  ['a Long, with defaults', { defaults: true }],
  ['a string, with defaults', { longs: String, defaults: true, oneofs: true }],
])('gRPC handlers that get int64 as %s', (_name, loader) => {
  const { call, stream, stopIssuing } = serve(loader);
  const methods = ['find', 'dto', 'schema'];

  it('sends a new ID with every digit', async () => {
    const { id, seen } = await call('create', {});
    expect(seen).toBe(`"${id}"`);
    expect(layouts.twitter.decode(id).node).toBe(7);
  });

  it.each(methods)('hands %s an exact string, and sends it back', async (method) => {
    for (const id of [ID, LARGEST]) {
      expect(await call(method, { id })).toEqual({ id, seen: `"${id}"` });
    }
  });

  it('hands a DTO a repeated field as strings', async () => {
    const { seen } = await call('dto', { id: ID, related: [ID, LARGEST] });
    expect(JSON.parse(seen)).toEqual([ID, LARGEST]);
  });

  it.each(methods)('answers INVALID_ARGUMENT with the reason from %s', async (method) => {
    await expect(call(method, { id: '-5' })).rejects.toMatchObject(invalid('it is negative'));
  });

  it.each(methods)('refuses a message without its ID in %s', async (method) => {
    await expect(call(method, {})).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
  });

  it('keeps the reasons for many bad IDs within a trailer', async () => {
    const parts = Array.from({ length: 500 }, () => ({ id: '-5' }));
    const error = await call('dto', { id: ID, parts }).catch((thrown) => thrown);
    expect(error).toMatchObject(invalid('parts.0.id: '));
    expect(error.details.length).toBeLessThan(1000);
  });

  it('carries IDs and reasons in a response stream', async () => {
    expect(await stream('list', { related: [ID, LARGEST] })).toEqual([{ id: ID }, { id: LARGEST }]);
    await expect(stream('list', { related: [ID, '-5'] })).rejects.toMatchObject(
      invalid('negative'),
    );
  });

  it('carries IDs and reasons in a two-way stream', async () => {
    const orders = [{ id: ID }, { id: LARGEST }];
    expect(await stream('echo', from(orders))).toEqual(orders);
    const bad = from([...orders, { id: '-5' }]);
    await expect(stream('echo', bad)).rejects.toMatchObject(invalid('negative'));
    await expect(stream('echo', from([{}]))).rejects.toMatchObject(invalid('not a valid ID'));
  });

  it('answers UNAVAILABLE, without internals, when no ID can be issued', async () => {
    await stopIssuing();
    await expect(call('create', {})).rejects.toMatchObject({
      code: status.UNAVAILABLE,
      details: 'No ID can be issued at the moment.',
    });
  });
});

describe('gRPC handlers that get int64 as a number', () => {
  const { call } = serve({ longs: Number });

  it.each(['find', 'dto', 'schema'])('refuses the rounded ID in %s', async (method) => {
    await expect(call(method, { id: ID })).rejects.toMatchObject(invalid('rounded'));
  });
});
