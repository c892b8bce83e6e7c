// Mongoose casts nothing in a pipeline. This follows the IDs from stage to stage, casts the values
// that meet them, and tells where the results hold them. The caller's objects stay as they are.
import type { Connection, Schema } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { castExpression, resultOf, withVariables, type Scope } from './expressions.js';
import { castFilter } from './filters.js';
import type { AnyModel, Data } from './internals.js';
import { checkUpdate } from './missing-ids.js';
import {
  anyOf,
  DIGITS,
  ID,
  isPlain,
  mapIds,
  mapValues,
  shapeAt,
  shapeOf,
  shapeWith,
  VALUE_OPERATORS,
  type Shape,
} from './shapes.js';
import { castId } from './stored-ids.js';

interface Context extends Scope {
  readonly connection: Connection;
  /** The shape of the collection that the pipeline writes to, if it does. */
  readonly destination?: Shape;
}

/** A stage's or a pipeline's cast copy, and the shape of the documents that leave it. */
type Cast<T = unknown> = [cast: T, output: Shape];

const NO_VARIABLES: Scope['variables'] = new Map();

/** The context of a pipeline or a filter that reads `document`, with the option `let`. */
export function contextOf(connection: Connection, document: Shape, variables?: unknown): Context {
  const context = { connection, document, variables: NO_VARIABLES };
  return variables ? { ...context, ...withVariables(context, variables) } : context;
}

/** Casts a pipeline. In other updates, Mongoose leaves out only the paths of discriminators. */
export function castUpdate(update: unknown, schema: Schema, context: Context): unknown {
  const { document } = context;
  if (Array.isArray(update)) return castPipeline(update, { ...context, destination: document })[0];
  checkUpdate(document, update);
  if (!schema.discriminators || !isPlain(update)) return update;
  const castField = (value: unknown, path: string): unknown =>
    path.split('.')[0] in schema.paths
      ? value
      : mapIds(shapeAt(document, path), value, castId, path);
  return mapValues(update, (operand, key) => {
    if (!VALUE_OPERATORS.includes(key)) return castField(operand, key);
    return isPlain(operand) ? mapValues(operand, castField) : operand;
  });
}

export function castPipeline(stages: unknown[], context: Context): Cast<unknown[]> {
  const last = stages.at(-1);
  const { $out, $merge } = isPlain(last) ? last : ({} as Data);
  const written = $out ?? (isPlain($merge) ? $merge.into : $merge);
  const destination = context.destination ?? collectionShape(written, context.connection);
  let { document } = context;
  const cast = stages.map((stage) => {
    if (!isPlain(stage)) return stage;
    return mapValues(stage, (spec, name) => {
      const [result, output] = castStage(name, spec, { ...context, document, destination });
      document = written && dropsKey(name, spec) ? shapeWith([['_id', undefined]], output) : output;
      return result;
    });
  });
  const onlyUpdates = isPlain($merge) && ($merge.whenNotMatched ?? 'insert') !== 'insert';
  if (written && !onlyUpdates && shapeAt(destination, '_id') === ID && !shapeAt(document, '_id')) {
    throw new SnowflakeConfigError(
      `The pipeline was not run, because its last stage could insert a document with an ObjectId as its _id. Set _id in a $set stage, or give $merge the option whenNotMatched: 'discard'.`,
    );
  }
  return [cast, document];
}

function dropsKey(stage: string, spec: unknown): boolean {
  if (stage === '$unset') return [spec].flat().includes('_id');
  const key = isPlain(spec) ? spec._id : undefined;
  return key === '$$REMOVE' || (stage === '$project' && (key === 0 || key === false));
}

function castStage(name: string, spec: unknown, context: Context): Cast {
  const { document, destination } = context;
  switch (name) {
    case '$match':
      return [castFilter(spec, { ...context, matchesBothForms: true }), document];
    case '$redact':
      return [castExpression(spec, context), document];
    case '$replaceWith': {
      const target = { shape: destination, path: name, isStored: true };
      return [castExpression(spec, context, target), resultOf(spec, context)];
    }
    case '$documents': {
      const target = { shape: destination, path: name, isStored: true };
      const output = anyOf([resultOf(spec, context), destination]);
      const lacksKey = [spec].flat().some((each) => isPlain(each) && !('_id' in each));
      return [
        castExpression(spec, context, target),
        lacksKey ? shapeWith([['_id', undefined]], output) : output,
      ];
    }
    case '$sortByCount':
      return [castExpression(spec, context), resultOf({ _id: spec }, context)];
    case '$count':
      return [spec, undefined];
    case '$unionWith': {
      const [cast, added] = castJoin(isPlain(spec) ? spec : { coll: spec }, 'coll', context);
      return [isPlain(spec) ? cast : spec, anyOf([added, document])];
    }
    default:
      return isPlain(spec) ? castStageWithFields(name, spec, context) : [spec, document];
  }
}

function castStageWithFields(name: string, spec: Data, context: Context): Cast {
  const { document } = context;
  switch (name) {
    case '$set':
    case '$addFields':
    case '$project':
      return castFields(spec, context, name === '$project');
    case '$replaceRoot': {
      const [newRoot, output] = castStage('$replaceWith', spec.newRoot, context);
      return [{ ...spec, newRoot }, output];
    }
    case '$group':
      return [castExpression(spec, context), resultOf(spec, context)];
    case '$bucket':
    case '$bucketAuto': {
      const { groupBy, output } = spec;
      const target = { shape: resultOf(groupBy, context), path: name };
      const _id = name === '$bucket' ? groupBy : { min: groupBy, max: groupBy };
      return [
        mapValues(spec, (value, key) =>
          castExpression(value, context, key === 'boundaries' ? target : undefined),
        ),
        resultOf({ ...(output as Data), _id }, context),
      ];
    }
    case '$setWindowFields': {
      const fields = Object.entries(isPlain(spec.output) ? spec.output : {});
      const added = fields.map(([path, value]): [string, Shape] => [
        path,
        resultOf(value, context),
      ]);
      return [castExpression(spec, context), shapeWith(added, document)];
    }
    case '$facet': {
      const outputs: [string, Shape][] = [];
      const cast = mapValues(spec, (stages, field) => {
        if (!Array.isArray(stages)) return stages;
        const [facet, output] = castPipeline(stages, { ...context, destination: undefined });
        outputs.push([field, output]);
        return facet;
      });
      return [cast, shapeWith(outputs)];
    }
    case '$lookup':
    case '$graphLookup': {
      const [cast, joined] = castJoin(spec, 'from', context);
      return [cast, shapeWith([[String(spec.as), joined]], document)];
    }
    case '$fill': {
      const fill = (rule: unknown, path: string): unknown =>
        castExpression(rule, context, {
          shape: shapeWith([['value', shapeAt(document, path)]]),
          path,
        });
      return [
        isPlain(spec.output) ? { ...spec, output: mapValues(spec.output, fill) } : spec,
        document,
      ];
    }
    case '$merge': {
      if (!Array.isArray(spec.whenMatched)) return [spec, document];
      const { variables } = withVariables(context, spec.let ?? { new: '$$ROOT' });
      const matched = { ...context, document: context.destination, variables };
      return [{ ...spec, whenMatched: castPipeline(spec.whenMatched, matched)[0] }, document];
    }
    case '$geoNear':
    case '$vectorSearch': {
      const isFilter = (key: string): boolean => key === 'query' || key === 'filter';
      return [mapValues(spec, (v, key) => (isFilter(key) ? castFilter(v, context) : v)), document];
    }
    default:
      return [spec, document];
  }
}

/** For `$set`, `$project` and a query's projection. A field that is left out does no harm in a shape. */
export function castFields(spec: Data, context: Context, isProjection: boolean): Cast<Data> {
  const { document, destination } = context;
  const computed: [string, Shape][] = [];
  const castUnder = (prefix: string, fields: Data): Data =>
    mapValues(fields, (value, key) => {
      const path = prefix + key;
      const stored = shapeAt(destination, path);
      const isNumber = typeof value === 'number' && (value <= 1 || stored !== ID);
      if (isProjection && (isNumber || typeof value === 'boolean')) return value;
      const names = isPlain(value) ? Object.keys(value) : [];
      // Nested names change only those fields of a subdocument, and keep its others.
      if (names.length > 0 && names[0][0] !== '$' && stored !== ID) {
        return castUnder(`${path}.`, value as Data);
      }
      computed.push([path, stored && stored !== DIGITS ? stored : resultOf(value, context)]);
      const result = castExpression(value, context, { shape: stored, path, isStored: true });
      // A projection would take a bare integer to mean "keep this field".
      return typeof result === 'bigint' && stored ? { $literal: result } : result;
    });
  const cast = castUnder('', spec);
  return [cast, shapeWith(computed, document)];
}

/** For a stage that reads the collection named by `spec[key]`. */
function castJoin(spec: Data, key: string, context: Context): Cast {
  let joined = collectionShape(spec[key], context.connection);
  const local = shapeAt(context.document, String(spec.localField));
  const sides = [local, shapeAt(joined, String(spec.foreignField))];
  if (sides.includes(DIGITS) && sides.includes(ID)) {
    const [text, convert] =
      local === ID ? [spec.foreignField, '$toString'] : [spec.localField, '$toLong'];
    throw new SnowflakeConfigError(
      `The pipeline was not run, because its $lookup joins "${String(text)}", which holds text, to IDs that are stored as integers. Convert the localField with ${convert} in an earlier stage. If some values are old ObjectIds, join with let and $expr instead.`,
    );
  }
  const { variables } = withVariables(context, spec.let);
  const inner = { ...context, destination: undefined, document: joined, variables };
  const start = { shape: shapeAt(joined, String(spec.connectToField)), path: 'startWith' };
  const cast = mapValues(spec, (value, option) => {
    if (option === 'let') return castExpression(value, context);
    if (option === 'startWith') {
      // Mongoose's graphLookup() takes all text for a path, and puts a $ before it.
      const given = typeof value === 'string' ? value.replace(/^\$(?=\d+$)/, '') : value;
      return castExpression(given, context, start);
    }
    if (option === 'restrictSearchWithMatch') return castFilter(value, inner);
    if (option !== 'pipeline' || !Array.isArray(value)) return value;
    const [stages, output] = castPipeline(value, inner);
    joined = output;
    return stages;
  });
  return [cast, joined];
}

/** What the connection's models say of a collection, which a stage names as text or as `{ coll }`. */
export function collectionShape(source: unknown, connection: Connection): Shape {
  if (isPlain(source) && source.db !== undefined && source.db !== connection.name) return undefined;
  const name = isPlain(source) ? source.coll : source;
  if (name === undefined) return undefined;
  return anyOf(modelsOf(name, connection).map(({ schema }) => shapeOf(schema)));
}

/** The models that use a collection, without their discriminators. */
export function modelsOf(collection: unknown, connection: Connection): AnyModel[] {
  return Object.values(connection.models).filter(
    (model) => model.collection.name === collection && !model.baseModelName,
  );
}
