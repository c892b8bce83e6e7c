// Serves one request for an ID and one health check, prints both answers, and stops.
import { Controller, Get, Module, Param, Post } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import {
  DecodeSnowflakePipe,
  optionsFromConfig,
  SnowflakeId,
  SnowflakeModule,
  type DecodedSnowflake,
} from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';

@Controller()
class AppController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly snowflakeHealth: SnowflakeHealthIndicator,
  ) {}

  @Post('ids')
  create(@SnowflakeId() id: string) {
    return { id };
  }

  @Get('ids/:id')
  decode(@Param('id', DecodeSnowflakePipe) parts: DecodedSnowflake) {
    return parts;
  }

  @Get('health')
  @HealthCheck()
  check() {
    return this.health.check([() => this.snowflakeHealth.isHealthy('snowflake')]);
  }
}

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig }),
    TerminusModule,
  ],
  controllers: [AppController],
  providers: [SnowflakeHealthIndicator],
})
class AppModule {}

async function main(): Promise<void> {
  const app = await NestFactory.create(AppModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const ask = async (path: string, method = 'GET') => (await fetch(url + path, { method })).json();

  const { id } = (await ask('/ids', 'POST')) as { id: string };
  const decoded = await ask(`/ids/${id}`);
  const refused = await ask('/ids/007');
  console.log(JSON.stringify({ id, decoded, refused, health: await ask('/health') }));
  await app.close();
}

void main();
