import { statSync } from 'node:fs';
import { SnowflakeConfigError } from '../errors.js';
import { processHost, TIMED_OUT, within } from '../host.js';
import { show, showCause } from '../show.js';
import { FORMS, readAddress, type Address } from '../stores/address/address.js';
import { MissingDriver } from '../stores/address/drivers.js';
import { checkStoreUrl, openAddress, type OpenStore } from '../stores/address/open-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { isUnset, tidy } from '../typed-text.js';
import type { Call } from './command.js';
import { required } from './flags.js';

const VARIABLE = 'SNOWFLAKE_STORE_URL';
const DEADLINE_MS = 10_000;

/** Runs `work` on the store that `--store` or the variable names, with the project's own driver. */
export async function withStore<T>(call: Call, work: (store: NodeStore) => Promise<T>): Promise<T> {
  const address = addressOf(call);
  let opened: OpenStore | undefined;
  try {
    opened = openAddress(address, [process.cwd()]);
    const result = await within(processHost, DEADLINE_MS, work(opened.store), true);
    if (result === TIMED_OUT) throw new Error(`no answer within ${DEADLINE_MS / 1000} s.`);
    return result;
  } catch (error) {
    // Neither is a usage error.
    if (error instanceof MissingDriver) throw new Error(error.message);
    throw new Error(`The store could not be read: ${showCause(error)}`);
  } finally {
    await opened?.close();
  }
}

/** The flag also takes a bare directory, and a URL that leaves the host to the driver. */
function addressOf({ flags, env }: Call): Address {
  const name = flags.store === undefined ? VARIABLE : '--store';
  if (name === VARIABLE && isUnset(env[name])) {
    throw new SnowflakeConfigError(`--store is missing, and ${VARIABLE} is not set.`);
  }
  const text = name === VARIABLE ? checkStoreUrl(name, env[name]) : tidy(required(flags, 'store'));
  const isAddress = /^(file:|kubernetes:|[a-z][\w+.:-]*:\/\/)/i.test(text);
  const address: Address = isAddress ? readAddress(name, text) : { kind: 'file', directory: text };
  // A file store that is missing reads as empty, which would hide a mistyped path.
  if (address.kind !== 'file' || isDirectory(address.directory)) return address;
  const { directory } = address;
  const shown = /^[./\\][^@=]*$/.test(directory) ? `${show(directory)}, which is ` : '';
  throw new SnowflakeConfigError(`${name} is ${shown}neither a directory nor a URL. ${FORMS}`);
}

function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
