import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import {
  BadRequestException,
  Body,
  Controller,
  Get,
  Param,
  Post,
  Query,
  StandardSchemaValidationPipe,
  ValidationPipe,
} from '@nestjs/common';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { Expose, plainToInstance, Type } from 'class-transformer';
import { IsOptional, ValidateNested, validateSync } from 'class-validator';
import { ParsePublicIdPipe, PublicIdModule, type InternalId } from 'nestjs-snowflake-id';
import { IsPublicId } from 'nestjs-snowflake-id/class-validator';
import { z } from 'zod';
import { FastifyAdapter } from '../../support/fastify.js';
import { serve } from '../../support/nest-app.js';
import { AppModule } from './example/app.module.js';
import { OrderId } from './example/ids.js';
import { OrdersService } from './example/orders.service.js';
import { ID, plainEncode, PUBLIC_ID, REFUSAL, REFUSED_TEXTS, SECRET } from './plain-format.js';

const SEVEN = plainEncode(SECRET, 'ord', 7n);

class Line {
  @IsPublicId(OrderId) orderId!: InternalId<'ord'>;
}

class Merge extends Line {
  @IsOptional() @IsPublicId(OrderId) intoId?: InternalId<'ord'>;
  @IsOptional() @IsPublicId(OrderId, { each: true }) others?: InternalId<'ord'>[];
  @ValidateNested() @Type(() => Line) lines?: Line[];
}

const addLine = z.object({
  orderId: z.string().refine(OrderId.isValid).transform(OrderId.decode),
});

// Each handler answers with what it was given.
@Controller()
class EchoController {
  @Get('pipe/:id')
  pipe(@Param('id', new ParsePublicIdPipe(OrderId)) id: InternalId<'ord'>) {
    return { id };
  }

  @Get('hidden/:id')
  hidden(@Param('id', new ParsePublicIdPipe(OrderId, { errorHttpStatusCode: 404 })) _id: string) {}

  @Get('list')
  list(
    @Query('ids', new ParsePublicIdPipe(OrderId, { each: true, optional: true, maxItems: 3 }))
    ids?: InternalId<'ord'>[],
  ) {
    return { ids };
  }

  @Get('schema/:id')
  schema(@Param('id', { schema: OrderId }) id: InternalId<'ord'>) {
    return { id };
  }

  @Post('zod')
  zod(@Body({ schema: addLine }) body: z.infer<typeof addLine>) {
    return body;
  }

  @Post('dto')
  dto(@Body() dto: Merge) {
    return dto;
  }

  @Get('dto')
  search(@Query() dto: Merge) {
    return dto;
  }
}

function echo(pipes = [], adapter?) {
  // The handlers send back what they got, which the guard would not allow.
  const imports = [PublicIdModule.forRoot({ ids: [OrderId], keys: SECRET, guard: false })];
  const setUp = (app) => app.useGlobalPipes(...pipes);
  return serve({ imports, controllers: [EchoController] }, { adapter, setUp });
}

describe("the docs' application", () => {
  beforeAll(() => {
    process.env.PUBLIC_ID_KEYS = SECRET;
  });
  afterAll(() => {
    delete process.env.PUBLIC_ID_KEYS;
  });

  it('keeps raw IDs inside, and public IDs outside', async () => {
    const { app, http } = await serve({ imports: [AppModule] });
    const userId = plainEncode(SECRET, 'usr', 7n);
    const { body } = await http.post('/orders').send({ userId }).expect(201);
    const [row] = app.get(OrdersService).rows;
    expect(row.userId).toBe('7');
    expect(body).toEqual({ id: plainEncode(SECRET, 'ord', BigInt(row.id)), userId, total: 0 });
    await http.get(`/orders/${body.id}`).expect(200, body);
  });

  it('shows Swagger a string with the pattern of each type', async () => {
    const { app } = await serve({ imports: [AppModule], controllers: [EchoController] });
    const { paths, components } = SwaggerModule.createDocument(app, new DocumentBuilder().build());
    const schemaOf = (prefix) => ({
      type: 'string',
      pattern: `^${prefix}_[0-9A-Za-z]{22}([0-9A-Za-z]{11})?$`,
      example: PUBLIC_ID.replace('ord', prefix),
    });
    const parameters = [{ name: 'id', in: 'path', required: true, schema: schemaOf('ord') }];
    expect(paths['/orders/{id}'].get.parameters).toEqual(parameters);
    expect(paths['/schema/{id}'].get.parameters).toEqual(parameters);
    expect(components.schemas.CreateOrder).toMatchObject({
      properties: { userId: schemaOf('usr') },
    });
  });
});

describe.each([
  ['Express', () => undefined],
  ['Fastify', () => new FastifyAdapter()],
])('a request to %s', (_name, adapter) => {
  const start = () =>
    echo([new ValidationPipe({ transform: true }), new StandardSchemaValidationPipe()], adapter());

  it('is decoded by the pipe, a DTO, the schema and Zod', async () => {
    const { http } = await start();
    await http.get(`/pipe/${PUBLIC_ID}`).expect(200, { id: ID });
    await http.get(`/schema/${PUBLIC_ID}`).expect(200, { id: ID });
    await http.post('/zod').send({ orderId: PUBLIC_ID }).expect(201, { orderId: ID });
    await http
      .get(`/dto?orderId=${PUBLIC_ID}&others=${SEVEN}&others=${SEVEN}`)
      .expect(200, { orderId: ID, others: ['7', '7'] });
    await http
      .get(`/list?ids=${PUBLIC_ID},${SEVEN}&ids=${SEVEN}`)
      .expect(200, { ids: [ID, '7', '7'] });
    await http.get('/list').expect(200, {});
  });

  it('gets the same 400 whatever is wrong with its ID', async () => {
    const { http } = await start();
    const refusal = (message) => ({ statusCode: 400, error: 'Bad Request', message });
    for (const [, text] of REFUSED_TEXTS) {
      await http.get(`/pipe/${text}`).expect(400, refusal(`id: ${REFUSAL}`));
      await http.get(`/list?ids=${SEVEN},${text}`).expect(400, refusal(`ids[1]: ${REFUSAL}`));
      await http.get(`/schema/${text}`).expect(400, refusal([REFUSAL]));
      await http
        .post('/dto')
        .send({ orderId: text })
        .expect(400, refusal([`orderId: ${REFUSAL}`]));
      await http.post('/zod').send({ orderId: text }).expect(400);
    }
  });
});

describe('ParsePublicIdPipe', () => {
  it('takes the options of the other pipes', async () => {
    const { http } = await echo();
    await http.get(`/hidden/${ID}`).expect(404);
    await http.get(`/list?ids=${Array(4).fill(SEVEN).join()}`).expect(400, /at most 3 IDs/);
  });

  it('says what is wrong with its use', () => {
    const transform = () =>
      new ParsePublicIdPipe(OrderId).transform(PUBLIC_ID, {
        type: 'param',
        metatype: BigInt as never,
      });
    expect(transform).toThrow(
      "is declared as bigint, but gets a string. Declare it as InternalId<'ord'>",
    );
    expect(() => new ParsePublicIdPipe('ord' as never)).toThrow(
      'needs a result of definePublicId()',
    );
    expect(() => new ParsePublicIdPipe(OrderId, { layout: 'twitter' } as never)).toThrow(
      'Unknown ParsePublicIdPipe option "layout"',
    );
  });
});

describe('@IsPublicId', () => {
  const implicit = { transform: true, transformOptions: { enableImplicitConversion: true } };

  it.each<[string, object[]]>([
    ['transform: true', [{ transform: true }]],
    ['no options, where the handler gets the body itself', [{}]],
    ['whitelist, where the handler gets a copy', [{ whitelist: true }]],
    ['implicit conversion', [implicit]],
    ['two pipes that transform', [{ transform: true }, { transform: true }]],
    ['two pipes that do not', [{}, {}]],
  ])('decodes, and refuses raw IDs, under %s', async (_name, options) => {
    const { http } = await echo(options.map((given) => new ValidationPipe(given)));
    const post = (more) => http.post('/dto').send({ orderId: PUBLIC_ID, ...more });
    await post({ intoId: null, others: [SEVEN], lines: [{ orderId: SEVEN }] }).expect(201, {
      orderId: ID,
      intoId: null,
      others: ['7'],
      lines: [{ orderId: '7' }],
    });
    // Were a raw ID accepted beside its own public ID, a client could test its guesses.
    for (const [more, path] of [
      [{ orderId: undefined }, 'orderId'],
      [{ orderId: 7 }, 'orderId'],
      [{ orderId: [SEVEN] }, 'orderId'],
      [{ intoId: ID }, 'intoId'],
      [{ others: [SEVEN, '7'] }, 'others.1'],
      [{ others: [['7']] }, 'others.0'],
      [{ others: '7' }, 'others'],
      [{ lines: [{ orderId: ID }] }, 'lines.0.orderId'],
    ] as const) {
      const { body } = await post(more).expect(400);
      expect(body.message).toEqual([`${path}: ${REFUSAL}`]);
    }
  });

  it('puts no decoded ID in the value of an error', async () => {
    const exceptionFactory = (errors) => new BadRequestException(errors);
    const { http } = await echo([
      new ValidationPipe({ exceptionFactory, validationError: { target: false } }),
    ]);
    const { text } = await http
      .post('/dto')
      .send({ orderId: PUBLIC_ID, others: [PUBLIC_ID, 'x'] })
      .expect(400);
    expect([text.includes(PUBLIC_ID), text.includes(ID)]).toEqual([true, false]);
  });

  it('refuses a raw ID under another name or in a Map', () => {
    class Renamed {
      @Expose({ name: 'order_id' }) @IsPublicId(OrderId) orderId!: string;
      @IsOptional() @Type(() => String) @IsPublicId(OrderId, { each: true }) byName?: Map<
        string,
        string
      >;
    }
    const refused = (body) =>
      validateSync(plainToInstance(Renamed, body)).map(({ property }) => property);
    expect(plainToInstance(Renamed, { order_id: PUBLIC_ID }).orderId).toBe(ID);
    expect(refused({ order_id: ID })).toEqual(['orderId']);
    expect(refused({ orderId: PUBLIC_ID, order_id: ID })).toEqual(['orderId']);
    expect(refused({ order_id: PUBLIC_ID, byName: { a: ID } })).toEqual(['byName']);
  });

  it('takes an internal ID in a DTO made on the server, and says why it refuses a public one', () => {
    const errorsFor = (dto) => validateSync(Object.assign(new Merge(), dto));
    expect(errorsFor({ orderId: ID, others: [ID] })).toEqual([]);
    expect(errorsFor({ orderId: PUBLIC_ID, others: [ID, SEVEN] })).toMatchObject([
      { constraints: { isPublicId: expect.stringMatching(/^others.1: .*plainToInstance/) } },
      { constraints: { isPublicId: expect.stringMatching(/^orderId: .*plainToInstance/) } },
    ]);
  });

  it('refuses a property that is a number, and an unknown option', () => {
    expect(() => {
      class Wrong {
        @IsPublicId(OrderId) id!: number;
      }
      return Wrong;
    }).toThrow('Wrong.id is declared as number');
    expect(() => IsPublicId(OrderId, { eahc: true } as never)).toThrow('option "eahc"');
  });
});
