import { SnowflakeConfigError } from '../../errors.js';
import { perIdFields, type IdStructure } from '../../layout/id-structure.js';
import { Problems } from '../../problems.js';
import { show } from '../../show.js';
import { digitsToNumber } from '../../typed-text.js';

const MAX_COUNT = 10_000;

export interface IdQuery {
  readonly count: number;
  /** The per-ID fields, if the layout has any. */
  readonly values: Record<string, number> | undefined;
}

/**
 * Reads what follows the "?" of a request for IDs.
 *
 * @throws SnowflakeConfigError with a message for the client.
 */
export function readIdQuery(query: string, structure: IdStructure): IdQuery {
  const parameters = new URLSearchParams(query);
  const fields = perIdFields(structure);
  const known = ['count', ...fields.map(({ name }) => name)];
  for (const name of parameters.keys()) {
    if (!known.includes(name)) {
      throw new SnowflakeConfigError(
        `There is no parameter ${show(name)}. Use ${known.join(' and ')}.`,
      );
    }
    if (parameters.getAll(name).length > 1)
      throw new SnowflakeConfigError(`${name} is given twice.`);
  }
  const problems = new Problems();
  const count = problems.integer(
    'count',
    digitsToNumber(parameters.get('count') ?? 1),
    1,
    MAX_COUNT,
  );
  const values: Record<string, number> = {};
  for (const { name, size } of fields) {
    const text = parameters.get(name);
    if (text === null) problems.add(`Each ID needs its ${name}. Add ${name}=N to the query.`);
    else values[name] = problems.integer(name, digitsToNumber(text), 0, size - 1)!;
  }
  problems.throwIfAny();
  return { count: count!, values: fields.length > 0 ? values : undefined };
}
