import { Column, Model, Table } from 'sequelize-typescript';
import { SnowflakeModel } from './snowflake.model.js';

@Table
export class Order extends SnowflakeModel {
  @Column({ unique: true })
  declare item: string;

  @Column
  declare amount: number;
}

@Table({ timestamps: false })
export class Country extends Model {
  @Column({ primaryKey: true })
  declare code: string;
}
