// A Nest application with the one route that its argument names. It sends its port to its parent.
import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import {
  Controller,
  createParamDecorator,
  Get,
  Module,
  Param,
  ParseUUIDPipe,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ParseSnowflakePipe, SnowflakeId, SnowflakeModule } from 'nestjs-snowflake-id';

const route = process.argv[2];
const parameters = {
  '@SnowflakeId()': SnowflakeId(),
  'randomUUID() in a pipe': createParamDecorator(() => '')({ transform: () => randomUUID() }),
  ParseSnowflakePipe: Param('id', ParseSnowflakePipe),
  ParseUUIDPipe: Param('id', ParseUUIDPipe),
};

class Routes {
  handle(id) {
    return { id: route === 'randomUUID()' ? randomUUID() : id };
  }
}
class App {}

// JavaScript has no parameter decorators, so all are applied by hand.
Reflect.defineMetadata('design:paramtypes', [String], Routes.prototype, 'handle');
parameters[route]?.(Routes.prototype, 'handle', 0);
Get(':id')(Routes.prototype, 'handle', Object.getOwnPropertyDescriptor(Routes.prototype, 'handle'));
Controller()(Routes);
Module({ imports: [SnowflakeModule.forRoot({ node: 1 })], controllers: [Routes] })(App);

// Fastify is the faster platform, so it leaves less room to hide a cost in.
const app = await NestFactory.create(App, new FastifyAdapter(), { logger: false });
await app.listen(0, '127.0.0.1');
process.send(app.getHttpServer().address().port);
process.on('disconnect', () => process.exit());
