import { ApolloServerPluginUsageReportingDisabled } from '@apollo/server/plugin/disabled';
import { ApolloDriver, type ApolloDriverConfig } from '@nestjs/apollo';
import { Module, StandardSchemaValidationPipe, ValidationPipe } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { APP_PIPE } from '@nestjs/core';
import { GraphQLModule } from '@nestjs/graphql';
import { TerminusModule } from '@nestjs/terminus';
import { TypeOrmModule } from '@nestjs/typeorm';
import { optionsFromConfig, postgresStore, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { DataSource } from 'typeorm';
import { HealthController } from './health.controller.js';
import { MessagesController } from './messages.controller.js';
import { Note, Ticket } from './ticket.entity.js';
import { TicketsController } from './tickets.controller.js';
import { TicketsResolver } from './tickets.resolver.js';
import { TicketsService } from './tickets.service.js';

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    TypeOrmModule.forRootAsync({
      inject: [ConfigService],
      useFactory: (config: ConfigService) => ({
        type: 'postgres',
        url: config.getOrThrow<string>('DATABASE_URL'),
        poolSize: 1, // The embedded server takes one connection.
        autoLoadEntities: true,
        synchronize: true,
      }),
    }),
    SnowflakeModule.forRootAsync({
      inject: [ConfigService, DataSource],
      useFactory: (config: ConfigService, dataSource: DataSource) =>
        optionsFromConfig(config, { store: postgresStore(dataSource) }),
    }),
    SnowflakeTypeOrmModule.register(),
    TypeOrmModule.forFeature([Ticket, Note]),
    GraphQLModule.forRoot<ApolloDriverConfig>({
      driver: ApolloDriver,
      autoSchemaFile: true,
      includeStacktraceInErrorResponses: false,
      plugins: [ApolloServerPluginUsageReportingDisabled()],
    }),
    TerminusModule,
  ],
  controllers: [TicketsController, MessagesController, HealthController],
  providers: [
    TicketsService,
    TicketsResolver,
    SnowflakeHealthIndicator,
    {
      provide: APP_PIPE,
      useValue: new ValidationPipe({
        whitelist: true,
        transform: true,
        transformOptions: { enableImplicitConversion: true },
      }),
    },
    { provide: APP_PIPE, useValue: new StandardSchemaValidationPipe() },
  ],
})
export class AppModule {}
