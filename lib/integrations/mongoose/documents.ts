// The methods of a document that hand out stored values without running the paths' getters.
import { Schema, type Document, type SchemaType, type ToObjectOptions } from 'mongoose';
import { isRecord } from '../../problems.js';
import { subdocumentPrototypeOf, type Data } from './internals.js';
import { viewOfIds, viewOfKeyedSubdocuments, viewOfSubdocuments } from './lists.js';
import { withIdsFrom } from './new-ids.js';
import { refuseRemoval } from './old-references.js';
import { idTypeOf } from './schema-type.js';
import { converted } from './serialize.js';
import { ID, mapIds, mapUpdate, shapeAt, shapeOf, toText } from './shapes.js';
import { asText, textOfIds } from './stored-ids.js';
import { wrap } from './wrap.js';

/** Each model needs this, since any model's documents can be populated into a path of IDs. */
export function wrapSerializing(prototype: Document, schema: Schema): void {
  for (const method of ['toJSON', 'toObject']) {
    wrap<Document>(prototype, method, (convert, args, document) => {
      const result = convert.apply(document, args);
      const [options] = args as [ToObjectOptions?];
      if (!isRecord(options)) return result;
      // With `depopulate` too, this is how Mongoose gets the values that it stores.
      if (options.transform !== false) converted.set(document, result);
      else if (!options.depopulate) toText(shapeOf(schema), result);
      return result;
    });
  }
}

export function wrapDocuments(prototype: Document, schema: Schema): void {
  // Mongoose runs no getter for a populated list, which holds IDs again once one is added to it.
  for (const [name, path] of Object.entries(schema.paths)) {
    const property = Object.getOwnPropertyDescriptor(prototype, name);
    if (!property?.get || path.instance !== 'Array' || !idTypeOf(path)) continue;
    Object.defineProperty(prototype, name, {
      get() {
        return viewOfIds(property.get!.call(this));
      },
    });
  }
  // Mongoose runs no getter for a path that leads through a map.
  if (Object.keys(schema.paths).some((path) => path.endsWith('$*'))) {
    wrap<Document>(prototype, 'get', (get, args, document) => {
      const value = get.apply(document, args);
      if (args.length > 1 || shapeAt(shapeOf(schema), String(args[0])) !== ID) return value;
      return Array.isArray(value) && Reflect.get(value, 'addToSet')
        ? viewOfIds(value)
        : textOfIds(value);
    });
  }
  // With an ObjectId, equals() also takes a document's key.
  wrap<Document>(
    prototype,
    'equals',
    (equals, [other], document) =>
      (typeof other === 'string' && document.get('_id') === other) || equals.call(document, other),
  );
  // This makes empty documents, and then replaces their values.
  wrap<Document>(prototype, '$clone', (clone, args, document) =>
    withIdsFrom(null, () => clone.apply(document, args)),
  );
  wrap<Document>(prototype, 'populated', (populated, args, document) => {
    const ids = populated.apply(document, args);
    if (args.length > 1 || typeof args[0] !== 'string') return ids;
    return mapIds(shapeAt(shapeOf(schema), args[0]), ids, asText);
  });
  // Mongoose 9 renamed this method.
  for (const method of ['getChanges', '$getChanges']) {
    wrap<Document>(prototype, method, (getChanges, args, document) =>
      mapUpdate(shapeOf(schema), getChanges.apply(document, args) as Data, asText),
    );
  }
}

const wrapped = new WeakSet<SchemaType>();

/** For a path whose subdocuments hold IDs. */
export function wrapSubdocuments(path: SchemaType, schema: Schema): void {
  if (wrapped.has(path)) return;
  wrapped.add(path);
  const prototype = subdocumentPrototypeOf(path);
  wrapSerializing(prototype, schema);
  wrapDocuments(prototype, schema);
  if (!(path instanceof Schema.Types.DocumentArray)) return;
  const key: SchemaType | undefined = schema.paths._id;
  const viewOf = key && idTypeOf(key) ? viewOfKeyedSubdocuments : viewOfSubdocuments;
  path.get(viewOf);
  wrap(prototype, 'parentArray', (parentArray, _, self) => viewOf(parentArray.call(self)));
  if (viewOf !== viewOfKeyedSubdocuments) return;
  wrap(prototype, 'deleteOne', (deleteOne, args, self) => {
    refuseRemoval(self);
    return deleteOne.apply(self, args);
  });
}
