import type * as S from 'sequelize';
import { BeforeBulkCreate, Column, DataType, Model } from 'sequelize-typescript';
import { newId } from './new-id.js';

export abstract class SnowflakeModel extends Model {
  @Column({ type: DataType.BIGINT, primaryKey: true, defaultValue: newId })
  declare id: string;

  // Sequelize's own upsert would write a given ID over the key of the row that it finds.
  static override upsert<M extends S.Model>(
    this: S.ModelStatic<M>,
    values: S.CreationAttributes<M>,
    options: S.UpsertOptions<S.Attributes<M>> = {},
  ) {
    const fields: (keyof S.Attributes<M>)[] =
      options.fields ?? (this.build(values).changed() || []);
    return super.upsert<M>(values, {
      conflictFields: fields.includes('id') ? ['id'] : undefined,
      ...options,
      fields: fields.filter((field) => field !== 'id'),
    });
  }

  @BeforeBulkCreate
  static keepKeys(_rows: unknown, options: S.BulkCreateOptions): void {
    options.updateOnDuplicate &&= options.updateOnDuplicate.filter((field) => field !== 'id');
  }
}
