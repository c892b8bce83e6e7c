import { Inject, Injectable } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { SnowflakeConfigError } from '../../errors.js';
import type { ManagedGenerator } from '../../generator/managed-generator.js';
import { startGenerator } from '../../generator/start.js';
import { processHost } from '../../host.js';
import { resolveOptions } from '../../options/resolve-options.js';
import type { EventHub } from './event-hub.js';

/** Runs the user's options factory, if there is one. The result is unchecked. */
export type OptionsLoader = () => unknown;

/** The generators of each application that hold a fixed node in a store. */
const holders = new WeakMap<ModulesContainer, Map<string, Promise<ManagedGenerator>>>();

/** Turns options into a running generator. It is a provider so that `/testing` can replace it. */
@Injectable()
export class GeneratorFactory {
  constructor(@Inject(ModulesContainer) private readonly application: ModulesContainer) {}

  async create(name: string, load: OptionsLoader, events: EventHub): Promise<ManagedGenerator> {
    const options = resolveOptions(events.listenTo(await load()), processHost);
    const { store, storeUrl, candidates, structure, namespace } = options;
    if (!(store || storeUrl) || !candidates.fixed || !structure.timestamp) {
      return startGenerator(options);
    }

    // The store would refuse a twin too, but only after a renewal, and as if it were another process.
    const node = candidates.nodeAt(0);
    const key = JSON.stringify([name, namespace, String(structure.version), node]);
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
    starting.set(key, startGenerator(options));
    return starting.get(key)!;
  }
}
