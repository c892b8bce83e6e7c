import { SnowflakeConfigError } from '../../errors.js';
import { perIdFields } from '../../layout/id-structure.js';
import type { Command } from '../command.js';
import { oneOf, required } from '../flags.js';
import { LAYOUT_FLAGS, layoutOf, needTimestamp, readTime } from '../settings.js';
import { readDialect } from '../sql/dialect.js';
import { mysqlFunctions, postgresFunctions } from '../sql/functions.js';
import { postgresGenerator } from '../sql/generator.js';
import { nodeForSqlGenerator } from '../sql/generator-node.js';
import { readName, readPrefix, readTable } from '../sql/names.js';
import { mysqlPartitions, periodsOf, postgresPartitions } from '../sql/partitions.js';

export const sqlFunctions: Command = {
  name: 'sql functions',
  usage: '[--dialect postgres|mysql]',
  summary: 'Print SQL functions between IDs and times',
  details:
    'They are snowflake_timestamp(id) and snowflake_first_id(time). In MySQL and\n' +
    'MariaDB their times are DATETIME values in UTC.',
  flags: ['dialect', 'prefix', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: [
    '$0 sql functions --dialect postgres',
    '$0 sql functions --dialect mysql --layout discord --prefix discord',
  ],
  run(call) {
    const { structure } = layoutOf(call);
    needTimestamp('sql functions', structure);
    const dialect = readDialect(call.flags.dialect);
    const write = dialect === 'postgres' ? postgresFunctions : mysqlFunctions;
    call.terminal.print(write(structure, readPrefix(call.flags.prefix, dialect)));
  },
};

export const sqlPartitions: Command = {
  name: 'sql partitions',
  usage: '--table T --from TIME --to TIME --by day|month',
  summary: 'Print SQL for range partitions on the ID',
  details:
    'There is one for each UTC day or month from --from up to, but not including, --to.\n' +
    'In PostgreSQL the table must have been created with PARTITION BY RANGE (id).\n' +
    '--column and --extend are for mysql only.',
  flags: ['table', 'from', 'to', 'by', 'dialect', 'column', 'extend', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: [
    '$0 sql partitions --table orders --from 2026-01 --to 2027-01 --by month',
    '$0 sql partitions --dialect mysql --table logs --from 2026-03-01 --to 2026-03-08 --by day',
  ],
  run(call) {
    const { flags, terminal } = call;
    const { structure } = layoutOf(call);
    needTimestamp('sql partitions', structure);
    const dialect = readDialect(flags.dialect);
    const table = readTable(required(flags, 'table'), dialect);
    const periods = periodsOf(
      structure,
      readTime('--from', required(flags, 'from')),
      readTime('--to', required(flags, 'to')),
      oneOf('by', required(flags, 'by'), ['day', 'month']),
    );
    if (dialect === 'mysql') {
      const column = readName('--column', flags.column ?? 'id', dialect);
      terminal.print(mysqlPartitions(structure, table, periods, { column, extend: flags.extend }));
    } else if (flags.column !== undefined || flags.extend) {
      throw new SnowflakeConfigError(
        '--column and --extend are for --dialect mysql. In PostgreSQL the table names its own column, and partitions are always added.',
      );
    } else {
      terminal.print(postgresPartitions(structure, table, periods));
    }
  },
};

export const sqlGenerator: Command = {
  name: 'sql generator',
  usage: '--node N',
  summary: 'Print a PostgreSQL function that makes IDs, for a column default',
  details:
    'It is snowflake_next_id(). Give it a node that nothing else uses. If a store is set,\n' +
    'first keep your services off that node with "nodes exclude".',
  flags: ['node', 'store', 'namespace', 'prefix', 'dialect', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: [
    '$0 sql generator --node 1022',
    '$0 sql generator --layout instagram --node 5 --prefix shard5.snowflake',
  ],
  async run(call) {
    const { structure } = layoutOf(call);
    if (readDialect(call.flags.dialect) !== 'postgres') {
      throw new SnowflakeConfigError(
        'sql generator is for PostgreSQL only: MySQL and MariaDB allow no stored function in a column default.',
      );
    }
    const [perId] = perIdFields(structure);
    if (perId) {
      throw new SnowflakeConfigError(
        `sql generator cannot serve layout "${structure.name}", because a column default does not know each row's ${perId.name}. Make these IDs in the application, with with().`,
      );
    }
    const prefix = readPrefix(call.flags.prefix, 'postgres');
    const node = await nodeForSqlGenerator(call);
    call.terminal.print(postgresGenerator(structure, node, prefix));
  },
};
