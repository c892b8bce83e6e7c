// `watch()`, whose pipeline and events Mongoose hands on untouched.
import type { EventEmitter } from 'node:events';
import type { Connection } from 'mongoose';
import { castPipelines } from './driver-calls.js';
import type { AnyModel } from './internals.js';
import { castPipeline, collectionShape, contextOf } from './pipelines.js';
import { commonShape, eventOf, shapeOf, toText, type Shape } from './shapes.js';
import { wrap } from './wrap.js';

type Event = { ns?: { coll?: string } } | null | undefined;

export function wrapWatch(model: AnyModel): void {
  wrap<AnyModel>(model, 'watch', (watch, [stages, options], self) => {
    const context = contextOf(self.db, eventOf(shapeOf(self.schema)));
    const [cast, output] = castPipeline((stages ?? []) as unknown[], context);
    castPipelines.add(cast);
    return withText(watch.call(self, cast, options) as EventEmitter, () => output);
  });
}

/** A connection's stream has the events of all its collections, also of those that have no model. */
export function wrapConnectionWatch(connection: Connection): void {
  wrap(connection, 'watch', (watch, [given, options], self) => {
    const stages = [...((given ?? []) as unknown[])];
    const run = (event: Shape): [unknown[], Shape] =>
      castPipeline(stages, { ...contextOf(connection, event), keepsOtherValues: true });
    const anyEvent = anyEventOf(connection);
    // This refuses a rounded ID now, and not at the first event.
    anyEvent?.variants?.shapes.forEach(run);
    const [cast] = run(anyEvent);
    castPipelines.add(cast);
    // If a stage drops the collection's name, only what all models agree on is known to be an ID.
    const schemas = Object.values(connection.models).map(({ schema }) => schema);
    const [, unnamed] = run(eventOf(commonShape(schemas)));
    return withText(watch.call(self, cast, options) as EventEmitter, (event) =>
      event?.ns ? run(eventOf(collectionShape(event.ns.coll, connection)))[1] : unnamed,
    );
  });
}

/** With this shape, a filter matches an ID in both its forms, unless it names one collection. */
export function anyEventOf(connection: Connection): Shape {
  const shapes = Object.values(connection.models).flatMap(({ collection: { name } }) => {
    const event = eventOf(collectionShape(name, connection));
    return event ? [[name, event] as const] : [];
  });
  return { fields: new Map(), variants: { key: 'ns.coll', shapes: new Map(shapes) } };
}

function withText(stream: EventEmitter, shapeOfEvent: (event: Event) => Shape): EventEmitter {
  const convert = (event: unknown): unknown => toText(shapeOfEvent(event as Event), event);
  wrap(stream, 'emit', (emit, args) => {
    if (args[0] === 'change') convert(args[1]);
    return emit.apply(stream, args);
  });
  for (const method of ['next', 'tryNext']) {
    wrap(stream, method, async (next, args) => convert(await next.apply(stream, args)));
  }
  return stream;
}
