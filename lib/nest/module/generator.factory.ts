import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { SnowflakeConfigError } from '../../errors.js';
import type { ManagedGenerator } from '../../generator/managed-generator.js';
import { processHost } from '../../host.js';
import { resolveOptions, type ResolvedOptions } from '../../options/resolve-options.js';
import { describeSetUp, startGenerator } from '../../start/start-generator.js';
import { loggerFor } from '../generator-name.js';
import type { EventHub } from './event-hub.js';
import { strippedSettings } from './stripped-settings.js';

/** The token of the name under which a module registers its generator. */
export const GENERATOR_NAME = Symbol.for('nestjs-snowflake-id.generator-name');
export const OPTIONS_LOADER = Symbol('SnowflakeOptions');
/** The token of `GeneratorFactory`. The testing module of any copy of this package can replace it. */
export const GENERATOR_FACTORY = Symbol.for('nestjs-snowflake-id.generator-factory');

/** Runs the user's options factory, if there is one. The result is unchecked. */
export type OptionsLoader = () => unknown;

/** The generators of each application that hold a fixed node in a store. */
const holders = new WeakMap<ModulesContainer, Map<string, Promise<ManagedGenerator>>>();

/** Turns options into a running generator. It is a provider so that `/testing` can replace it. */
@Injectable()
export class GeneratorFactory implements OnModuleInit {
  constructor(@Inject(ModulesContainer) private readonly application: ModulesContainer) {}

  /** Nest does not call `create` at start-up if the options are request-scoped. */
  onModuleInit(): void {
    this.refuseRequestScope();
  }

  async create(name: string, load: OptionsLoader, events: EventHub): Promise<ManagedGenerator> {
    this.refuseRequestScope();
    const given = events.listenTo(await load());
    const options = resolveOptions(given, processHost, {
      unread: strippedSettings(this.application),
    });
    const { store, storeUrl, candidates, structure, terms } = options;
    if (!store && !storeUrl) return startStoreless(name, options);
    if (!candidates.fixed || !structure.timestamp) return startGenerator(options);

    // The store would refuse a twin too, but only after a renewal, and as if it were another process.
    const node = candidates.nodeAt(0);
    const key = JSON.stringify([name, terms.namespace, String(structure.version), node]);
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

  private refuseRequestScope(): void {
    // `ModuleRef.introspect` could not tell this registration's options from those of another.
    const isPerRequest = [...this.application.values()].some(
      ({ providers }) =>
        providers.get(GENERATOR_FACTORY)?.instance === this &&
        !providers.get(OPTIONS_LOADER)!.isDependencyTreeStatic(),
    );
    if (!isPerRequest) return;
    throw new SnowflakeConfigError(
      'The options of SnowflakeModule depend on a request-scoped provider, so Nest would make a generator for each request. Give the options factory only providers that are singletons, as are all that they inject.',
    );
  }
}

/** With a store, the line at start-up is the event `lease-acquired`. */
async function startStoreless(name: string, options: ResolvedOptions): Promise<ManagedGenerator> {
  const generator = await startGenerator(options);
  loggerFor(name).log(
    `Using node ${options.candidates.nodeAt(0)} (no store, ${describeSetUp(options)}).`,
  );
  return generator;
}
