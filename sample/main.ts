import { ValidationPipe } from '@nestjs/common';
import { ConfigService } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { AppModule } from './app.module.js';
import { OrdersService } from './orders/orders.service.js';
import { requestsToTry } from './requests-to-try.js';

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

const config = app.get(ConfigService);
await app.listen(Number(config.get('PORT') || 3000), config.get<string>('HOST') || '127.0.0.1');
console.log(await requestsToTry(await app.getUrl(), app.get(OrdersService)));
