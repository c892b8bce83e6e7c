import { Controller, Get } from '@nestjs/common';
import { HealthCheck, HealthCheckService } from '@nestjs/terminus';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';

@Controller('ready')
export class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly ids: SnowflakeHealthIndicator,
  ) {}

  @Get()
  @HealthCheck()
  ready() {
    return this.health.check([() => this.ids.isHealthy('ids')]);
  }
}
