import { SnowflakeConfigError } from '../errors.js';
import { constantPositions, type IdStructure } from '../layout/id-structure.js';
import { show, showTime } from '../show.js';
import { digest, pinScope, unreadableRecord } from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';

const CONSTANTS_PIN = /^v1 [\da-f]{32}$/;
const VERSION_PIN = /^v1 (-?\d+) (\d+) [\da-f]{32}$/;

/**
 * Binds a namespace to a layout for good. Reservations keep IDs apart only while every generator
 * turns a time into the same bits: with a later epoch, today would repeat the IDs of an earlier day.
 */
export async function pinLayout(
  link: StoreLink,
  namespace: string,
  structure: IdStructure,
): Promise<void> {
  const scope = pinScope(namespace);
  const refuse = (difference: string): never => {
    throw new SnowflakeConfigError(
      `Layout "${structure.name}" does not match the one that namespace ${show(namespace)} has used: ${difference}. ` +
        'Its IDs could repeat earlier ones, so restore the layout, or add a version with another constant value. ' +
        'If the earlier layout was a mistake, stop every generator, delete the IDs that it gave, and start in a new namespace (SNOWFLAKE_NAMESPACE). ' +
        'If this is a second generator, whose IDs never mix with those, give it a lease.namespace of its own.',
    );
  };

  // All versions share this one record, so two that start at once cannot both pass.
  const constants = `v1 ${digest(constantPositions(structure))}`;
  const pinnedConstants = await pin(link, scope, 'constants', constants, CONSTANTS_PIN);
  if (pinnedConstants !== constants) refuse('its constants sit in other bits');

  const fields = structure.fields.map(
    ({ name, bits, value, perId }) => `${name}:${bits}=${perId ? '?' : (value ?? '')}`,
  );
  const fingerprint = `v1 ${structure.epoch} ${structure.tickMs} ${digest(fields.join(','))}`;
  const pinned = await pin(link, scope, `version:${structure.version}`, fingerprint, VERSION_PIN);
  if (pinned === fingerprint) return;
  const [, epoch, tickMs] = VERSION_PIN.exec(pinned)!.map(Number);
  if (epoch !== structure.epoch)
    refuse(`its epoch is ${showTime(structure.epoch)}, not ${showTime(epoch)}`);
  refuse(
    tickMs === structure.tickMs
      ? 'its fields differ'
      : `its tick is ${structure.tickMs} ms, not ${tickMs}`,
  );
}

/** Writes `value` unless the key has one, and returns the value that stands. */
async function pin(
  link: StoreLink,
  scope: string,
  key: string,
  value: string,
  form: RegExp,
): Promise<string> {
  const read = async (): Promise<string | undefined> =>
    (await link.read(scope, key)).values.get(key);
  const pinned =
    (await read()) ??
    ((await link.compareAndSet(scope, key, undefined, value)) ? value : await read());
  if (pinned === undefined)
    throw new UnknownOutcome('it refused to create a record that it does not have');
  if (!form.test(pinned)) throw unreadableRecord(scope, key, pinned);
  return pinned;
}
