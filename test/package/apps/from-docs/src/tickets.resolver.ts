import { Args, Mutation, Query, Resolver } from '@nestjs/graphql';
import { ParseSnowflakePipe, SnowflakeId } from 'nestjs-snowflake-id';
import { GraphQLSnowflake } from 'nestjs-snowflake-id/graphql';
import { OpenTicketDto } from './open-ticket.dto.js';
import { Ticket } from './ticket.entity.js';
import { TicketsService } from './tickets.service.js';

@Resolver(() => Ticket)
export class TicketsResolver {
  constructor(private readonly tickets: TicketsService) {}

  @Mutation(() => Ticket)
  open(@SnowflakeId() id: string, @Args('input') input: OpenTicketDto) {
    return this.tickets.open(id, input);
  }

  @Query(() => Ticket)
  ticket(@Args('id', { type: () => GraphQLSnowflake }, ParseSnowflakePipe) id: string) {
    return this.tickets.find(id);
  }
}
