import { BigIntType, type Opt } from '@mikro-orm/core';
import { PrimaryKey } from '@mikro-orm/decorators/legacy';
import { newId } from './new-id.js';

export class SnowflakeType extends BigIntType<'string'> {
  constructor() {
    super('string');
  }

  override convertToJSValue(value: string | bigint) {
    if (typeof value === 'number' && !Number.isSafeInteger(value)) {
      throw new Error(`The driver has rounded an ID in ${this.meta?.className}.`);
    }
    return super.convertToJSValue(value);
  }
}

export abstract class SnowflakeEntity {
  @PrimaryKey({ type: SnowflakeType, autoincrement: false, onCreate: newId })
  id!: Opt<string>;
}
