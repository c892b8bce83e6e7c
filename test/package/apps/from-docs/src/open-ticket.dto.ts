import { Field, InputType } from '@nestjs/graphql';
import { ApiProperty } from '@nestjs/swagger';
import { IsString } from 'class-validator';
import { snowflakeOpenApi } from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
import { GraphQLSnowflake } from 'nestjs-snowflake-id/graphql';

@InputType()
export class OpenTicketDto {
  @IsSnowflakeId()
  @Field(() => GraphQLSnowflake)
  @ApiProperty(snowflakeOpenApi())
  customerId!: string;

  @IsString()
  @Field()
  @ApiProperty()
  subject!: string;
}
