import type * as S from 'sequelize';
import { BeforeBulkCreate, Column, DataType, Model } from 'sequelize-typescript';
import { newId } from './new-id.js';

export abstract class SnowflakeModel extends Model {
  @Column({ type: DataType.BIGINT, primaryKey: true, defaultValue: newId })
  declare id: string;

  static override initialize<MS>(attributes: S.ModelAttributes, options: S.InitOptions) {
    if (options.sequelize.getDialect() === 'sqlite') {
      throw new Error(`${this.name} cannot use SQLite, whose driver rounds IDs. Use PostgreSQL.`);
    }
    return super.initialize(attributes, options) as MS;
  }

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

  // Sequelize's own bulkCreate would report an ID for a duplicate that it has ignored.
  static override async bulkCreate<M extends S.Model>(
    this: S.ModelStatic<M>,
    values: readonly S.CreationAttributes<M>[],
    { ...options }: S.BulkCreateOptions = {},
  ) {
    SnowflakeModel.keepKeys(values, options); // Also with hooks: false.
    if (!options.ignoreDuplicates) return super.bulkCreate<M>(values, options);
    if (options.include) throw new Error('Use ignoreDuplicates or include, but not both.');
    const rows = await super.bulkCreate<M>(values, { ...options, returning: false });
    const stored = await this.unscoped().findAll<S.Model>({
      attributes: ['id'],
      where: { id: rows.map((row) => row.get('id')) },
      transaction: options.transaction,
      paranoid: false,
      useMaster: true,
    });
    const ids = new Set(stored.map((row) => row.get('id')));
    for (const row of rows) if (!ids.has(String(row.get('id')))) row.dataValues.id = null;
    return rows;
  }

  @BeforeBulkCreate
  static keepKeys(_rows: unknown, options: S.BulkCreateOptions): void {
    options.updateOnDuplicate &&= options.updateOnDuplicate.filter((field) => field !== 'id');
  }
}
