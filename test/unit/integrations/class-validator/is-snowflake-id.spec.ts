import { describe, expect, it } from '@jest/globals';
import { BadRequestException, ValidationPipe } from '@nestjs/common';
import { PartialType } from '@nestjs/swagger';
import { Expose, Transform, Type } from 'class-transformer';
import { IsArray, IsOptional, ValidateNested, validateSync } from 'class-validator';
import { layouts, SnowflakeConfigError } from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';

const ID = '653247040368672769';
const ROUNDED =
  '653247040368672800 is not a valid ID: a number this large may already have been rounded by +id, Number() or JSON.parse(), so keep the ID a string.';

class Line {
  @IsSnowflakeId() productId!: string;
}

class Order {
  @IsOptional() @IsSnowflakeId() id?: string;
  @IsOptional() @Type(() => String) @IsSnowflakeId() typedAbove?: string;
  @IsOptional() @IsSnowflakeId() @Type(() => String) typedBelow?: string;
  @IsOptional() @Transform(({ value }) => value && `${value}`) @IsSnowflakeId() before?: string;
  @IsOptional() @IsSnowflakeId() @Transform(({ value }) => value?.trim()) after?: string;
  @IsOptional() @IsArray() @IsSnowflakeId({ each: true }) ids?: string[];
  @IsOptional() @Type(() => String) @IsSnowflakeId({ each: true }) typedIds?: string[];
  @IsOptional() @ValidateNested() @Type(() => Line) lines?: Line[];
}

const implicit = { enableImplicitConversion: true };

/** Runs a JSON body through the pipe: its text, so that a number is rounded as on the wire. */
function validate(metatype, json, options = {}) {
  const body = typeof json === 'string' ? JSON.parse(json) : json;
  return new ValidationPipe(options).transform(body, { type: 'body', metatype });
}

async function refusal(metatype, json, options = {}) {
  const error = await validate(metatype, json, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(BadRequestException);
  return error.getResponse().message;
}

describe.each([
  ['no options', {}],
  ['whitelist', { whitelist: true }],
  ['transform', { transform: true }],
  ['implicit conversion', { transform: true, transformOptions: implicit }],
  ['implicit conversion without transform', { transformOptions: implicit }],
])('@IsSnowflakeId() under a ValidationPipe with %s', (_name, options) => {
  const places = [
    ['id', '{"id":?}'],
    ['typedAbove', '{"typedAbove":?}'],
    ['typedBelow', '{"typedBelow":?}'],
    ['before', '{"before":?}'],
    ['after', '{"after":?}'],
    ['ids.1', '{"ids":["1",?]}'],
    ['typedIds.1', '{"typedIds":["1",?]}'],
    ['lines.0.productId', '{"lines":[{"productId":?}]}'],
  ];

  it.each(places)('keeps every digit of a string in %s', async (_path, json) => {
    const body = json.replace('?', `"${ID}"`);
    expect(JSON.stringify(await validate(Order, body, options))).toBe(body);
  });

  it.each(places)('refuses a rounded JSON number in %s', async (path, json) => {
    expect(await refusal(Order, json.replace('?', ID), options)).toEqual([`${path}: ${ROUNDED}`]);
  });

  it.each(places)('hands over a safe integer in %s as a string', async (_path, json) => {
    const order = await validate(Order, json.replace('?', '42'), options);
    expect(JSON.stringify(order)).toBe(json.replace('?', '"42"'));
  });

  it('accepts the string that a rounded number would have become', async () => {
    const order = await validate(Order, '{"id":"653247040368672800"}', options);
    expect(order.id).toBe('653247040368672800');
  });

  it.each(['true', '{}', '["1"]', '1.5', '-1', '1e999', '""', '"007"', '"9223372036854775808"'])(
    'refuses %s',
    async (value) => {
      expect(await refusal(Order, `{"id":${value}}`, options)).toEqual([
        expect.stringMatching(/^id: .+ is not a valid ID: /),
      ]);
    },
  );
});

describe('@IsSnowflakeId()', () => {
  const converting = { transform: true, transformOptions: implicit };

  it('requires the property unless it is optional', async () => {
    expect(await refusal(Line, '{}')).toEqual([expect.stringMatching(/^productId: undefined /)]);
    expect(await validate(Order, '{"id":null}')).toEqual({ id: null });
  });

  it('refuses a rounded number that arrives under an exposed name', async () => {
    class Renamed {
      @Expose({ name: 'order_id' }) @IsSnowflakeId() orderId!: string;
    }
    const body = `{"order_id":${ID}}`;
    expect(await refusal(Renamed, body, converting)).toEqual([`orderId: ${ROUNDED}`]);
    expect(await validate(Renamed, `{"order_id":"${ID}"}`, converting)).toEqual({ orderId: ID });
  });

  it('refuses a rounded number in inherited and mapped types', async () => {
    class Inherited extends Line {}
    class Mapped extends PartialType(Line) {}
    for (const type of [Inherited, Mapped]) {
      const body = `{"productId":${ID}}`;
      expect(await refusal(type, body, converting)).toEqual([`productId: ${ROUNDED}`]);
    }
  });

  it('checks what a @Transform of the user makes of a string', async () => {
    class Filter {
      @Transform(({ value }) => value.split(',')) @IsSnowflakeId({ each: true }) ids!: string[];
    }
    expect(await validate(Filter, { ids: `1,${ID}` }, converting)).toEqual({ ids: ['1', ID] });
    expect(await refusal(Filter, { ids: '1,x' })).toEqual([expect.stringMatching(/^ids.1: "x" /)]);
  });

  it('allows a bigint, but not one made from a rounded number', async () => {
    class Big {
      @Transform(({ value }) => BigInt(value)) @IsSnowflakeId() id!: bigint;
    }
    expect(String((await validate(Big, { id: ID }, converting)).id)).toBe(ID);
    expect(await refusal(Big, `{"id":${ID}}`)).toEqual([`id: ${ROUNDED}`]);
  });

  it('holds an ID to the layout that it is given', async () => {
    class Narrow {
      @IsSnowflakeId({ layout: layouts.safe53 }) id!: string;
    }
    class Wide {
      @IsSnowflakeId({ layout: 'boundary' }) id!: string;
    }
    const wide = layouts.boundary.compose({ timestamp: '2026-01-01' });
    expect(await refusal(Narrow, { id: ID })).toEqual([expect.stringContaining('"safe53"')]);
    expect(await validate(Wide, { id: wide })).toEqual({ id: wide });
  });

  it("takes class-validator's message and groups", async () => {
    class Custom {
      @IsSnowflakeId({ message: '$property is wrong', groups: ['update'] }) id!: string;
    }
    expect(await refusal(Custom, { id: 'x' }, { groups: ['update'] })).toEqual(['id is wrong']);
    expect(await validate(Custom, { id: 'x' }, { groups: ['create'] })).toEqual({ id: 'x' });
  });

  it('keeps the message short when the value holds a message token', async () => {
    const [message] = await refusal(Line, { productId: `$value${'x'.repeat(10_000)}` });
    expect(message).toMatch(/^productId: .{1,150}too long, at 10006 characters\.$/);
  });

  it('refuses a number in an instance that was made by hand', () => {
    const [error] = validateSync(Object.assign(new Line(), { productId: 42 }));
    expect(error.constraints).toEqual({
      isSnowflakeId: 'productId: 42 is not a valid ID: it must be a string.',
    });
  });

  it('refuses a property typed as a number when the class is defined', () => {
    expect(() => {
      class Lossy {
        @IsSnowflakeId() id!: number;
      }
      return Lossy;
    }).toThrow(/^Lossy\.id .* Declare it as a string\.$/);
  });

  it.each([
    [{ layout: 'twiter' }, '"twiter", which is not a layout'],
    [{ layuot: 'safe53' }, 'Unknown @IsSnowflakeId() option "layuot"'],
    [layouts.safe53, 'takes options such as { layout }, not a layout'],
  ])('refuses wrong options when the class is defined (%#)', (options, message) => {
    expect(() => IsSnowflakeId(options)).toThrow(SnowflakeConfigError);
    expect(() => IsSnowflakeId(options)).toThrow(message);
  });
});
