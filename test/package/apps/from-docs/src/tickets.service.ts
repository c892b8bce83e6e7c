import { Injectable, NotFoundException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { In, Repository } from 'typeorm';
import type { OpenTicketDto } from './open-ticket.dto.js';
import { Ticket } from './ticket.entity.js';

@Injectable()
export class TicketsService {
  constructor(@InjectRepository(Ticket) private readonly tickets: Repository<Ticket>) {}

  async open(id: string, { customerId, subject }: OpenTicketDto): Promise<Ticket> {
    await this.tickets.insert({ id, customerId, subject });
    return this.find(id);
  }

  /** Sets no ID: the ticket and its note get theirs on insert. */
  import({ customerId, subject }: OpenTicketDto): Promise<Ticket> {
    return this.tickets.save({ customerId, subject, notes: [{ text: 'Imported' }] });
  }

  async find(id: string): Promise<Ticket> {
    const ticket = await this.tickets.findOneBy({ id });
    if (!ticket) throw new NotFoundException(`There is no ticket ${id}.`);
    return ticket;
  }

  withNotes(ids: string[]): Promise<Ticket[]> {
    return this.tickets.find({
      where: { id: In(ids) },
      relations: { notes: true },
      order: { id: 'ASC' },
    });
  }
}
