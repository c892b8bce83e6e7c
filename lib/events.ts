import { showCause } from './show.js';

export const LEVELS = {
  'clock-regression': 'warn',
  'clock-recovered': 'info',
  'clock-skew': 'warn',
  'timestamps-off': 'warn',
  'timestamps-recovered': 'info',
  'lease-acquired': 'info',
  'lease-waiting': 'warn',
  'lease-lost': 'warn',
  'lease-recovered': 'info',
  'lease-released': 'info',
  'release-failed': 'warn',
  'store-fenced': 'warn',
  'store-unreachable': 'warn',
  'store-unsafe': 'warn',
  'store-waiting': 'warn',
  'tick-waiting': 'info',
  'layout-expiring': 'warn',
  'config-warning': 'warn',
} as const;

/** A change in a generator's state. Each is reported once, however long it lasts. */
export interface SnowflakeEvent {
  /** What happened. Later releases may add types. */
  readonly type: keyof typeof LEVELS;
  readonly level: 'info' | 'warn';
  /** One line for a log. */
  readonly message: string;
  /** On `lease-*` events: the node concerned. */
  readonly node?: number;
  /** On `clock-regression`: how far the clock stepped back. */
  readonly stepMs?: number;
}

export type Emit = (
  type: SnowflakeEvent['type'],
  message: string,
  details?: Pick<SnowflakeEvent, 'node' | 'stepMs'>,
) => void;

/** Sends events to `listener`. If it throws, that is only a warning: IDs and renewals go on. */
export function emitTo(listener: (event: SnowflakeEvent) => unknown = warnProcess): Emit {
  const onFault = (error: unknown): void => warn(`onEvent threw: ${showCause(error)}`);
  return (type, message, details) => {
    try {
      Promise.resolve(listener({ type, level: LEVELS[type], message, ...details })).catch(onFault);
    } catch (error) {
      onFault(error);
    }
  };
}

function warnProcess({ level, message }: SnowflakeEvent): void {
  if (level === 'warn') warn(message);
}

function warn(message: string): void {
  process.emitWarning(message, 'SnowflakeWarning');
}
