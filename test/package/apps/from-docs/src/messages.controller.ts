import { Controller, UseInterceptors } from '@nestjs/common';
import { GrpcMethod, MessagePattern, Payload, Transport } from '@nestjs/microservices';
import { ParseSnowflakePipe, SnowflakeId } from 'nestjs-snowflake-id';
import { SnowflakeRpcInterceptor } from 'nestjs-snowflake-id/microservices';
import { OpenTicketDto } from './open-ticket.dto.js';
import { TicketsService } from './tickets.service.js';

@Controller()
@UseInterceptors(SnowflakeRpcInterceptor)
export class MessagesController {
  constructor(private readonly tickets: TicketsService) {}

  @MessagePattern('tickets.open', Transport.TCP)
  openOverTcp(@SnowflakeId() id: string, @Payload() dto: OpenTicketDto) {
    return this.tickets.open(id, dto);
  }

  @MessagePattern('tickets.find', Transport.TCP)
  findOverTcp(@Payload('id', ParseSnowflakePipe) id: string) {
    return this.tickets.find(id);
  }

  @GrpcMethod('Tickets', 'Open')
  openOverGrpc(@SnowflakeId() id: string, @Payload() dto: OpenTicketDto) {
    return this.tickets.open(id, dto);
  }

  @GrpcMethod('Tickets', 'Find')
  findOverGrpc(@Payload('id', ParseSnowflakePipe) id: string) {
    return this.tickets.find(id);
  }
}
