import type { GeneratorMetrics, GeneratorStatus } from '../../generator/generator.js';

interface Instrument {
  readonly name: string;
  readonly kind: 'createObservableCounter' | 'createObservableGauge';
  readonly unit: string;
  readonly description: string;
  /** `null` if the generator has no such figure, which is not the same as 0. */
  read(figures: GeneratorMetrics & GeneratorStatus): number | null;
}

/** Dashboards and alerts depend on these names and units, so they never change. */
export const INSTRUMENTS: readonly Instrument[] = [
  {
    name: 'snowflake.issued',
    kind: 'createObservableCounter',
    unit: '{id}',
    description: 'IDs given out.',
    read: ({ issued }) => issued,
  },
  {
    name: 'snowflake.refused',
    kind: 'createObservableCounter',
    unit: '{call}',
    description: 'Calls that got no ID.',
    read: ({ refused }) => refused,
  },
  {
    name: 'snowflake.drift',
    kind: 'createObservableGauge',
    unit: 's',
    description: "The next ID's timestamp minus the clock.",
    read: ({ driftMs }) => driftMs / 1000,
  },
  {
    name: 'snowflake.reserve',
    kind: 'createObservableGauge',
    unit: '{id}',
    description: 'IDs that can still be issued if the store never answers again.',
    read: ({ reserve }) => reserve,
  },
  {
    name: 'snowflake.losses',
    kind: 'createObservableCounter',
    unit: '{loss}',
    description: 'Times that the store was seen to lose writes.',
    read: ({ losses }) => losses,
  },
  {
    name: 'snowflake.clock.behind',
    kind: 'createObservableGauge',
    unit: 's',
    description: 'The highest clock reading so far, minus the present one.',
    read: ({ clockBehindMs }) => clockBehindMs / 1000,
  },
  {
    name: 'snowflake.clock.regressions',
    kind: 'createObservableCounter',
    unit: '{step}',
    description: 'Times that the clock stepped back.',
    read: ({ regressions }) => regressions,
  },
  {
    name: 'snowflake.clock.skew',
    kind: 'createObservableGauge',
    unit: 's',
    description: "The local clock minus the store's.",
    read: ({ lease }) => lease && lease.skewMs / 1000,
  },
];
