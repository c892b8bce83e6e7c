import {
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from '@apollo/server/plugin/disabled';
import { describe, expect, it } from '@jest/globals';
import { ApolloDriver } from '@nestjs/apollo';
import {
  Body,
  Catch,
  ClassSerializerInterceptor,
  ConflictException,
  Controller,
  ForbiddenException,
  Get,
  Module,
  NotFoundException,
  Param,
  Post,
  Redirect,
  Res,
  Scope,
  Sse,
  StreamableFile,
  UseFilters,
  UseGuards,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import { APP_INTERCEPTOR, Reflector } from '@nestjs/core';
import { Args, Field, GraphQLModule, ObjectType, Query, Resolver } from '@nestjs/graphql';
import { FileInterceptor } from '@nestjs/platform-express';
import { IoAdapter } from '@nestjs/platform-socket.io';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { MessageBody, SubscribeMessage, WebSocketGateway, WsException } from '@nestjs/websockets';
import {
  AllowRawIds,
  layouts,
  NoRawIdsInterceptor,
  ParsePublicIdPipe,
  PublicIdModule,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { ExposePublicId, IsPublicId } from 'nestjs-snowflake-id/class-validator';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { SnowflakeColumn, SnowflakePrimaryColumn } from 'nestjs-snowflake-id/typeorm';
import { of } from 'rxjs';
import { io } from 'socket.io-client';
import { Column, Entity } from 'typeorm';
import { useCleanup } from '../../support/cleanup.js';
import { FastifyAdapter } from '../../support/fastify.js';
import { serve } from '../../support/nest-app.js';
import { SQLJS, start as startTypeOrm } from '../integrations/typeorm/app.js';
import { OrderId, UserId } from './example/ids.js';
import { OrderIdScalar } from './example/orders.resolver.js';
import { SECRET } from './plain-format.js';

const DAY_MS = 86_400_000;
const RAW = layouts.twitter.compose({ timestamp: Date.UTC(2024, 0, 1), node: 3 });
const TWEET = '1541815603606036480';
const FAILED = { statusCode: 500, message: 'Internal Server Error' };
const publicId = (id = RAW) => OrderId.encode(id);
const orderId = new ParsePublicIdPipe(OrderId);
const later = useCleanup();

const publicIds = (guard?) => PublicIdModule.forRoot({ ids: [OrderId], keys: SECRET, guard });

class Order {
  @ExposePublicId(OrderId) id: string = RAW;
}

class AddLine {
  @IsPublicId(OrderId) order!: string;
}

/** What the routes below do. Each test sets it. */
let answer: (id?: string, response?) => unknown;

@Catch()
class OwnFilter {
  catch(error, host) {
    host.switchToHttp().getResponse().status(422).send({ problem: error.message });
  }
}

const ownerOnly = {
  canActivate(context) {
    const id = OrderId.decode(context.switchToHttp().getRequest().params.id);
    throw new ForbiddenException(`Order ${id} is not yours`);
  },
};

@Controller()
class Routes {
  @Get('plain') plain() {
    return answer();
  }

  @Get('orders/:id') find(@Param('id', orderId) id: string, @Res({ passthrough: true }) res) {
    return answer(id, res);
  }

  @Post('orders') create(@Res({ passthrough: true }) res, @Body() body) {
    return answer(body, res);
  }

  @Post('lines') addLine(@Body(new ValidationPipe()) { order }: AddLine) {
    return answer(order);
  }

  @Post('upload')
  @UseInterceptors(FileInterceptor('file'))
  upload(@Body(new ValidationPipe()) { order }: AddLine) {
    return answer(order);
  }

  @Get('own/:id') own(@Param('id', orderId) id: string, @Res() res) {
    setImmediate(() => answer(id, res));
  }

  @Get('moved/:id') @Redirect() moved(@Param('id', orderId) id: string) {
    return { url: `/orders/${id}` };
  }

  @Get('filtered/:id') @UseFilters(OwnFilter) filtered(@Param('id', orderId) id: string) {
    throw new Error(`No order ${id}`);
  }

  @Get('owned/:id') @UseGuards(ownerOnly) owned() {}

  @Sse('events/:id') events(@Param('id', orderId) id: string) {
    return of({ data: answer(id) });
  }

  @Get('allowed/:id') @AllowRawIds() allowed(@Param('id', orderId) id: string) {
    return answer(id);
  }
}

async function start(options = {}) {
  const { guard, adapter, generator = {}, ...module } = Object(options);
  const imports = [SnowflakeTestingModule.forRoot(generator), publicIds(guard)];
  const served = await serve({ imports, controllers: [Routes], ...module }, { adapter });
  const statusOf = async (body) => {
    answer = () => body;
    return (await served.http.get('/plain')).status;
  };
  return { ...served, statusOf };
}

describe('the order of the guard and the serializer', () => {
  const serializer = { provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor };
  @Module({ providers: [serializer] })
  class SerializerModule {}
  @Controller()
  @UseInterceptors(ClassSerializerInterceptor)
  class Serialized extends Routes {}
  const setUp = (app) => app.useGlobalInterceptors(new ClassSerializerInterceptor(new Reflector()));

  it.each<[string, () => object, object?]>([
    ['in the root module', () => ({ providers: [serializer] })],
    ['in an earlier module', () => ({ imports: [SerializerModule, publicIds()] })],
    ['in a later module', () => ({ imports: [publicIds(), SerializerModule] })],
    ['for each request', () => ({ providers: [{ ...serializer, scope: Scope.REQUEST }] })],
    ['on a controller', () => ({ controllers: [Serialized] })],
    ['from useGlobalInterceptors', () => ({}), { setUp }],
  ])('is right with the serializer %s', async (_, module, options = {}) => {
    const { http, logs } = await serve(
      { imports: [publicIds()], controllers: [Routes], ...module() },
      options,
    );
    answer = () => new Order();
    await http.get('/plain').expect(200, { id: publicId() });
    // This is what TypeORM's save({ item }) returns: an object that is no instance of the entity.
    answer = () => ({ id: RAW, item: 'Tea' });
    await http.get('/plain').expect(500, FAILED);
    expect(logs).toEqual([expect.stringMatching(/^error .*GET \/plain .* raw ID at "id"/)]);
  });
});

describe.each([
  ['Express', () => undefined],
  ['Fastify', () => new FastifyAdapter()],
])('on %s, the guard', (_, adapter) => {
  it('fails a response with an ID in a property that is named like one', async () => {
    const { statusOf } = await start({ adapter: adapter() });
    for (const name of ['id', '_id', 'ID', 'orderId', 'orderID', 'order_ids', 'ORDER_ID', 'ids']) {
      expect([name, await statusOf([{ a: { [name]: [RAW] } }])]).toEqual([name, 500]);
    }
    expect(await statusOf({ id: Number(RAW) })).toBe(500);
    expect(await statusOf({ byId: { [RAW]: 1 } })).toBe(500);
    expect(await statusOf({ row: { toJSON: () => ({ id: RAW }) } })).toBe(500);
  });

  it("leaves a user's text and other numbers as they are", async () => {
    const { http, logs } = await start({ adapter: adapter() });
    const body = {
      comment: `See https://x.com/a/status/${TWEET}`,
      title: TWEET,
      paid: TWEET,
      votes: { [TWEET]: 1 },
      ids: ['42', 7, '4915112345678', String(Date.now()), Date.now(), `${TWEET}00`, 1e30],
    };
    answer = () => body;
    await http.get(`/orders/${publicId()}`).expect(200, body);
    answer = () => ({ street: '42 Main Street', page: '42' });
    await http.get(`/orders/${publicId('42')}`).expect(200, answer());
    expect(logs).toEqual([]);
  });

  it('writes the ID that the request named in its public form, and warns once', async () => {
    const { http, logs } = await start({ adapter: adapter() });
    const view = (id) => ({ self: `/orders/${id}`, order: id, n: { [id]: [`a%20${id}.pdf`] } });
    const cached = view(RAW);
    answer = () => cached;
    await http.get(`/orders/${publicId()}`).expect(200, view(publicId()));
    await http.get(`/plain?ids=x,${publicId()}`).expect(200, view(publicId()));
    await http.get('/plain').set('x-order', publicId()).expect(200, view(publicId()));
    expect(cached).toEqual(view(RAW));
    expect(logs).toEqual([
      expect.stringMatching(/^warn .*GET \/orders\/:id .* at "/),
      expect.stringMatching(/^warn .*GET \/plain /),
    ]);
    answer = (id) => `Order ${id}`;
    await http.post('/lines').send({ order: publicId() }).expect(201, `Order ${publicId()}`);
  });

  it('knows an ID whose public form is in the response, also in Location', async () => {
    const { http } = await start({ adapter: adapter() });
    answer = (_body, res) => {
      res.header('location', `/orders/${RAW}`).header('set-cookie', `last=${RAW}.signature`);
      return { id: publicId(), self: `/orders/${RAW}` };
    };
    await http
      .post('/orders')
      .expect(201, { id: publicId(), self: `/orders/${publicId()}` })
      .expect('location', `/orders/${publicId()}`)
      .expect('set-cookie', `last=${RAW}.signature`);
  });

  it('does not tell a client which of its guesses is the raw ID', async () => {
    const { http } = await start({ adapter: adapter() });
    const body = { order: publicId(), guesses: `${TWEET} ${RAW}` };
    answer = (sent) => sent;
    await http.post('/orders').send(body).expect(201, body);
  });

  it('takes the ID out of an exception, which keeps its status', async () => {
    const { http } = await start({ adapter: adapter() });
    const thrown = (make) => {
      answer = (id) => Promise.reject(make(id));
      return http.get(`/orders/${publicId()}`);
    };
    const { body } = await thrown((id) => new NotFoundException(`Order ${id}`)).expect(404);
    expect(body.message).toBe(`Order ${publicId()}`);
    await thrown((id) => new ConflictException({ id })).expect(409, { id: publicId() });
    await thrown(() => new ConflictException({ id: TWEET })).expect(409, { id: '[hidden]' });
    await http.get(`/filtered/${publicId()}`).expect(422, { problem: `No order ${publicId()}` });
    const refused = await http.get(`/owned/${publicId()}`).expect(403);
    expect(refused.body.message).toBe(`Order ${publicId()} is not yours`);
  });

  it('checks redirects, files and what @Res() sends', async () => {
    const { http } = await start({ adapter: adapter() });
    const moved = await http.get(`/moved/${publicId()}`).expect(302);
    expect(moved.headers.location).toBe(`/orders/${publicId()}`);
    expect(moved.text).not.toContain(RAW);
    answer = (id) => new StreamableFile(Buffer.from('x'), { disposition: `inline; name=${id}` });
    await http
      .get(`/orders/${publicId()}`)
      .expect('content-disposition', `inline; name=${publicId()}`);
    answer = (id, res) => res.send({ id });
    await http.get(`/own/${publicId()}`).expect(500, FAILED);
  });

  it('refuses a new ID as the whole body, but not a number that a user wrote', async () => {
    const { app, http, statusOf } = await start({ adapter: adapter() });
    const id = app.get(SnowflakeService).nextId();
    expect([await statusOf(id), await statusOf([id])]).toEqual([500, 500]);
    expect([await statusOf(TWEET), await statusOf([TWEET])]).toEqual([200, 200]);
    expect(await statusOf({ title: id })).toBe(200);
    answer = (known) => known;
    await http.get(`/orders/${publicId(id)}`).expect(200, publicId(id));
  });

  it('refuses a new ID in Location, unless it can write the public form', async () => {
    const { app, http, logs } = await start({ adapter: adapter() });
    const id = app.get(SnowflakeService).nextId();
    const created = (body) => (_, res) => (res.header('Location', `/orders/${id}`), body);
    for (const { path, reply } of [
      { path: 'orders', reply: created(undefined) },
      { path: 'orders', reply: created({ id }) },
      { path: 'own', reply: (_, res) => res.redirect(`/orders/${id}?new`) },
    ]) {
      answer = reply;
      const { headers } = await http.get(`/${path}/${publicId()}`).expect(500, FAILED);
      expect(JSON.stringify(headers)).not.toContain(id);
    }
    expect(logs[0]).toMatch(/^error .* in the header Location, so it was not sent. Call encode/);

    answer = (_, res) => Promise.reject(new ConflictException(created('Taken')(_, res)));
    expect((await http.post('/orders').expect(409)).headers.location).toBeUndefined();
    answer = created({ id: publicId(id) });
    await http.post('/orders').expect('location', `/orders/${publicId(id)}`);
    await http.get(`/moved/${publicId(id)}`).expect('location', `/orders/${publicId(id)}`);
    answer = (_, res) => res.status(302).redirect(`https://x.com/a/status/${TWEET}`);
    await http.get(`/own/${publicId()}`).expect(302);
  });

  it('checks server-sent events', async () => {
    const { http } = await start({ adapter: adapter() });
    answer = (id) => ({ self: `/orders/${id}` });
    expect((await http.get(`/events/${publicId()}`)).text).toContain(`/orders/${publicId()}`);
    answer = (id) => ({ id });
    expect((await http.get(`/events/${publicId()}`)).text).not.toContain(RAW);
  });

  it('searches as deep as JSON can write, and leaves a cycle to the platform', async () => {
    const { statusOf } = await start({ adapter: adapter() });
    const nested = (leaf) => Array.from({ length: 2000 }).reduce((child) => ({ child }), leaf);
    expect(await statusOf(nested({ text: TWEET }))).toBe(200);
    expect(await statusOf(nested({ id: RAW }))).toBe(500);
    const cycle = { text: TWEET };
    expect(await statusOf(Object.assign(cycle, { cycle }))).toBe(500);
  });

  it('lets a route with @AllowRawIds() send anything', async () => {
    const { http } = await start({ adapter: adapter() });
    answer = (id) => ({ id, self: `/orders/${id}` });
    await http.get(`/allowed/${publicId()}`).expect(200, answer(RAW));
  });
});

describe('a property that a class marks as an ID', () => {
  class Invoice {
    @ExposePublicId(OrderId) @SnowflakePrimaryColumn() id: string = RAW;
    @SnowflakeColumn() createdBy: string = TWEET;
    @SnowflakeColumn() source!: string;
    @SnowflakeId() trace!: string;
    @SnowflakeProp() members!: string[];
    @ExposePublicId(OrderId, { name: 'payer' }) paidBy!: string;
  }

  it('has its raw ID hidden, whatever its name, and the log says so', async () => {
    const providers = [{ provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor }];
    const { http, logs } = await start({ providers });
    answer = () => new Invoice();
    await http.get('/plain').expect(200, { id: publicId(), createdBy: '[hidden]' });
    expect(logs).toEqual([expect.stringMatching(/^warn .* at "createdBy".* @ExposePublicId/)]);
    const row = (id) => ({ trace: id, members: [id, '42'], paidBy: id, payer: id });
    answer = () => [row(RAW)];
    await http.get('/plain').expect(200, [row('[hidden]')]);
    await http.get(`/orders/${publicId()}`).expect(200, [row(publicId())]);
    await http.get(`/allowed/${publicId()}`).expect(200, [row(RAW)]);
  });

  it('keeps text, and any value if another entity has text under that name', async () => {
    class Quote {
      @SnowflakePrimaryColumn() id!: string;
      @Column('text') source: string | null = TWEET;
    }
    const { http } = await start({ guard: { except: ['trace'] } });
    const body = { source: new Quote().source, createdBy: `See ${TWEET}`, trace: TWEET };
    answer = () => body;
    await http.get('/plain').expect(200, body);
  });
});

it("hides an ID in a user's JSON that TypeORM stores, and sends the page", async () => {
  @Entity()
  class Note {
    @SnowflakePrimaryColumn({ type: 'varchar' }) id!: string;
    @Column('simple-json') settings!: object;
  }
  await startTypeOrm(SQLJS, [Note]);
  const { http, statusOf } = await start();
  const page = (id) => ({ notes: [{ settings: { pinned: [{ id }], link: `x.com/${TWEET}` } }] });
  answer = () => page(TWEET);
  await http.get('/plain').expect(200, page('[hidden]'));
  expect(await statusOf({ id: RAW, settings: {} })).toBe(500);
});

it('fails on an ID in JSON of no known column, until its path is excepted', async () => {
  const body = { posts: [{ metadata: { id: TWEET } }] };
  expect(await (await start()).statusOf(body)).toBe(500);
  const { statusOf } = await start({ guard: { except: ['posts.metadata'] } });
  expect(await statusOf(body)).toBe(200);
});

it('knows a public ID that came in a form with a file', async () => {
  const { http } = await start();
  answer = (id) => ({ self: `/orders/${id}` });
  const upload = http.post('/upload').field('order', publicId());
  await upload.attach('file', Buffer.from('x'), 'a.txt').expect(201, answer(publicId()));
});

it('knows a new ID whose timestamp is ahead of the clock', async () => {
  let now = Date.now();
  const generator = SnowflakeModule.forRoot({ node: 1, clock: () => now, onEvent() {} });
  const { app, statusOf } = await start({ imports: [generator, publicIds()] });
  app.get(SnowflakeService).nextId();
  now -= 90_000;
  expect(await statusOf(app.get(SnowflakeService).nextId())).toBe(500);
});

describe('a young epoch', () => {
  const now = Date.now();
  const times = [Math.floor(now / 1000), now, now * 1000, now - 400 * DAY_MS];

  it.each([10_000, 420_000, 3_600_000, DAY_MS, 5 * DAY_MS, 29 * DAY_MS])(
    'of %d ms has its IDs caught, and Unix times passed',
    async (age) => {
      const generator = { epoch: new Date(now - age).toISOString(), now, node: 5 };
      const { app, statusOf } = await start({ generator });
      expect(await statusOf({ id: app.get(SnowflakeService).nextId() })).toBe(500);
      expect(await statusOf({ ids: [...times, ...times.map(String), '1', '10115'] })).toBe(200);
    },
  );

  it("has the IDs of another node's first day caught", async () => {
    const generator = { epoch: new Date(now - 45 * DAY_MS).toISOString(), now };
    const { app, statusOf } = await start({ generator });
    const id = app
      .get(SnowflakeService)
      .layout.compose({ timestamp: now - 44.9 * DAY_MS, node: 9 });
    expect(await statusOf({ id })).toBe(500);
  });

  it('has its IDs caught by NoRawIdsInterceptor too, but no phone number', async () => {
    const { app, statusOf } = await start({
      guard: false,
      generator: { epoch: new Date(now - 3_600_000).toISOString(), now },
      providers: [{ provide: APP_INTERCEPTOR, useClass: NoRawIdsInterceptor }],
    });
    expect(await statusOf({ owner: app.get(SnowflakeService).nextId() })).toBe(500);
    expect(await statusOf({ phone: '4915112345678', times: times.map(String) })).toBe(200);
  });
});

describe('the options of the guard', () => {
  it('turn it off, except a path, or name a layout', async () => {
    expect(await (await start({ guard: false })).statusOf({ id: RAW })).toBe(200);
    const { statusOf } = await start({ guard: { except: ['posts.tweetId'] } });
    expect(await statusOf({ posts: [{ tweetId: TWEET }] })).toBe(200);
    expect(await statusOf({ tweetId: TWEET })).toBe(500);
    const wide = { id: layouts.boundary.compose({ timestamp: Date.now() }) };
    expect(await statusOf(wide)).toBe(200);
    expect(await (await start({ guard: { layout: 'boundary' } })).statusOf(wide)).toBe(500);
  });

  it('are not needed for the layout of a named generator', async () => {
    const named = SnowflakeModule.forRoot({ name: 'events', layout: 'boundary', node: 1 });
    const { statusOf } = await start({ imports: [named, publicIds()] });
    expect(await statusOf({ id: layouts.boundary.compose({ timestamp: Date.now() }) })).toBe(500);
  });

  it('hold for the whole application, whichever registration gives them', async () => {
    const users = (guard?) =>
      PublicIdModule.forRootAsync({ ids: [UserId], guard, useFactory: () => ({ keys: SECRET }) });
    const off = await start({ imports: [publicIds(), users(false)] });
    expect(await off.statusOf({ id: RAW })).toBe(200);
    const { http } = await start({ imports: [publicIds(), users()] });
    answer = () => `User ${RAW}`;
    await http.get(`/plain?user=${UserId.encode(RAW)}`).expect(`User ${UserId.encode(RAW)}`);
    await expect(start({ imports: [publicIds({ except: ['a'] }), users(false)] })).rejects.toThrow(
      'Give guard to only one',
    );
  });

  it.each<[unknown, string]>([
    ['false', 'takes options such as { except }, not text'],
    [{ exept: [] }, 'Unknown PublicIdModule guard option "exept"'],
    [{ except: ['a[0]'] }, 'except[0] is "a[0]"'],
  ])('cannot be %j', (guard, message) => expect(() => publicIds(guard)).toThrow(message));
});

describe('a program with internal routes', () => {
  it('opts a controller out, of NoRawIdsInterceptor too', async () => {
    @Controller()
    @AllowRawIds()
    class Internal extends Routes {}
    const providers = [{ provide: APP_INTERCEPTOR, useClass: NoRawIdsInterceptor }];
    const { statusOf } = await start({ controllers: [Internal], providers });
    expect(await statusOf({ id: RAW })).toBe(200);
  });

  it('keeps the paths that it has excepted in NoRawIdsInterceptor', async () => {
    const useClass = NoRawIdsInterceptor.with({ except: ['tweetId'] });
    const { statusOf } = await start({ providers: [{ provide: APP_INTERCEPTOR, useClass }] });
    expect(await statusOf({ tweetId: TWEET })).toBe(200);
  });

  it('keeps its health check', async () => {
    const { app, http } = await start({
      imports: [SnowflakeModule.forRoot({ node: 1 }), publicIds(), TerminusModule],
      providers: [SnowflakeHealthIndicator],
    });
    const check = () => app.get(SnowflakeHealthIndicator).isHealthy();
    answer = () => app.get(HealthCheckService).check([check]);
    expect((await http.get('/plain').expect(200)).body.status).toBe('ok');
  });
});

describe('in GraphQL, the guard', () => {
  @ObjectType()
  class Row {
    @Field(() => OrderIdScalar) id!: string;
    @Field(() => String) parentId!: string;
    @Field(() => String) self!: string;
  }

  @Resolver()
  class Rows {
    @Query(() => Row) row(@Args('id', { type: () => OrderIdScalar }) id: string) {
      return { id, parentId: TWEET, self: `/orders/${id}` };
    }

    @Query(() => Row) @AllowRawIds() internal() {
      return this.row(RAW);
    }

    @Query(() => Row) missing(@Args('id', { type: () => OrderIdScalar }) id: string) {
      throw new NotFoundException(`Order ${id}`);
    }
  }

  async function startGraphql(context?) {
    const graphql = GraphQLModule.forRoot({
      driver: ApolloDriver,
      autoSchemaFile: true,
      graphiql: false,
      includeStacktraceInErrorResponses: true,
      context,
      plugins: [
        ApolloServerPluginUsageReportingDisabled(),
        ApolloServerPluginSchemaReportingDisabled(),
      ],
    });
    const { http } = await serve({ imports: [publicIds(), graphql], providers: [Rows] });
    return (query) => http.post('/graphql').send({ query });
  }

  it('checks the result after the scalars have encoded it', async () => {
    const ask = await startGraphql();
    const row = `row(id: "${publicId()}")`;
    await ask(`{ ${row} { id self } internal { parentId } }`).expect(200, {
      data: {
        row: { id: publicId(), self: `/orders/${publicId()}` },
        internal: { parentId: TWEET },
      },
    });
    await ask(`{ ${row} { parentId } internal { id } }`).expect(500, {
      errors: [{ message: FAILED.message }],
    });
  });

  it.each([
    ['with', undefined],
    ['without', ({ req }) => ({ req: { body: req.body } })],
  ])('takes the ID out of an error, %s the response in the context', async (_, context) => {
    const ask = await startGraphql(context);
    const { body, text } = await ask(`{ missing(id: "${publicId()}") { id } }`).expect(200);
    expect(body.errors[0].message).toBe(`Order ${publicId()}`);
    expect(text).not.toContain(RAW);
  });
});

it("checks a gateway's replies and exceptions, after a global serializer", async () => {
  @WebSocketGateway()
  class Gateway {
    @SubscribeMessage('find')
    find(@MessageBody(orderId) id: string) {
      return answer(id);
    }
  }
  const providers = [Gateway, { provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor }];
  const { app } = await serve(
    { imports: [publicIds()], providers },
    { setUp: (created) => created.useWebSocketAdapter(new IoAdapter(created)) },
  );
  const socket = later(io(await app.getUrl(), { transports: ['websocket'] }), (s) => s.close());
  const ask = (reply) => {
    answer = reply;
    return new Promise((resolve) =>
      socket.once('exception', resolve).emit('find', publicId(), resolve),
    );
  };
  expect(await ask(() => new Order())).toEqual({ id: publicId() });
  expect(await ask((id) => ({ self: `/${id}` }))).toEqual({ self: `/${publicId()}` });
  expect(await ask((id) => ({ id }))).toMatchObject({ status: 'error' });
  expect(await ask((id) => Promise.reject(new WsException(`Order ${id}`)))).toMatchObject({
    message: `Order ${publicId()}`,
  });
});
