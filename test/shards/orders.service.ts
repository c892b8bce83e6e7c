import { Injectable } from '@nestjs/common';
import { SnowflakeService } from 'nestjs-snowflake-id';
import pg from 'pg';
import { layout } from './layout.js';

const shardOf = (id: string): number => layout.decode(id).fields.shard;

@Injectable()
export class OrdersService {
  constructor(
    private readonly snowflake: SnowflakeService<typeof layout>,
    private readonly db: pg.Pool,
  ) {}

  async create(tenant: { name: string; shard: number }) {
    const id = this.snowflake.with({ shard: tenant.shard }).nextId();
    await this.db.query(`INSERT INTO shard_${shardOf(id)}.orders VALUES ($1, $2)`, [
      id,
      tenant.name,
    ]);
    return id;
  }

  async addLine(orderId: string) {
    const id = this.snowflake.with({ shard: shardOf(orderId) }).nextId();
    await this.db.query(`INSERT INTO shard_${shardOf(id)}.lines VALUES ($1, $2)`, [id, orderId]);
    return id;
  }

  async find(table: 'orders' | 'lines', id: string) {
    const sql = `SELECT * FROM shard_${shardOf(id)}.${table} WHERE id = $1`;
    return (await this.db.query(sql, [id])).rows[0];
  }
}
