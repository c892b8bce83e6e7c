import { describe, expect, it } from '@jest/globals';
import {
  Body,
  Controller,
  Get,
  Module,
  NotFoundException,
  Param,
  Post,
  Query,
  ValidationPipe,
} from '@nestjs/common';
import { HttpErrorByCode } from '@nestjs/common/utils/http-error-by-code.util.js';
import { Test } from '@nestjs/testing';
import {
  DecodeSnowflakePipe,
  InvalidSnowflakeError,
  layouts,
  ParseSnowflakePipe,
  SnowflakeModule,
  type DecodedSnowflake,
} from 'nestjs-snowflake-id';
import { FastifyAdapter } from '../../support/fastify.js';
import { compile, serve } from '../../support/nest-app.js';

const ID = '653247040368672769';
const TWO_63 = String(2n ** 63n);
const list = new ParseSnowflakePipe({ each: true, optional: true });
const big = new ParseSnowflakePipe({ as: 'bigint', optional: true });

@Controller()
class IdsController {
  @Get('one')
  one(@Query('id', ParseSnowflakePipe) id: string) {
    return { id };
  }

  @Get('big')
  big(@Query('id', big) id: bigint | undefined) {
    return { type: typeof id, id: String(id) };
  }

  @Get('big/:id')
  bigParam(@Param('id', big) id: bigint) {
    return this.big(id);
  }

  @Get('number/:id')
  number(@Param('id', ParseSnowflakePipe) id: number) {
    return { id };
  }

  @Get('parts/:id')
  parts(@Param('id', DecodeSnowflakePipe) parts: DecodedSnowflake) {
    return parts;
  }

  @Get('list')
  list(@Query('ids', list) ids?: string[]) {
    return { ids };
  }

  @Post()
  body(@Body('id', ParseSnowflakePipe) id: string, @Body('ids', list) ids?: string[]) {
    return { id, ids };
  }
}

const upTo = (count) => Array.from({ length: count }, (_, i) => String(i + 1));
const validating = (app) =>
  app.useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true }));

function thrownBy(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
}

describe.each([
  ['Express', () => ({})],
  [
    'Express with qs and a ValidationPipe',
    () => ({ setUp: (app) => validating(app).set('query parser', 'extended') }),
  ],
  ['Fastify', () => ({ adapter: new FastifyAdapter() })],
  ['Fastify with a ValidationPipe', () => ({ adapter: new FastifyAdapter(), setUp: validating })],
])('the pipes on %s', (_, platform) => {
  const start = () =>
    serve(
      { imports: [SnowflakeModule.forRoot({ node: 1 })], controllers: [IdsController] },
      platform(),
    );

  it('hand on every digit', async () => {
    const { http } = await start();
    await http.get(`/one?id=${ID}`).expect({ id: ID });
    await http.get(`/big/${ID}`).expect({ type: 'bigint', id: ID });
    await http.get('/big').expect({ type: 'undefined', id: 'undefined' });
    await http
      .post('/')
      .send({ id: 7, ids: [8, ID] })
      .expect({ id: '7', ids: ['8', ID] });
    await http.get(`/parts/${ID}`).expect(JSON.parse(JSON.stringify(layouts.twitter.decode(ID))));
  });

  it('answer what is not an ID with a short 400 that names the parameter and the cause', async () => {
    const { http } = await start();
    const cases: [request: PromiseLike<{ status; body }>, cause: RegExp][] = [
      [http.get('/one'), /^id: an ID is required/],
      [http.get('/one?id='), /^id: "" .* empty/],
      [http.get('/one?id=%201'), /^id: " 1" .* white space/],
      [http.get('/one?id=-1'), /negative/],
      [http.get('/one?id=007'), /leading zero/],
      [http.get('/one?id=0x10'), /only the digits/],
      [http.get('/one?id=1e3'), /scientific/],
      [http.get('/one?id=1&id=2'), /^id: .* digits/],
      [http.get(`/one?id=${TWO_63}`), /too large/],
      [http.get('/parts/abc'), /^id: "abc"/],
      [http.get('/list?ids='), /^ids\[0]: "" .* empty/],
      [http.get('/list?ids=1,2&ids=3,'), /^ids\[3]: "" .* empty/],
      [http.get(`/list?ids=${upTo(1001).join()}`), /^ids: .* at most 1000 IDs/],
      [http.post('/').type('json').send(`{"id":${ID}}`), /^id: .* rounded/],
      [http.post('/').send({ id: '9'.repeat(90_000) }), /too long/],
      [http.post('/').send({ id: ID, ids: [['1']] }), /^ids\[0]: an array/],
      [http.post('/').send({ id: ID, ids: { 0: '1', x: '2' } }), /^ids\[0]: an object/],
    ];
    for (const [request, cause] of cases) {
      const { status, body } = await request;
      expect(body).toEqual({
        statusCode: 400,
        error: 'Bad Request',
        message: expect.stringMatching(cause),
      });
      expect([status, body.message.length < 200]).toEqual([400, true]);
    }
  });

  it('read a list by commas, by repeats, or by both', async () => {
    const { http } = await start();
    await http.get('/list').expect({});
    for (const [query, count] of [
      ['1', 1],
      ['1,2', 2],
      ['1&ids=2', 2],
      ['1,2&ids=3&ids=4%2C5', 5],
      [upTo(30).join('&ids='), 30],
      [upTo(1000).join(), 1000],
    ]) {
      await http.get(`/list?ids=${query}`).expect({ ids: upTo(count) });
    }
  });

  it('never run a handler whose ID is declared as number', async () => {
    const { http, logs } = await start();
    await http.get('/number/1').expect(500);
    await http.get(`/number/${ID}`).expect(500);
    expect(logs.join()).toContain('"id" is declared as number, which would round an ID');
  });
});

describe('a pipe given as a class', () => {
  const start = async (options) =>
    (
      await serve({
        imports: [SnowflakeModule.forRoot({ node: 1, ...options })],
        controllers: [IdsController],
      })
    ).http;

  @Controller()
  class ParseController {
    @Get(':id')
    one(@Param('id', ParseSnowflakePipe) id: string) {
      return { id };
    }
  }

  it("refuses the sign bit of the module's 64-bit layout, which a BIGINT cannot hold", async () => {
    const http = await start({ layout: 'instagram' });
    await http.get(`/one?id=${2n ** 63n - 1n}`).expect(200);
    await http.get(`/one?id=${TWO_63}`).expect(400);
    expect(new ParseSnowflakePipe({ layout: 'instagram' }).transform(TWO_63)).toBe(TWO_63);
  });

  it('allows a number where every ID is exact as one', async () => {
    await (await start({ layout: 'safe53' })).get('/number/4').expect(200);
  });

  it('uses the layout that its own module imports, with isGlobal: false', async () => {
    @Module({
      imports: [SnowflakeModule.forRoot({ node: 1, layout: 'safe53', isGlobal: false })],
      controllers: [ParseController],
    })
    class FeatureModule {}
    const imports = [SnowflakeModule.forRoot({ node: 1 }), FeatureModule];
    await (await serve({ imports })).http.get(`/${ID}`).expect(400, /safe53/);
  });

  it.each([
    ['no generator', (builder) => builder],
    ['a mock for the generator', (builder) => builder.useMocker(() => ({ layout: {} }))],
  ])('parses any signed 64-bit ID with %s', async (_, prepare) => {
    const { http } = await serve(
      prepare(Test.createTestingModule({ controllers: [ParseController] })),
    );
    await http.get(`/${ID}`).expect({ id: ID });
    await http.get(`/${TWO_63}`).expect(400);
  });

  it('stops start-up if it has to decode and there is no default generator', async () => {
    const imports = [SnowflakeModule.forRoot({ node: 1, name: 'events' })];
    await expect(
      compile({ imports, controllers: [IdsController] }).then((app) => app.init()),
    ).rejects.toThrow('DecodeSnowflakePipe has no layout');
  });
});

describe('a pipe given by with()', () => {
  @Controller()
  class WithController {
    @Get()
    find(
      @Query('id', ParseSnowflakePipe.with({ optional: true })) id?: string,
      @Query('uuid', ParseSnowflakePipe.with({ optional: true, encoding: 'uuid' })) uuid?: string,
      @Query('own', ParseSnowflakePipe.with({ optional: true, layout: 'safe53' })) own?: string,
      @Query('ids', DecodeSnowflakePipe.with({ optional: true, each: true }))
      parts?: DecodedSnowflake[],
    ) {
      return { id, uuid, own, nodes: parts?.map(({ node }) => node) };
    }
  }

  it("has its own options and the module's layout", async () => {
    const { http } = await serve({
      imports: [SnowflakeModule.forRoot({ layout: 'boundary', node: 1 })],
      controllers: [WithController],
    });
    const id = layouts.boundary.compose({ timestamp: '2026-01-01', node: 77 });
    const uuid = layouts.boundary.format(id, 'uuid');
    await http.get('/').expect({});
    await http
      .get(`/?id=${id}&uuid=${uuid}&ids=${id},${id}`)
      .expect({ id, uuid: id, nodes: [77, 77] });
    await http.get(`/?own=${ID}`).expect(400, /safe53/);
  });

  it('refuses a wrong option where it is written', () => {
    expect(() => ParseSnowflakePipe.with({ optinal: true } as never)).toThrow(
      'Unknown ParseSnowflakePipe option "optinal"',
    );
  });

  it('refuses a subclass that would drop the options', () => {
    class ShortIdPipe extends ParseSnowflakePipe {
      constructor() {
        super({ encoding: 'base62' });
      }
    }
    expect(() => ShortIdPipe.with({ each: true })).toThrow('does not pass its options');
  });
});

describe('a pipe made with new', () => {
  const metadata = { type: 'param', data: 'id' } as const;

  it('takes a gRPC Long, alone or in a list', () => {
    const long = {
      low: Number(BigInt.asIntN(32, BigInt(ID))),
      high: Number(BigInt(ID) >> 32n),
      unsigned: false,
    };
    expect(new ParseSnowflakePipe().transform(long)).toBe(ID);
    expect([long, [long], []].map((value) => list.transform(value))).toEqual([[ID], [ID], []]);
  });

  it('reads the object that qs makes of a long list', () => {
    expect(list.transform(Object.fromEntries(upTo(25).entries()))).toEqual(upTo(25));
  });

  it('refuses a megabyte of commas or digits in a few words', () => {
    expect(() => list.transform(','.repeat(2 ** 20))).toThrow(/^value: the list is too long/);
    expect(() => list.transform('1'.repeat(2 ** 20))).toThrow(/^.{50,150}$/);
  });

  it('counts maxItems across repeats', () => {
    const pipe = new DecodeSnowflakePipe({ layout: 'twitter', each: true, maxItems: 3 });
    expect(pipe.transform(['1,2', '3'])).toMatchObject([1, 2, 3].map((sequence) => ({ sequence })));
    expect(() => pipe.transform(['1,2', '3,4'])).toThrow('at most 3 IDs');
  });

  it.each([[undefined], ['x'], ['1,2,3']])(
    'gives the status asked for, and a cause, for %j',
    (value) => {
      const pipe = new ParseSnowflakePipe({ each: true, maxItems: 2, errorHttpStatusCode: 404 });
      const error = thrownBy(() => pipe.transform(value, metadata));
      expect(error).toBeInstanceOf(NotFoundException);
      expect(error.cause).toBeInstanceOf(InvalidSnowflakeError);
      expect(error.cause.message).toBe(error.message);
    },
  );

  it("throws the class that Nest's own pipes throw, for every status", () => {
    for (const [status, Exception] of Object.entries(HttpErrorByCode)) {
      const pipe = new ParseSnowflakePipe({ errorHttpStatusCode: Number(status) });
      expect(thrownBy(() => pipe.transform('x')).constructor).toBe(Exception);
    }
  });

  it('throws what exceptionFactory makes', () => {
    const pipe = new ParseSnowflakePipe({
      exceptionFactory: (message, { code }) => ({ message, code }),
    });
    expect(thrownBy(() => pipe.transform('', metadata))).toEqual({
      message: 'id: "" is not a valid ID: it is empty.',
      code: 'SNOWFLAKE_INVALID',
    });
  });

  it('refuses a declared type that is not what it gives', () => {
    expect(() => list.transform('1', { ...metadata, metatype: BigInt as never })).toThrow(
      "Pass { as: 'bigint' }",
    );
    expect(() => big.transform('1', { ...metadata, metatype: String })).toThrow('Drop the option');
    expect(() =>
      new DecodeSnowflakePipe({ layout: 'twitter' }).transform(1, {
        ...metadata,
        metatype: Number,
      }),
    ).toThrow('Declare it as DecodedSnowflake');
  });

  it.each([
    [{ version: 4 }, 'Unknown ParseSnowflakePipe option "version"'],
    ['discord', 'takes options such as { layout }, not text'],
    [layouts.discord, 'not a layout'],
    [{ layout: 'twiter' }, 'which is not a layout'],
    [{ encoding: 'base64' }, 'Unknown encoding'],
    [{ encoding: 'urn' }, 'pass layout too'],
    [{ encoding: 'uuid', layout: 'twitter' }, 'needs 128 bits'],
    [{ maxItems: 5 }, 'needs each: true'],
    [{ each: true, maxItems: 0 }, 'maxItems is 0'],
    [{ errorHttpStatusCode: 200 }, 'no exception'],
    [{ as: 'number', optional: 'no', exceptionFactory: 1 }, '3 problems'],
  ])('refuses wrong options at once (%#)', (options, message) => {
    expect(() => new ParseSnowflakePipe(options as never)).toThrow(message);
  });

  it('needs a layout to decode', () => {
    expect(() => new DecodeSnowflakePipe({ each: true })).toThrow('has no layout');
    expect(() => new DecodeSnowflakePipe().transform('1')).toThrow('has no layout');
  });
});
