// The column type `snowflake.Id`: a `bigint` in PostgreSQL, and a string in the application. Prisma
// passes each value of such a column through this codec, in every kind of query.
import { HttpException } from '@nestjs/common';
import { CastExpr, type ProjectionExpr } from '@prisma/orm-family-sql/relational-core/ast';
import { CodecImpl, type DataTypeValue } from '@prisma/orm-framework/components/codec';
import { PostgresCodecDescriptor } from '@prisma/orm-target-postgres/target/codec-descriptor';
import { pgInt8 } from '@prisma/orm-target-postgres/target/data-types';
import { readOr400 } from '../../nest/new-ids/given-id.js';
import { LateId } from './new-ids.js';

/** Contracts and migrations store this name, so it must never change. */
export const CODEC_ID = 'snowflake/id@1';

/** The types of a `snowflake.Id` field. Prisma's `contract.d.ts` imports them, and needs this very name. */
export type CodecTypes = {
  readonly 'snowflake/id@1': {
    readonly input: string | bigint;
    readonly output: string;
    readonly json: string;
    readonly traits: 'equality' | 'order';
  };
};

class IdCodec extends CodecImpl {
  async toWire(value: unknown): Promise<string> {
    try {
      return value instanceof LateId ? await value.id : digitsOf(value);
    } catch (error) {
      // Prisma wraps an error unless it has a code of this form, and Nest would then answer 500.
      if (error instanceof HttpException) Object.assign(error, { code: 'SNOWFLAKE.NO_ID' });
      throw error;
    }
  }

  /** Prisma's driver gives the server's own text, whatever type parsers `pg` has. */
  fromWire(digits: string): Promise<string> {
    return Promise.resolve(digits);
  }

  toDataTypeValue(value: unknown): DataTypeValue {
    return this.dataTypeValueOf(digitsOf(value));
  }

  fromDataTypeValue({ value }: DataTypeValue): string {
    return value as string;
  }
}

function digitsOf(value: unknown): string {
  return String(readOr400(value, 'snowflake.Id'));
}

class IdCodecDescriptor extends PostgresCodecDescriptor {
  readonly codecId = CODEC_ID;
  readonly dataType = pgInt8.id;
  readonly jsonType = 'number';
  /** Without the trait `numeric`, Prisma offers no arithmetic on an ID. */
  readonly traits = ['equality', 'order'];
  readonly paramsSchema = undefined;

  /** Included rows arrive as JSON, where a number would be rounded. */
  protected jsonProjection(column: ProjectionExpr): ProjectionExpr {
    return CastExpr.as(column, 'text');
  }

  factory(): () => IdCodec {
    return () => new IdCodec(this, pgInt8);
  }
}

export const idCodec: object = new IdCodecDescriptor();
