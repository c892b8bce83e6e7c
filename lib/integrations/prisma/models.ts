import { DEFAULT_NAME } from '../../nest/generator-name.js';
import {
  bitsOf,
  isGenerator,
  refusePerId,
  type IdGenerator,
} from '../../nest/new-ids/id-issuer.js';
import { isRecord, Problems } from '../../problems.js';
import { show } from '../../show.js';
import type { SchemaModel } from './internals.js';

/** A model of the schema, with the fields that the application lists as IDs. */
export interface Model {
  readonly name: string;
  readonly fields: Set<string>;
  readonly relations: Map<string, Model>;
  readonly ids: Set<string>;
  /** Whether one of `ids` is a `BigInt[]`. */
  hasIdList: boolean;
  /** The IDs that a create fills, each with its key in `Plan.generators`. */
  readonly generated: Map<string, string>;
}

export interface Plan {
  readonly models: Map<string, Model>;
  readonly generators: Map<string, IdGenerator>;
}

const EXAMPLE = "{ id: 'generated' }";

/**
 * Matches the fields that the application lists against the schema.
 *
 * @throws SnowflakeConfigError that lists each way in which the two disagree.
 */
export function planModels(schema: SchemaModel[], snowflake: unknown, listed: unknown): Plan {
  const problems = new Problems();
  const plan: Plan = { models: linkModels(schema), generators: new Map() };
  const addGenerator = (key: string, label: string, generator: IdGenerator): void => {
    const bits = bitsOf(generator);
    if (bits > 64) {
      problems.add(
        `${label} issues IDs of ${bits} bits, but a BigInt column holds 64. Use a layout of 64 bits or fewer.`,
      );
    }
    plan.generators.set(key, generator);
  };

  if (isGenerator(snowflake)) addGenerator(DEFAULT_NAME, 'The generator', snowflake);
  else {
    problems.add(
      `The second argument of withSnowflakeIds() is ${show(snowflake)}, but must be a SnowflakeService, or an awaited createGenerator().`,
    );
  }
  if (!isRecord(listed)) {
    problems.add(
      `The third argument of withSnowflakeIds() is ${show(listed)}, but must list the fields that hold IDs, as in { order: ${EXAMPLE} }.`,
    );
  }
  const byModel = isRecord(listed) ? listed : {};
  problems.unknownKeys('Prisma model', byModel, [...plan.models.keys()].map(clientName));

  for (const { name, fields, lists } of schema) {
    if (!Object.hasOwn(byModel, clientName(name))) continue;
    const roles = byModel[clientName(name)];
    if (!isRecord(roles)) {
      problems.add(`${clientName(name)} is ${show(roles)}, but must be like ${EXAMPLE}.`);
      continue;
    }
    const model = plan.models.get(name)!;
    const bigInts = fields.filter(({ type }) => type === 'BigInt').map((field) => field.name);
    for (const [field, role] of Object.entries(roles)) {
      const label = `${name}.${field}`;
      if (!bigInts.includes(field)) {
        problems.add(
          `${name} has no BigInt field ${show(field)}. It has: ${bigInts.join(', ') || 'none'}.`,
        );
        continue;
      }
      model.ids.add(field);
      model.hasIdList ||= lists.some((it) => it.name === field);
      if (role === 'generated') model.generated.set(field, DEFAULT_NAME);
      else if (isGenerator(role)) {
        model.generated.set(field, label);
        addGenerator(label, `The generator of ${label}`, role);
      } else if (role !== 'reference') {
        problems.add(
          `${label} is ${show(role)}, but must be "generated", "reference" or a generator.`,
        );
      }
      const generator =
        model.generated.has(field) && plan.generators.get(model.generated.get(field)!);
      if (generator)
        problems.attempt(() =>
          refusePerId(generator, label, "List it as 'reference', and set it to"),
        );
    }
  }
  checkForeignKeys(schema, plan.models, problems);
  problems.throwIfAny();
  return plan;
}

function linkModels(schema: SchemaModel[]): Map<string, Model> {
  const models = new Map<string, Model>();
  for (const { name, fields } of schema) {
    const names = new Set(fields.map((field) => field.name));
    models.set(name, {
      name,
      fields: names,
      relations: new Map(),
      ids: new Set(),
      hasIdList: false,
      generated: new Map(),
    });
  }
  for (const { name, fields } of schema) {
    for (const field of fields) {
      const related = field.kind === 'object' && models.get(field.type);
      if (related) models.get(name)!.relations.set(field.name, related);
    }
  }
  return models;
}

function checkForeignKeys(
  schema: SchemaModel[],
  models: Map<string, Model>,
  problems: Problems,
): void {
  for (const { name, foreignKeys } of schema) {
    const { ids, generated } = models.get(name)!;
    for (const { field, toModel, toField } of foreignKeys) {
      const key = `${name}.${field} is a foreign key to ${toModel}.${toField}`;
      const fix = `List it as ${clientName(name)}: { ${field}: 'reference' }.`;
      if (generated.has(field)) problems.add(`${key}, so a new ID would refer to nothing. ${fix}`);
      else if (!ids.has(field) && models.get(toModel)?.ids.has(toField)) {
        problems.add(
          `${key}, but is not listed. It would come back as a bigint, which JSON cannot hold. ${fix}`,
        );
      }
    }
  }
}

/** The model `OrderLine` is `client.orderLine`. */
export function clientName(model: string): string {
  return model[0].toLowerCase() + model.slice(1);
}
