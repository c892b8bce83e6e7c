// Mongoose casts nothing in a pipeline. This follows the IDs from stage to stage, casts the values
// that meet them, and tells where the results hold them. The caller's objects stay as they are.
import type { Connection, Schema } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { castExpression, resultOf, withVariables, type Scope } from './expressions.js';
import type { AnyModel, Data } from './internals.js';
import { textForMixed } from './mixed-expressions.js';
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
  variantOf,
  type Shape,
} from './shapes.js';
import { asInteger, castId, castIfId, integerIfId, keyOf } from './stored-ids.js';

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

export function castFilter(filter: unknown, given: Scope): unknown {
  if (Array.isArray(filter)) return filter.map((each) => castFilter(each, given));
  if (!isPlain(filter)) return filter;
  const document = variantOf(given.document, filter);
  const scope = document === given.document ? given : { ...given, document };
  return mapValues(filter, (value, key) => {
    if (key === '$expr') return castExpression(value, scope);
    if (key === '$and' || key === '$or' || key === '$nor') return castFilter(value, scope);
    const shape = shapeAt(scope.document, key);
    if (!shape && scope.matchesBothForms && isIdInSome(document, key)) return inBothForms(value);
    // With $type, the filter looks for text that was stored in place of an ID.
    if (scope.keepsOtherValues && isPlain(value) && value.$type === 'string') return value;
    if (shape === ID && !scope.keepsOtherValues && lacksId(value, key)) asInteger(undefined, key);
    return mapIds(shape, value, scope.keepsOtherValues ? castIfId : castCondition, key);
  });
}

function isIdInSome(document: Shape, path: string): boolean {
  const variants = document?.variants?.shapes.values();
  return !!variants && [...variants].some((variant) => shapeAt(variant, path) === ID);
}

/** For a path that is an ID in one discriminator and text in another, a filter must match both. */
function inBothForms(condition: unknown): unknown {
  const both = (values: unknown[]): unknown[] => [
    ...new Set([...values, ...values.map(integerIfId)]),
  ];
  if (!isPlain(condition))
    return both([condition]).length > 1 ? { $in: both([condition]) } : condition;
  const cast = { ...condition };
  for (const [one, list] of [
    ['$eq', '$in'],
    ['$ne', '$nin'],
  ]) {
    if (Array.isArray(cast[list])) cast[list] = both(cast[list]);
    else if (both([cast[one]]).length > 1) {
      cast[list] = both([cast[one]]);
      delete cast[one];
    }
  }
  return cast;
}

/**
 * An ObjectId has an `_id`, which is itself, but a string has none. So `{ author: post.author._id }`
 * would match each document that has no author. Mongoose promises `null` for `findById(undefined)`.
 */
function lacksId(condition: unknown, path: string): boolean {
  if (!isPlain(condition)) return condition === undefined && path !== '_id';
  return Array.isArray(condition.$in) && condition.$in.includes(undefined);
}

/** An ObjectId or a pattern stays, so that a pipeline can find old values that are not IDs. */
function castCondition(value: unknown, path: string): unknown {
  const key = keyOf(value);
  return typeof key === 'object' ? key : asInteger(key, path);
}

/** Casts a pipeline. In other updates, Mongoose leaves out only the paths of discriminators. */
export function castUpdate(update: unknown, schema: Schema, context: Context): unknown {
  const { document } = context;
  if (Array.isArray(update)) return castPipeline(update, { ...context, destination: document })[0];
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

/** Each `$[name]` in an update, with the path of the list whose items it picks. */
export function arrayFilterPaths(update: unknown): [name: string, list: string][] {
  const fields = isPlain(update) ? [update, ...Object.values(update).filter(isPlain)] : [];
  return fields
    .flatMap((each) => Object.keys(each))
    .flatMap((path) => [...path.matchAll(/\.\$\[(\w+)\]/g)])
    .map(({ 1: name, input, index }) => [name, input.slice(0, index)]);
}

/** Mongoose 8 does not cast these in a `bulkWrite`. */
export function castArrayFilters(filters: unknown, update: unknown, scope: Scope): unknown {
  const items = arrayFilterPaths(update).map(([name, list]): [string, Shape] => [
    name,
    shapeAt(scope.document, list),
  ]);
  return castFilter(filters, { ...scope, document: shapeWith(items) });
}

export function castPipeline(stages: unknown[], context: Context): Cast<unknown[]> {
  const last = stages.at(-1);
  const { $out, $merge } = isPlain(last) ? last : ({} as Data);
  const written = $out ?? (isPlain($merge) ? $merge.into : $merge);
  const destination = context.destination ?? collectionShape(written, context.connection);
  let { document } = context;
  const castOne = (stage: unknown): unknown => {
    if (!isPlain(stage)) return stage;
    return mapValues(stage, (spec, name) => {
      const [result, output] = castStage(name, spec, { ...context, document, destination });
      document = written && dropsKey(name, spec) ? shapeWith([['_id', undefined]], output) : output;
      return result;
    });
  };
  const cast = (written ? stages.slice(0, -1) : stages).map(castOne);
  for (const [name, expression] of textForMixed(destination, document)) {
    cast.push({ $set: { [name]: expression } });
    document = shapeWith([[name, shapeAt(destination, name)]], document);
  }
  if (written) cast.push(castOne(last));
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
      `The pipeline was not run, because its $lookup joins "${String(text)}", which holds text, to IDs that are stored as integers. Convert the localField with ${convert} in an earlier stage.`,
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
