// A service whose one piece of work is still running at SIGTERM, and needs its IDs only afterwards.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BullModule, Processor, WorkerHost } from '@nestjs/bullmq';
import { Controller, Global, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { MessagePattern, Transport } from '@nestjs/microservices';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';

const { kind, snowflakeLast, port, options } = JSON.parse(process.argv[2]);
const tell = (message) => new Promise((resolve) => process.send(message, resolve));
const host = '127.0.0.1';
process.on('disconnect', () => process.exit());

let working;
async function work() {
  const snowflake = app.get(SnowflakeService);
  const signal = once(process, 'SIGTERM');
  await tell('working');
  await signal;
  while (snowflakeLast && snowflake.status().lease?.state === 'held') await sleep(10);
  // Longer than the ticks that a release keeps back.
  await sleep(600);
  try {
    const ids = [snowflake.nextId(), await snowflake.nextIdAsync(), ...snowflake.nextIds(10_000)];
    await tell({ ids, state: snowflake.status().lease?.state });
  } catch (error) {
    await tell({ error: error.message });
  }
}

class OrdersProcessor extends WorkerHost {
  process = work;
}
Processor('orders')(OrdersProcessor);

class OrdersController {
  create() {
    return (working = work());
  }
}
const create = Object.getOwnPropertyDescriptor(OrdersController.prototype, 'create');
MessagePattern('create')(OrdersController.prototype, 'create', create);
Controller()(OrdersController);

/** Nest does not wait for a TCP handler, so something else must keep the process alive for it. */
class DrainModule {
  onApplicationShutdown() {
    return working;
  }
}
Global()(DrainModule);
Module({})(DrainModule);

const isQueue = kind === 'BullMQ job';
const others = isQueue
  ? [
      BullModule.forRoot({ connection: { host, port } }),
      BullModule.registerQueue({ name: 'orders' }),
    ]
  : [DrainModule];
const root = SnowflakeModule.forRoot(options);
class AppModule {}
Module({
  imports: snowflakeLast ? [...others, root] : [root, ...others],
  ...(isQueue ? { providers: [OrdersProcessor] } : { controllers: [OrdersController] }),
})(AppModule);

const app = isQueue
  ? await NestFactory.createApplicationContext(AppModule, { logger: ['error'] })
  : await NestFactory.createMicroservice(AppModule, {
      transport: Transport.TCP,
      options: { host, port },
      logger: ['error'],
    });
app.enableShutdownHooks();
await app.listen?.();
await tell('ready');
