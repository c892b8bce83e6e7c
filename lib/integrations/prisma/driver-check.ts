// Most drivers can be set to read a 64-bit integer as a JavaScript number, and libSQL does so by
// default. Such a driver rounds an ID, or throws after the row has been stored. So calls first read a
// known value, until it has once come back exact.
import { SnowflakeConfigError } from '../../errors.js';
import { queryBeside, runBeside } from './internals.js';
import { clientName, type Model } from './models.js';

/** The smallest whole number that a JavaScript number cannot hold. */
const SAMPLE = '9007199254740993';

const FOR_PG =
  'Remove the type parser for int8 (OID 20, or 1016 for lists): look for setTypeParser or parseInt8 in your application.';

const ADVICE: Readonly<Record<string, string>> = {
  postgresql: FOR_PG,
  cockroachdb: FOR_PG,
  mysql: "Remove bigIntAsNumber from the adapter's options.",
  sqlite: "With libSQL, add intMode: 'bigint' to the adapter's options.",
};

/**
 * With `supportBigNumbers`, the MariaDB driver gives a small key as a number and a large one as text.
 * Prisma then fails to match rows with their relations. A raw query hides that for integers. But the
 * option also rounds a small decimal while it keeps a large one exact, and no other option does that.
 */
const DECIMALS = `0.50000000000000000001 AS small, ${SAMPLE}.5 AS large`;

type Delegates = Record<string, { findMany(args: object): PromiseLike<unknown> }>;

export class DriverCheck {
  isExact: boolean;
  private readonly sql: string;

  constructor(
    private readonly client: object,
    private readonly provider: string,
    models: Model[],
  ) {
    this.isExact = models.every(({ ids }) => ids.size === 0);
    const value = provider === 'mysql' ? SAMPLE : `CAST(${SAMPLE} AS BIGINT)`;
    const list = models.some(({ hasIdList }) => hasIdList) ? `, ARRAY[${value}] AS ids` : '';
    this.sql = `SELECT ${value} AS id${provider === 'mysql' ? `, ${DECIMALS}` : list}`;
  }

  /** @throws SnowflakeConfigError if the driver cannot read IDs, or Prisma's error if the database is away. */
  async runBefore(call: object, model: Model): Promise<void> {
    const row = await this.readSample(call).catch(async () => {
      // Either the driver or the database is at fault. A query that reads no row tells which.
      const delegate = (this.client as Delegates)[clientName(model.name)];
      await runBeside(call, delegate.findMany({ where: { OR: [] } }));
      return this.readSample(call).catch((cause: unknown) => {
        throw this.refusal(`fails to read ${SAMPLE}`, { cause });
      });
    });
    const { id, ids = SAMPLE, small, large } = row;
    const rounded = [id, ids].find((value) => value !== SAMPLE);
    if (rounded) throw this.refusal(`reads ${SAMPLE} as ${rounded}`);
    if (small === '0.5' && large === `${SAMPLE}.5`) {
      throw new SnowflakeConfigError(
        "The query was refused, because the database driver gives small IDs as numbers and large ones as text, so Prisma would miss related rows. Add bigNumberStrings: true to the adapter's options, or remove supportBigNumbers.",
      );
    }
    this.isExact = true;
  }

  private async readSample(call: object): Promise<Record<string, string>> {
    const [row] = await queryBeside<object>(call, this.client, this.sql);
    return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, String(value)]));
  }

  private refusal(fault: string, options?: ErrorOptions): SnowflakeConfigError {
    const advice = ADVICE[this.provider] ?? 'Set it to read 64-bit integers as bigints.';
    return new SnowflakeConfigError(
      `The query was refused, because the database driver ${fault}, and would do the same to IDs. ${advice}`,
      options,
    );
  }
}
