// The service that the tests start. It sends its address to its parent, and logs to standard output.
import { Controller, Get, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { PinoLogger } from 'nestjs-pino';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { createOnFastify } from './fastify.js';
import { loggerModule } from './logger.js';

let clockOffsetMs = 0;

@Controller()
class TestController {
  constructor(private readonly logger: PinoLogger) {}

  @Get('hello')
  hello(): void {
    this.logger.info('hello');
  }

  /** Moves the generator past the end of its layout, where it refuses every ID. */
  @Post('exhaust')
  exhaust(): void {
    clockOffsetMs = Date.UTC(2100, 0) - Date.now();
  }
}

@Module({
  imports: [
    SnowflakeModule.forRoot({ node: 7, clock: () => Date.now() + clockOffsetMs }),
    loggerModule,
  ],
  controllers: [TestController],
})
class AppModule {}

const platforms = {
  express: () => NestFactory.create(AppModule),
  fastify: () => createOnFastify(AppModule),
  'plain-fastify': () => NestFactory.create(AppModule, new FastifyAdapter()),
};
const app = await platforms[process.argv[2] as keyof typeof platforms]();
await app.listen(0, '127.0.0.1');
process.send!(await app.getUrl());
process.on('disconnect', () => process.exit());
