// Each integration once, on whichever versions of the peers the application has installed.
import { expect, it } from '@jest/globals';
import { Controller, ValidationPipe, type ModuleMetadata } from '@nestjs/common';
import { ClientProxyFactory, MessagePattern, Payload, Transport } from '@nestjs/microservices';
import { getModelToken, MongooseModule, Prop, Schema, SchemaFactory } from '@nestjs/mongoose';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import { graphql, GraphQLObjectType, GraphQLSchema } from 'graphql';
import type { Model } from 'mongoose';
import {
  ParseSnowflakePipe,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
import { GraphQLSnowflake } from 'nestjs-snowflake-id/graphql';
import { SnowflakeRpcInterceptor } from 'nestjs-snowflake-id/microservices';
import { SnowflakeMongooseModule, SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { SnowflakePrimaryColumn, SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { firstValueFrom } from 'rxjs';
import { Column, DataSource, Entity } from 'typeorm';

const ID = '653247040368672769';
const LIMIT_MS = 60_000;

const compile = ({ imports = [], ...rest }: ModuleMetadata) =>
  Test.createTestingModule({
    imports: [SnowflakeModule.forRoot({ node: 7 }), ...imports],
    ...rest,
  }).compile();

it('creates an ID, and is healthy', async () => {
  const app = await compile({ imports: [TerminusModule], providers: [SnowflakeHealthIndicator] });
  const snowflake = app.get(SnowflakeService);
  const indicator = app.get(SnowflakeHealthIndicator);

  expect(snowflake.decode(snowflake.nextId()).node).toBe(7);
  const health = await app.get(HealthCheckService).check([() => indicator.isHealthy('ids')]);
  expect(health).toMatchObject({ status: 'ok', info: { ids: { status: 'up', node: 7 } } });
  await app.close();
});

it('gives IDs of a fixed time in the testing module', async () => {
  const now = new Date('2026-01-01T00:00:00Z');
  const imports = [SnowflakeTestingModule.forRoot({ now })];
  const app = await Test.createTestingModule({ imports }).compile();
  const snowflake = app.get(SnowflakeService);

  expect(snowflake.decode(snowflake.nextId())).toMatchObject({ date: now });
  await app.close();
});

it('stays in service, with the reason, when the layout ends within a year', async () => {
  const imports = [SnowflakeTestingModule.forRoot({ now: '2080-01-01' }), TerminusModule];
  const providers = [SnowflakeHealthIndicator];
  const app = await Test.createTestingModule({ imports, providers }).compile();
  const indicator = app.get(SnowflakeHealthIndicator);

  const { details } = await app.get(HealthCheckService).check([() => indicator.isHealthy('ids')]);
  const reason = expect.stringMatching(/only until 2080/);
  expect(details.ids).toMatchObject(
    process.env.APP === 'nest-11'
      ? { status: 'up', warning: reason }
      : { status: 'degraded', message: reason },
  );
  await app.close();
});

@Entity()
class Order {
  @SnowflakePrimaryColumn() id!: string;
  @Column({ unique: true }) item!: string;
}

it(
  'fills a TypeORM key on save, insert and upsert',
  async () => {
    const schema = { entities: [Order], dropSchema: true, synchronize: true };
    const database = TypeOrmModule.forRoot({
      type: 'postgres',
      url: process.env.DATABASE_URL,
      ...schema,
    });
    const app = await compile({ imports: [database, SnowflakeTypeOrmModule.register()] });
    const orders = app.get(DataSource).getRepository(Order);

    const saved = await orders.save({ item: 'a' });
    await orders.insert([{ item: 'b' }, { item: 'c' }]);
    await orders.upsert([{ item: 'a' }, { item: 'd' }], ['item']);

    const stored = await orders.find({ order: { id: 'ASC' } });
    expect(stored.map(({ item }) => item)).toEqual(['a', 'b', 'c', 'd']);
    expect(stored[0].id).toBe(saved.id);
    expect(app.get(SnowflakeService).decode(stored[3].id).node).toBe(7);
    await app.close();
  },
  LIMIT_MS,
);

@Schema({ versionKey: false })
class Note {
  @SnowflakeProp() _id!: string;
  @SnowflakeProp({ ref: 'Note' }) parent!: string;
  @SnowflakeId() @Prop() trace!: string;
}

it(
  'fills a Mongoose key, and populates a reference',
  async () => {
    const app = await compile({
      imports: [
        MongooseModule.forRoot(process.env.MONGODB_URL!),
        MongooseModule.forFeature([{ name: 'Note', schema: SchemaFactory.createForClass(Note) }]),
        SnowflakeMongooseModule.register(),
      ],
    });
    const notes = app.get<Model<Note>>(getModelToken('Note'));

    const parent = await new notes().save();
    const { _id, trace } = await notes.create({ parent: parent._id });

    const whole = { _id, trace, parent: { _id: parent._id, trace: parent.trace } };
    const find = () => notes.findById(_id).populate('parent');
    expect(JSON.parse(JSON.stringify([await find(), await find().lean()]))).toEqual([whole, whole]);
    expect([_id, trace].map((id) => app.get(SnowflakeService).decode(id).node)).toEqual([7, 7]);
    await app.close();
  },
  LIMIT_MS,
);

class OrderDto {
  @IsSnowflakeId() id!: string;
}

it('refuses a rounded number in a DTO', async () => {
  const transformOptions = { enableImplicitConversion: true };
  const pipe = new ValidationPipe({ transform: true, transformOptions });
  const validate = (id: unknown) => pipe.transform({ id }, { type: 'body', metatype: OrderDto });

  await expect(validate(ID)).resolves.toEqual({ id: ID });
  await expect(validate(Number(ID))).rejects.toMatchObject({ status: 400 });
});

it('keeps every digit of a GraphQL literal, and refuses a rounded variable', async () => {
  const type = GraphQLSnowflake;
  const echo = { type, args: { id: { type } }, resolve: (_: unknown, { id }: OrderDto) => id };
  const query = new GraphQLObjectType({ name: 'Query', fields: { echo } });
  const ask = (source: string) =>
    graphql({ schema: new GraphQLSchema({ query }), source, variableValues: { id: Number(ID) } });

  expect(await ask(`{ echo(id: ${ID}) }`)).toEqual({ data: { echo: ID } });
  const { errors } = await ask('query ($id: Snowflake) { echo(id: $id) }');
  expect(errors?.[0].message).toMatch(/not a valid ID/);
});

@Controller()
class EchoController {
  @MessagePattern('echo')
  echo(@Payload(ParseSnowflakePipe) id: string) {
    return id;
  }
}

it(
  'tells a TCP caller why its ID was refused',
  async () => {
    const options = { host: '127.0.0.1', port: Number(process.env.TCP_PORT) };
    const app = await compile({ controllers: [EchoController] });
    const service = app.createNestMicroservice({ transport: Transport.TCP, options });
    await service.useGlobalInterceptors(new SnowflakeRpcInterceptor()).listen();
    const client = ClientProxyFactory.create({ transport: Transport.TCP, options });
    const send = (id: string) => firstValueFrom(client.send('echo', id));

    await expect(send(ID)).resolves.toBe(ID);
    await expect(send('007')).rejects.toMatchObject({ message: expect.stringMatching(/007/) });
    await client.close();
    await service.close();
  },
  LIMIT_MS,
);
