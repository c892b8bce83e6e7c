import { oneOf } from '../flags.js';

export type Dialect = 'postgres' | 'mysql';

export function readDialect(given = 'postgres'): Dialect {
  const name = oneOf('dialect', given, ['postgres', 'postgresql', 'mysql', 'mariadb']);
  return name.startsWith('postgres') ? 'postgres' : 'mysql';
}
