import { BadRequestException } from '@nestjs/common';
import { DEFAULT_BITS, tryRead } from '../../layout/id-rule.js';
import { readId } from '../../layout/id.js';

const read = (value: unknown): bigint => readId(value, DEFAULT_BITS);

/** @throws BadRequestException that names the field `label`, if `value` is not an ID. */
export function readOr400(value: unknown, label: string): bigint {
  const id = tryRead(read, value);
  if (typeof id === 'bigint') return id;
  throw new BadRequestException(`${label}: ${id.message}`, {
    cause: id,
    description: 'Bad Request',
  });
}
