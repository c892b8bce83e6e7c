import { describe, expect, it, jest } from '@jest/globals';
import { Body, Controller, Get, Post, Scope, ValidationPipe } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { layouts, SnowflakeId, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { START, tinyLayout } from '../../support/clocked-generator.js';
import { FastifyAdapter } from '../../support/fastify.js';
import { compile, serve, switchableStore } from '../../support/nest-app.js';

@Controller()
class OrdersController {
  @Get()
  create(@SnowflakeId() id: string) {
    return { id };
  }
}

const orders = (options, more?) =>
  serve({ imports: [SnowflakeModule.forRoot(options)], controllers: [OrdersController] }, more);
const nodeOf = (id) => layouts.twitter.decode(id).node;

describe('@SnowflakeId() on a parameter', () => {
  @Controller({ scope: Scope.REQUEST })
  class PairController {
    @Post()
    create(
      @SnowflakeId() id: string,
      @Body() body: object,
      @SnowflakeId({ generator: 'events', as: 'bigint' }) eventId: bigint,
    ) {
      return { id, body, eventId: String(eventId), type: typeof eventId };
    }
  }

  it.each([
    ['Express', () => undefined],
    ['Fastify', () => new FastifyAdapter()],
  ])('makes new IDs on %s, under a ValidationPipe, whatever was sent', async (_, adapter) => {
    const imports = [
      SnowflakeModule.forRoot({ node: 1 }),
      SnowflakeModule.forRoot({ node: 2, name: 'events' }),
    ];
    const pipe = new ValidationPipe({ transform: true, validateCustomDecorators: true });
    const { http } = await serve(
      { imports, controllers: [PairController] },
      { adapter: adapter(), setUp: (app) => app.useGlobalPipes(pipe) },
    );
    const replies = await Promise.all([1, 2, 3].map(() => http.post('/?id=5').send({ id: '5' })));
    for (const { body } of replies) {
      expect(body).toMatchObject({ body: { id: '5' }, type: 'bigint' });
      expect([body.id, body.eventId].map(nodeOf)).toEqual([1, 2]);
    }
    expect(new Set(replies.map(({ body }) => body.id)).size).toBe(3);
  });

  it('uses the generator of its own application, with several in one process', async () => {
    const [first, second] = [await orders({ node: 1 }), await orders({ node: 2 })];
    expect(nodeOf((await second.http.get('/')).body.id)).toBe(2);
    await second.app.close();
    expect(nodeOf((await first.http.get('/')).body.id)).toBe(1);
  });

  it("takes a test's stand-in for the service", async () => {
    const builder = Test.createTestingModule({
      imports: [SnowflakeModule.forRoot({ node: 1 })],
      controllers: [OrdersController],
    });
    builder.overrideProvider(SnowflakeService).useValue({ nextId: () => '42' });
    await (await serve(builder)).http.get('/').expect({ id: '42' });
  });

  it('stops start-up if its generator is not registered', async () => {
    await expect(compile({ controllers: [OrdersController] })).rejects.toThrow(
      '@SnowflakeId() in OrdersController.create() needs the default generator',
    );
    await expect(
      compile({ imports: [SnowflakeModule.forRoot({ node: 1 })], controllers: [PairController] }),
    ).rejects.toThrow('Import SnowflakeModule.forRoot({ name: "events", ... })');
  });

  it('waits for the next tick where a sync call would be refused', async () => {
    const layout = tinyLayout(500);
    const { http } = await orders({ layout, node: 1 });
    const replies = await Promise.all(Array.from({ length: 9 }, () => http.get('/').expect(200)));
    expect(new Set(replies.map(({ body }) => body.id)).size).toBe(9);
  });

  it('has a true timestamp on the first request after the process was frozen', async () => {
    const files = switchableStore();
    let frozenMs = 0;
    const clock = () => Date.now() + frozenMs;
    const read = async (...args) => ({ ...(await files.read(...args)), now: clock() });
    const { http } = await orders({ store: { ...files, read }, clock });
    frozenMs = 3_600_000;
    const before = clock();
    const { body } = await http.get('/');
    expect(layouts.twitter.decode(body.id).timestamp).toBeGreaterThanOrEqual(before);
  });
});

describe('when no ID can be issued', () => {
  const UNAVAILABLE = {
    statusCode: 503,
    error: 'Service Unavailable',
    message: 'No ID can be issued at the moment.',
  };

  it.each([
    ['is an hour behind', -3_600_000, 'behind the last ID'],
    ['stays a little behind', -5, 'behind the last ID'],
    ["has passed the layout's end", 3e12, 'ran out of timestamps'],
  ])('answers 503 while the clock %s, and logs why once', async (_, step, cause) => {
    let now = START;
    const { http, logs } = await orders({ node: 1, maxDriftMs: 0, clock: () => now });
    await http.get('/').expect(200);
    now += step;
    await Promise.all([1, 2, 3].map(() => http.get('/').expect(503, UNAVAILABLE)));
    expect(logs.filter((line) => line.startsWith('error'))).toEqual([
      expect.stringContaining(cause),
    ]);
    now = START + 1;
    await http.get('/').expect(200);
  });

  it('keeps the reason as the cause, for an exception filter', async () => {
    const seen = jest.fn();
    const filter = {
      catch(error, host) {
        seen(error.cause.code);
        host.switchToHttp().getResponse().end();
      },
    };
    const { app, http } = await orders(
      { node: 1 },
      { setUp: (app) => app.useGlobalFilters(filter) },
    );
    await app.get(SnowflakeService).close();
    await http.get('/');
    expect(seen).toHaveBeenCalledWith('SNOWFLAKE_CLOSED');
  });
});

describe('misuse of @SnowflakeId(), when the class is defined', () => {
  const Anywhere = SnowflakeId as (options?) => (...args) => void;

  it.each<[string, () => unknown]>([
    [
      'Parameter 2 of A.create() is declared as number',
      () => {
        class A {
          create(_a: string, @SnowflakeId() _id: number) {}
        }
        return A;
      },
    ],
    [
      'A.id is declared as number',
      () => {
        class A {
          @SnowflakeId() id: number;
        }
        return A;
      },
    ],
    [
      "Pass { as: 'bigint' }",
      () => {
        class A {
          @SnowflakeId() id: bigint;
        }
        return A;
      },
    ],
    [
      'Drop the option',
      () => {
        class A {
          create(@SnowflakeId({ as: 'bigint' }) _id: string) {}
        }
        return A;
      },
    ],
    [
      'on the method A.create',
      () => {
        class A {
          @Anywhere() create() {}
        }
        return A;
      },
    ],
    [
      'on the static member A.id',
      () => {
        class A {
          @SnowflakeId() static id: string;
        }
        return A;
      },
    ],
    [
      'on a constructor parameter of A',
      () => {
        class A {
          constructor(@SnowflakeId() readonly id: string) {}
        }
        return A;
      },
    ],
    [
      'on the class A',
      () => {
        @Anywhere()
        class A {}
        return A;
      },
    ],
    ['write @Param("orderId", ParseSnowflakePipe)', () => Anywhere('orderId')],
    ['Unknown @SnowflakeId() option "type"', () => Anywhere({ type: 'bigint' })],
    ['generator is ""', () => Anywhere({ generator: '' })],
    ['write @SnowflakeId({ generator: "events" })', () => Anywhere({ name: 'events' })],
    ['as is "number"', () => Anywhere({ as: 'number' })],
  ])('says: %s', (message, define) => expect(define).toThrow(message));
});
