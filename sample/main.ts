import { ValidationPipe } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { AppModule } from './app.module.js';
import { OrdersService } from './orders/orders.service.js';
import { requestsToTry } from './requests-to-try.js';

const port = Number(process.env.PORT || 3000);
if (!Number.isInteger(port) || port < 0 || port > 65535) {
  throw new Error(`PORT is "${process.env.PORT}", but must be a whole number from 0 to 65535.`);
}

const app = await NestFactory.create<NestExpressApplication>(AppModule, { bodyParser: false });
// An order is small, and JSON nested thousands deep would overflow the validator's stack.
app.useBodyParser('json', { limit: '2kb' });
app.useGlobalPipes(
  new ValidationPipe({
    transform: true,
    whitelist: true,
    forbidNonWhitelisted: true,
    forbidUnknownValues: true,
  }),
);
// Without this, a stopped process keeps its node until the lease runs out.
app.enableShutdownHooks();

const openApi = new DocumentBuilder().setTitle('Orders').build();
SwaggerModule.setup('docs', app, () => SwaggerModule.createDocument(app, openApi));

await app.listen(port, process.env.HOST || '127.0.0.1');
console.log(await requestsToTry(await app.getUrl(), app.get(OrdersService)));
