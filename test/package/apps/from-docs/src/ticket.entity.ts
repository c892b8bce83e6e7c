import { Field, ObjectType } from '@nestjs/graphql';
import { ApiProperty } from '@nestjs/swagger';
import { snowflakeOpenApi } from 'nestjs-snowflake-id';
import { GraphQLSnowflake } from 'nestjs-snowflake-id/graphql';
import { SnowflakePrimaryColumn } from 'nestjs-snowflake-id/typeorm';
import { Column, Entity, ManyToOne, OneToMany, type Relation } from 'typeorm';

@Entity()
@ObjectType()
export class Ticket {
  @SnowflakePrimaryColumn()
  @Field(() => GraphQLSnowflake)
  @ApiProperty(snowflakeOpenApi())
  id!: string;

  @Column('bigint')
  @Field(() => GraphQLSnowflake)
  @ApiProperty(snowflakeOpenApi())
  customerId!: string;

  @Column()
  @Field()
  @ApiProperty()
  subject!: string;

  @OneToMany(() => Note, (note) => note.ticket, { cascade: ['insert'] })
  notes?: Note[];
}

@Entity()
export class Note {
  @SnowflakePrimaryColumn()
  id!: string;

  @Column()
  text!: string;

  @ManyToOne(() => Ticket, (ticket) => ticket.notes)
  ticket?: Relation<Ticket>;
}
