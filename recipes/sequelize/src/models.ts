import { SnowflakeId } from 'nestjs-snowflake-id';
import { Column, DataType, Model, Table } from 'sequelize-typescript';

export abstract class SnowflakeModel extends Model {
  @SnowflakeId()
  @Column({ type: DataType.BIGINT, primaryKey: true })
  declare id: string;
}

@Table({ timestamps: false })
export class Order extends SnowflakeModel {
  @Column({ unique: true })
  declare item: string;
}

@Table({ timestamps: false })
export class Country extends Model {
  @Column({ primaryKey: true })
  declare code: string;
}
