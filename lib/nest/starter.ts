import { Inject, Injectable } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { SnowflakeConfigError } from '../errors.js';
import { createGeneratorOn } from '../generator/create-generator.js';
import type { SnowflakeGenerator } from '../generator/generator.js';
import { resolveOptions } from '../options/resolve-options.js';
import { processHost } from '../host.js';
import type { AnyLayout } from '../layout/layout.js';
import { isRecord } from '../problems.js';
import type { EventHub } from './event-hub.js';

/** One call of `forRoot` or `forRootAsync`. */
export class Registration {
  constructor(readonly name: string) {}
}

/** What a starter is asked for. */
export interface Start {
  readonly registration: Registration;
  /** Runs the user's factory, if there is one. The result is unchecked. */
  loadOptions(): Promise<unknown>;
  readonly events: EventHub;
}

export interface Started {
  readonly generator: SnowflakeGenerator<AnyLayout>;
  readonly clock: () => number;
}

/** The generators of each application that hold a fixed node in a store. */
const holders = new WeakMap<ModulesContainer, Map<string, Promise<Started['generator']>>>();

/** Turns options into a running generator. It is a provider so that `/testing` can replace it. */
@Injectable()
export class Starter {
  constructor(@Inject(ModulesContainer) private readonly application: ModulesContainer) {}

  async start(start: Start): Promise<Started> {
    const loaded = await start.loadOptions();
    const options = isRecord(loaded) ? start.events.listenTo(loaded) : loaded;
    const { store, candidates, structure, namespace, clock } = resolveOptions(options, processHost);
    if (!store || !candidates.fixed || !structure.timestamp) {
      return { generator: await createGeneratorOn(processHost, options), clock };
    }

    // The store would refuse a twin too, but only after a renewal, and as if it were another process.
    const node = candidates.nodeAt(0);
    const key = JSON.stringify([
      start.registration.name,
      namespace,
      String(structure.version),
      node,
    ]);
    if (!holders.has(this.application)) holders.set(this.application, new Map());
    const starting = holders.get(this.application)!;
    const twin = starting.get(key);
    if (twin) {
      // Nest runs no shutdown hook after a failed start, and the next start needs the node.
      await (await twin).close();
      throw new SnowflakeConfigError(
        `SnowflakeModule is registered twice with node ${node} and a store, but a node has one holder. Register it once: it is global.`,
      );
    }
    starting.set(key, createGeneratorOn(processHost, options));
    return { generator: await starting.get(key)!, clock };
  }
}
