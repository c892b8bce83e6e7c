import { Inject, Injectable } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { SnowflakeConfigError } from '../errors.js';
import { createGeneratorOn } from '../generator/create-generator.js';
import type { SnowflakeGenerator } from '../generator/generator.js';
import { readSettings, type Settings } from '../generator/settings.js';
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

/** The fixed nodes that each application has asked a store for. */
const reserved = new WeakMap<ModulesContainer, Set<string>>();

/** Turns options into a running generator. It is a provider so that `/testing` can replace it. */
@Injectable()
export class Starter {
  constructor(@Inject(ModulesContainer) private readonly application: ModulesContainer) {}

  async start(start: Start): Promise<Started> {
    const loaded = await start.loadOptions();
    const options = isRecord(loaded) ? start.events.listenTo(loaded) : loaded;
    const settings = readSettings(options, processHost);
    this.refuseTwin(start.registration, settings);
    return { generator: await createGeneratorOn(processHost, options), clock: settings.clock };
  }

  /** The store would refuse it too, but only after a renewal, and blaming another process. */
  private refuseTwin({ name }: Registration, settings: Settings): void {
    const { store, candidates, shape, namespace } = settings;
    if (!store || !candidates.fixed || !shape.timestamp) return;
    const node = candidates.nodeAt(0);
    const key = JSON.stringify([name, namespace, String(shape.version), node]);
    const keys = reserved.get(this.application) ?? new Set();
    if (keys.has(key)) {
      throw new SnowflakeConfigError(
        `SnowflakeModule is registered twice with node ${node} and a store, but a node has one holder. Register it once: it is global.`,
      );
    }
    reserved.set(this.application, keys.add(key));
  }
}
