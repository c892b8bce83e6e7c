import { Controller, Get, Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { optionsFromConfig, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';

@Controller()
class IdsController {
  constructor(private readonly snowflake: SnowflakeService) {}

  @Get('ids')
  ids(): string[] {
    return this.snowflake.nextIds(5000);
  }
}

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig }),
  ],
  controllers: [IdsController],
})
class AppModule {}

const app = await NestFactory.create(AppModule);
app.enableShutdownHooks();
await app.listen(0, '127.0.0.1');
console.log(`Serving ${await app.getUrl()}/ids`);
