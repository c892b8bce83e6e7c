// `watch()`, whose pipeline and events Mongoose hands on untouched.
import type { EventEmitter } from 'node:events';
import type { Connection } from 'mongoose';
import { castPipelines } from './driver-calls.js';
import type { AnyModel, Data } from './internals.js';
import { castPipeline, collectionShape, contextOf } from './pipelines.js';
import { eventOf, isPlain, shapeOf, shapesVersion, toText, type Shape } from './shapes.js';
import { wrap } from './wrap.js';

type Event = { ns?: { coll?: string } } | null | undefined;

export function wrapWatch(model: AnyModel): void {
  wrap<AnyModel>(model, 'watch', (watch, args, self) => {
    const context = contextOf(self.db, eventOf(shapeOf(self.schema)));
    const [cast, output] = castPipeline(stagesIn(args), context);
    return withText(watch.apply(self, withStages(args, cast)) as EventEmitter, () => output);
  });
}

/** A connection's stream has the events of all its collections, also of those that have no model. */
export function wrapConnectionWatch(connection: Connection): void {
  wrap(connection, 'watch', (watch, args, self) => {
    const stages = stagesIn(args);
    const run = (event: Shape): [unknown[], Shape] =>
      castPipeline(stages, { ...contextOf(connection, event), keepsOtherValues: true });
    const first: unknown =
      isPlain(stages[0]) && (stages[0].$match as Data | undefined)?.['ns.coll'];
    const only = typeof first === 'string' ? first : undefined;
    const anyEvent = anyEventOf(connection);
    // This refuses a rounded ID now, and not at the first event.
    if (!only) anyEvent?.variants?.shapes.forEach(run);
    const stream = watch.apply(self, withStages(args, run(anyEvent)[0])) as EventEmitter;

    let known = { version: shapesVersion(), outputs: new Map<unknown, Shape>() };
    return withText(stream, (event) => {
      if (known.version !== shapesVersion())
        known = { version: shapesVersion(), outputs: new Map() };
      const name = only ?? event?.ns?.coll;
      if (!known.outputs.has(name)) {
        known.outputs.set(name, run(eventOf(collectionShape(name, connection)))[1]);
      }
      return known.outputs.get(name);
    });
  });
}

/** The driver also takes its options as the first argument. */
function stagesIn([stages]: unknown[]): unknown[] {
  return Array.isArray(stages) ? [...stages] : [];
}

function withStages(args: unknown[], cast: unknown[]): unknown[] {
  castPipelines.add(cast);
  return Array.isArray(args[0]) ? args.with(0, cast) : args;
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
