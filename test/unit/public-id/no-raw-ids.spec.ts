import { Readable } from 'node:stream';
import { describe, expect, it, jest } from '@jest/globals';
import {
  ClassSerializerInterceptor,
  Controller,
  Get,
  Logger,
  SerializeOptions,
  StreamableFile,
  UseInterceptors,
} from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { Expose, Type } from 'class-transformer';
import {
  defineLayout,
  definePublicId,
  layouts,
  NoRawIdsInterceptor,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { ExposePublicId } from 'nestjs-snowflake-id/class-validator';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { firstValueFrom, of } from 'rxjs';
import { FastifyAdapter } from '../../support/fastify.js';
import { serve } from '../../support/nest-app.js';
import { SECRET } from './plain-format.js';

const DAY_MS = 86_400_000;
const OrderId = definePublicId({ prefix: 'ord', keys: SECRET });
const idAt = (timestamp: number) => layouts.twitter.compose({ timestamp });
const RAW = idAt(Date.UTC(2024, 0, 1));
const FAILED = { statusCode: 500, message: 'Internal Server Error' };

class LineView {
  @ExposePublicId(OrderId) id!: string;
}

class OrderView {
  @ExposePublicId(OrderId) id!: string;
  @Expose() @Type(() => LineView) lines!: LineView[];
}

class ForgetfulView {
  @ExposePublicId(OrderId) id!: string;
  @Expose() lines!: LineView[];
}

@Controller('orders')
class OrdersController {
  constructor(private readonly snowflake: SnowflakeService) {}

  @Get('right')
  @SerializeOptions({ type: OrderView })
  right() {
    return { id: RAW, lines: [{ id: RAW }] };
  }

  @Get('forgetful/:id')
  @SerializeOptions({ type: ForgetfulView })
  forgetful() {
    return this.right();
  }

  @Get('new')
  create() {
    return { id: this.snowflake.nextId() };
  }
}

const start = (providers, options = {}, more = {}) =>
  serve(
    {
      imports: [SnowflakeTestingModule.forRoot(options)],
      controllers: [OrdersController],
      providers,
    },
    more,
  );

const providers = [
  { provide: APP_INTERCEPTOR, useClass: NoRawIdsInterceptor },
  { provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor },
];

describe('NoRawIdsInterceptor in an application', () => {
  it.each([
    ['Express', () => undefined],
    ['Fastify', () => new FastifyAdapter()],
  ])('turns a forgotten @Type() into a 500 on %s, and logs where', async (_, adapter) => {
    const { http, logs } = await start(providers, {}, { adapter: adapter() });
    const id = OrderId.encode(RAW);
    await http.get('/orders/right').expect(200, { id, lines: [{ id }] });
    await http.get('/orders/forgetful/1').expect(500, FAILED);
    expect(logs).toEqual([
      expect.stringMatching(
        /^error .*GET \/orders\/forgetful\/:id \(OrdersController.forgetful\) has a raw ID at "lines.id"/,
      ),
    ]);
  });

  it('must be registered before the serializer, and says so', async () => {
    const { http, logs } = await start(providers.toReversed());
    await http.get('/orders/right').expect(500);
    expect(logs).toEqual([expect.stringContaining('before ClassSerializerInterceptor')]);
  });

  it('takes options on a controller, and still has the layout of the generator', async () => {
    @Controller()
    @UseInterceptors(
      NoRawIdsInterceptor.with({ except: ['parcels.trackingNumber'] }),
      ClassSerializerInterceptor,
    )
    class ParcelsController {
      @Get('known')
      known() {
        return { parcels: [{ trackingNumber: RAW }] };
      }

      @Get('other')
      other() {
        return { trackingNumber: RAW };
      }
    }
    const imports = [SnowflakeTestingModule.forRoot()];
    const { http } = await serve({ imports, controllers: [ParcelsController] });
    await http.get('/known').expect(200);
    await http.get('/other').expect(500);
  });

  it.each([
    ['its layout', { layout: 'sonyflake' }],
    ['a layout of 128 bits', { layout: 'boundary' }],
    ['its epoch', { epoch: '2025-11-01' }],
    ["a test's clock", { now: '2070-01-01' }],
  ])('knows the IDs of a generator with %s', async (_, options) => {
    await (await start(providers, options)).http.get('/orders/new').expect(500, FAILED);
  });

  it('warns at start-up that it can find no ID without a timestamp', async () => {
    const layout = defineLayout({
      fields: [
        { name: 'node', bits: 10 },
        { name: 'sequence', bits: 40 },
      ],
    });
    const { http, logs } = await start(providers, { layout });
    await http.get('/orders/new').expect(200);
    expect(logs).toEqual([expect.stringMatching(/^warn .* checks nothing/)]);
  });

  it('stops start-up if it has no layout', async () => {
    await expect(serve({ providers })).rejects.toThrow('NoRawIdsInterceptor has no layout');
  });
});

describe('what NoRawIdsInterceptor finds', () => {
  /** The path that is logged, or `undefined` if the response passes as it is. */
  async function found(response: unknown, options = {}, type = 'http') {
    const log = jest.spyOn(Logger.prototype, 'error').mockImplementation(() => {});
    const context = new ExecutionContextHost([{}], OrdersController, function list() {});
    context.setType(type);
    const interceptor = new NoRawIdsInterceptor({ layout: 'twitter', ...options });
    try {
      const sent = interceptor.intercept(context, { handle: () => of(response) });
      const passed = await firstValueFrom(sent).then(
        (value) => value === response,
        (error) => expect(error.status).toBe(500),
      );
      return passed ? undefined : /raw ID (?:at|as) (.*?), so/.exec(log.mock.calls[0][0])[1];
    } finally {
      log.mockRestore();
    }
  }

  it.each<[string, unknown, string]>([
    ['a string', { a: { b: RAW } }, '"a.b"'],
    ['a bigint', { id: BigInt(RAW) }, '"id"'],
    ['an item of a list', [{ ids: [[null, RAW]] }], '"ids"'],
    ['a key', { byId: { [RAW]: 1 } }, '"byId"'],
    ['the whole response', RAW, 'its whole body'],
    ['what toJSON gives', { doc: { toJSON: () => ({ id: RAW }) } }, '"doc.id"'],
    ['a key with a line break', { 'a\nb': RAW }, '"a\\nb"'],
  ])('finds %s', async (_, response, path) => expect(await found(response)).toBe(path));

  it('looks for IDs from 30 days after the epoch until tomorrow', async () => {
    const first = layouts.twitter.epoch + 30 * DAY_MS;
    const times = [first - 1, first, Date.now() + DAY_MS - 1, Date.now() + DAY_MS + 3_600_000];
    const paths = [];
    for (const time of times) paths.push(await found({ id: idAt(time) }));
    expect(paths).toEqual([undefined, '"id"', '"id"', undefined]);
  });

  it('dates an ID of an earlier version by the epoch of that version', async () => {
    const version = (value, epoch, previous = []) =>
      defineLayout({
        epoch,
        previous,
        fields: [
          { name: 'version', bits: 1, value },
          { name: 'timestamp', bits: 41 },
          { name: 'node', bits: 9 },
          { name: 'sequence', bits: 12 },
        ],
      });
    const old = version(0, '2015-01-01');
    const layout = version(1, '2024-01-01', [old]);
    expect(await found({ id: old.compose({ timestamp: '2016-01-01' }) }, { layout })).toBe('"id"');
    expect(await found({ zip: '10115' }, { layout })).toBeUndefined();
  });

  it.each<[string, unknown]>([
    ['nothing', undefined],
    ['other numbers', ['0', '42', '4915112345678', `0${RAW}`, `${RAW}00`, 7n, -1n, Number(RAW)]],
    ['a date', new Date()],
    ['a buffer', Object.assign(Buffer.from(RAW), { id: RAW })],
    ['a stream', Object.assign(Readable.from([RAW]), { id: RAW })],
    ['a file', new StreamableFile(Buffer.from(RAW), { disposition: RAW })],
    ['what toJSON leaves out', { id: RAW, toJSON: () => ({}) }],
  ])('passes %s', async (_, response) => expect(await found(response)).toBeUndefined());

  it('visits a densely cyclic graph in no time, and finds an ID in it', async () => {
    const rows: object[] = Array.from({ length: 50 }, () => ({}));
    for (const row of rows) Object.assign(row, { rows });
    rows.push(rows);
    expect(await found({ rows }, { except: ['rows.rows.x'] })).toBeUndefined();
    expect(await found({ rows, id: RAW })).toBe('"id"');
  });

  it('searches as deep as JSON can write', async () => {
    const nested = Array.from({ length: 3000 }).reduce((child) => [child], { id: RAW });
    expect(await found(nested)).toBe('"id"');
  });

  it('excepts a path and all under it, but not the same object elsewhere', async () => {
    const row = { id: RAW };
    expect(await found({ a: row, b: [row] }, { except: ['a.id', 'b'] })).toBeUndefined();
    expect(await found({ a: row, b: [row] }, { except: ['a.id'] })).toBe('"b.id"');
    expect(await found({ ab: RAW }, { except: ['a', 'abc'] })).toBe('"ab"');
  });

  it.each([
    ['ws', '"id"'],
    ['graphql', undefined],
    ['rpc', undefined],
  ])('in a %s context finds %s', async (type, path) => {
    expect(await found({ id: RAW }, {}, type)).toBe(path);
  });
});

it.each<[unknown, string]>([
  [{ except: 'id' }, 'except is "id", but must be a list of paths'],
  [{ except: ['lines[0].id'] }, 'except[0] is "lines[0].id"'],
  [{ except: ['id', 'lines.*.id'] }, 'except[1] is "lines.*.id"'],
  [{ except: [''] }, 'except[0] is ""'],
  [{ exept: [] }, 'Unknown NoRawIdsInterceptor option "exept"'],
])('NoRawIdsInterceptor.with(%j) is refused', (options, message) => {
  expect(() => NoRawIdsInterceptor.with(options)).toThrow(message);
});

it('NoRawIdsInterceptor needs a layout when it is made with new', () => {
  expect(() => new NoRawIdsInterceptor({ except: ['id'] })).toThrow('has no layout');
});
