// Mongoose casts nothing in a pipeline. This follows the IDs from stage to stage, casts the values
// that meet them, and tells where the results hold them. The caller's objects stay as they are.
import { Document, type Connection } from 'mongoose';
import { castExpression, resultOf, withVariables, type Scope } from './expressions.js';
import type { Data } from './internals.js';
import {
  anyOf,
  ID,
  isPlain,
  mapIds,
  mapValues,
  shapeAt,
  shapeOf,
  shapeWith,
  type Shape,
} from './shapes.js';
import { asInteger } from './stored-ids.js';

interface Context extends Scope {
  readonly connection: Connection;
  /** The shape of the collection that the pipeline writes to, if it does. */
  readonly destination?: Shape;
}

/** A stage's or a pipeline's cast copy, and the shape of the documents that leave it. */
type Cast<T = unknown> = [cast: T, output: Shape];

/** The context of a pipeline or a filter that reads `document`, with the option `let`. */
export function contextOf(connection: Connection, document: Shape, variables?: unknown): Context {
  return { connection, ...withVariables({ document, variables: new Map() }, variables) };
}

export function castFilter(filter: unknown, scope: Scope): unknown {
  if (Array.isArray(filter)) return filter.map((each) => castFilter(each, scope));
  if (!isPlain(filter)) return filter;
  return mapValues(filter, (value, key) => {
    if (key === '$expr') return castExpression(value, scope);
    if (key === '$and' || key === '$or' || key === '$nor') return castFilter(value, scope);
    return mapIds(shapeAt(scope.document, key), value, castCondition, key);
  });
}

/** An ObjectId or a pattern stays, so that a pipeline can find old values that are not IDs. */
function castCondition(value: unknown, path: string): unknown {
  if (value instanceof Document) return castCondition(value._id, path);
  return typeof value === 'object' ? value : asInteger(value, path);
}

export function castUpdatePipeline(stages: unknown[], context: Context): unknown[] {
  return castPipeline(stages, { ...context, destination: context.document })[0];
}

export function castPipeline(stages: unknown[], context: Context): Cast<unknown[]> {
  const last = stages.at(-1);
  const { $out, $merge } = isPlain(last) ? last : ({} as Data);
  const written = $out ?? (isPlain($merge) ? $merge.into : $merge);
  const destination = context.destination ?? collectionShape(written, context);
  let { document } = context;
  const cast = stages.map((stage) => {
    if (!isPlain(stage)) return stage;
    return mapValues(stage, (spec, name) => {
      const [result, output] = castStage(name, spec, { ...context, document, destination });
      document = output;
      return result;
    });
  });
  return [cast, document];
}

function castStage(name: string, spec: unknown, context: Context): Cast {
  const { document, destination } = context;
  switch (name) {
    case '$match':
      return [castFilter(spec, context), document];
    case '$redact':
      return [castExpression(spec, context), document];
    case '$replaceWith': {
      const target = { shape: destination, path: name, isStored: true };
      return [castExpression(spec, context, target), resultOf(spec, context)];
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
      if (isProjection && (typeof value === 'number' || typeof value === 'boolean')) return value;
      const names = isPlain(value) ? Object.keys(value) : [];
      // Nested names change only those fields of a subdocument, and keep its others.
      if (names.length > 0 && names[0][0] !== '$' && shapeAt(destination, path) !== ID) {
        return castUnder(`${path}.`, value as Data);
      }
      const stored = shapeAt(destination, path);
      computed.push([path, stored ?? resultOf(value, context)]);
      return castExpression(value, context, { shape: stored, path, isStored: true });
    });
  const cast = castUnder('', spec);
  return [cast, shapeWith(computed, document)];
}

/** For a stage that reads the collection named by `spec[key]`. */
function castJoin(spec: Data, key: string, context: Context): Cast {
  let joined = collectionShape(spec[key], context);
  const { variables } = withVariables(context, spec.let);
  const inner = { connection: context.connection, document: joined, variables };
  const start = { shape: shapeAt(joined, String(spec.connectToField)), path: 'startWith' };
  const cast = mapValues(spec, (value, option) => {
    if (option === 'let') return castExpression(value, context);
    if (option === 'startWith') return castExpression(value, context, start);
    if (option === 'restrictSearchWithMatch') return castFilter(value, inner);
    if (option !== 'pipeline' || !Array.isArray(value)) return value;
    const [stages, output] = castPipeline(value, inner);
    joined = output;
    return stages;
  });
  return [cast, joined];
}

/** What the connection's models say of a collection, which a stage names as text or as `{ coll }`. */
function collectionShape(source: unknown, { connection }: Context): Shape {
  if (isPlain(source) && source.db !== undefined && source.db !== connection.name) return undefined;
  const name = isPlain(source) ? source.coll : source;
  if (name === undefined) return undefined;
  const models = Object.values(connection.models).filter(
    (model) => model.collection.name === name && !model.baseModelName,
  );
  return anyOf(models.map(({ schema }) => shapeOf(schema)));
}
