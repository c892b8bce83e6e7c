import { Module } from '@nestjs/common';
import { SnowflakeService } from 'nestjs-snowflake-id';

let snowflake: SnowflakeService;

@Module({})
export class NewIdModule {
  constructor(service: SnowflakeService) {
    snowflake = service;
  }
}

export function newId(): string {
  if (!snowflake) throw new Error('Start Nest with NewIdModule before you create a row.');
  return snowflake.nextId();
}
