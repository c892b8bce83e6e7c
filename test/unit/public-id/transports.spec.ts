import {
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from '@apollo/server/plugin/disabled';
import { describe, expect, it } from '@jest/globals';
import { ApolloDriver } from '@nestjs/apollo';
import {
  ClassSerializerInterceptor,
  Controller,
  SerializeOptions,
  StandardSchemaValidationPipe,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import {
  Args,
  Field,
  GraphQLModule,
  ID as GraphQLID,
  InputType,
  Query,
  Resolver,
} from '@nestjs/graphql';
import { ClientProxyFactory, MessagePattern, Payload, Transport } from '@nestjs/microservices';
import {
  AllowRawIds,
  definePublicId,
  ParsePublicIdPipe,
  PublicIdModule,
  type InternalId,
} from 'nestjs-snowflake-id';
import { ExposePublicId, IsPublicId } from 'nestjs-snowflake-id/class-validator';
import { createPublicIdScalar } from 'nestjs-snowflake-id/graphql';
import { SnowflakeRpcInterceptor } from 'nestjs-snowflake-id/microservices';
import { firstValueFrom } from 'rxjs';
import { useCleanup } from '../../support/cleanup.js';
import { compile, serve } from '../../support/nest-app.js';
import { freePort } from '../../support/servers.js';
import { OrderId } from './example/ids.js';
import { OrderIdScalar, OrdersResolver } from './example/orders.resolver.js';
import { ID, PUBLIC_ID, REFUSAL, SECRET } from './plain-format.js';

const later = useCleanup();
const publicIds = PublicIdModule.forRoot({ ids: [OrderId], keys: SECRET });

@InputType()
class Line {
  @Field(() => GraphQLID) @IsPublicId(OrderId) id!: InternalId<'ord'>;
}

class OrderView {
  @ExposePublicId(OrderId) id!: InternalId<'ord'>;
}

describe('GraphQL', () => {
  @Resolver()
  @AllowRawIds()
  class EchoResolver {
    @Query(() => [String])
    scalars(@Args('ids', { type: () => [OrderIdScalar] }) ids: InternalId<'ord'>[]) {
      return ids;
    }

    @Query(() => String)
    pipe(
      @Args('id', { type: () => GraphQLID }, new ParsePublicIdPipe(OrderId)) id: InternalId<'ord'>,
    ) {
      return id;
    }

    @Query(() => String)
    dto(@Args('line', new ValidationPipe({ transform: true })) line: Line) {
      return line.id;
    }

    @Query(() => OrderIdScalar) encoded() {
      return PUBLIC_ID;
    }

    @Query(() => OrderIdScalar) rounded() {
      return Number(ID);
    }
  }

  async function start() {
    const graphql = GraphQLModule.forRoot({
      driver: ApolloDriver,
      autoSchemaFile: true,
      graphiql: false,
      plugins: [
        ApolloServerPluginUsageReportingDisabled(),
        ApolloServerPluginSchemaReportingDisabled(),
      ],
    });
    const { http } = await serve({
      imports: [publicIds, graphql],
      providers: [OrdersResolver, EchoResolver],
    });
    return async (query, variables = {}) =>
      (await http.post('/graphql').send({ query, variables })).body;
  }

  it('gives resolvers the internal ID, and clients the public one', async () => {
    const ask = await start();
    const query = `query($id: OrderId!) {
      order(id: $id) { id }
      scalars(ids: [$id, "${PUBLIC_ID}"])
      pipe(id: "${PUBLIC_ID}")
      dto(line: { id: "${PUBLIC_ID}" })
      encoded
    }`;
    expect(await ask(query, { id: PUBLIC_ID })).toEqual({
      data: { order: { id: PUBLIC_ID }, scalars: [ID, ID], pipe: ID, dto: ID, encoded: PUBLIC_ID },
    });
  });

  it('refuses a raw ID, and sends none in an error', async () => {
    const ask = await start();
    for (const query of [
      'query($id: OrderId!) { order(id: $id) { id } }',
      `{ order(id: "${ID}") { id } }`,
      '{ order(id: 7) { id } }',
      `{ pipe(id: ${ID}) }`,
      `{ dto(line: { id: "${ID}" }) }`,
    ]) {
      const { data, errors } = await ask(query, { id: ID });
      expect(data).toBeFalsy();
      expect(JSON.stringify(errors)).toContain(JSON.stringify(REFUSAL).slice(1, -1));
    }
    const { errors } = await ask('{ rounded }');
    expect(errors[0].message).toContain('may already have been rounded');
    expect(JSON.stringify(errors)).not.toContain(ID.slice(0, 10));
  });

  it('names a scalar after its prefix', () => {
    expect(createPublicIdScalar(definePublicId({ prefix: 'line_item' })).name).toBe('LineItemId');
    expect(() => createPublicIdScalar(OrderId, 'Order' as never)).toThrow(
      'options such as { name }',
    );
  });
});

describe('a message handler', () => {
  @Controller()
  @UseInterceptors(SnowflakeRpcInterceptor, ClassSerializerInterceptor)
  @SerializeOptions({ type: OrderView })
  class MessagesController {
    @MessagePattern('pipe')
    pipe(@Payload('id', new ParsePublicIdPipe(OrderId)) id: InternalId<'ord'>) {
      return { id, got: id };
    }

    @MessagePattern('dto')
    dto(@Payload(new ValidationPipe()) { id }: Line) {
      return { id, got: id };
    }

    @MessagePattern('schema')
    schema(
      @Payload('id', { schema: OrderId, pipes: [new StandardSchemaValidationPipe()] }) id: string,
    ) {
      return { id, got: id };
    }
  }

  it('gets the internal ID over TCP, or its caller a 400', async () => {
    const tcp = {
      transport: Transport.TCP,
      options: { host: '127.0.0.1', port: await freePort() },
    } as const;
    const module = await compile({ imports: [publicIds], controllers: [MessagesController] });
    await later(module.createNestMicroservice(tcp), (app) => app.close()).listen();
    const client = later(ClientProxyFactory.create(tcp), (open) => open.close());
    const send = (pattern, id) => firstValueFrom(client.send(pattern, { id }));
    const refusal = { statusCode: 400, message: expect.stringContaining(REFUSAL) };
    for (const pattern of ['pipe', 'dto', 'schema']) {
      expect(await send(pattern, PUBLIC_ID)).toEqual({ id: PUBLIC_ID, got: ID });
      await expect(send(pattern, ID)).rejects.toMatchObject(refusal);
      await expect(send(pattern, `ord_${'1'.repeat(2 ** 20)}`)).rejects.toMatchObject(refusal);
    }
  });
});
