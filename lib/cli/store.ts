import { statSync } from 'node:fs';
import { SnowflakeConfigError } from '../errors.js';
import { processHost, systemClock, type Runtime } from '../host.js';
import { describeFailure, StoreLink, UnknownOutcome } from '../lease/store-link.js';
import { show, showCause } from '../show.js';
import { checkStoreUrl, FORMS, readAddress, type Address } from '../connect/address.js';
import { openAddress, type OpenStore } from '../connect/open-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { isUnset, tidy } from '../typed-text.js';
import type { Call } from './command.js';
import { required, type Flags } from './flags.js';

const VARIABLE = 'SNOWFLAKE_STORE_URL';
const ADDRESS = /^(file:|kubernetes:|[a-z][\w+.:-]*:\/\/)/i;
/** For each call, not for the whole command, so that a long range still ends on a distant server. */
export const DEADLINE_MS = 10_000;

/** A command prints its own result, so it drops the events that a generator would log. */
export const RUNTIME: Runtime = { clock: systemClock, host: processHost, emit: () => {} };

export function linkTo(store: NodeStore): StoreLink {
  const link = new StoreLink(store, RUNTIME);
  link.policy = { isAwaited: true, deadlineMs: () => DEADLINE_MS };
  return link;
}

/** Runs `work` on the store that `--store` or the variable names, with the project's own driver. */
export async function withStore(
  call: Call,
  work: (link: StoreLink, opened: OpenStore) => Promise<void>,
): Promise<void> {
  const address = addressOf(call);
  let opened: OpenStore | undefined;
  try {
    opened = openAddress(address, [process.cwd()]);
    await work(linkTo(opened.store), opened);
  } catch (error) {
    // A plain Error, because nothing that goes wrong in the store is a usage error.
    if (!(error instanceof UnknownOutcome)) throw new Error(showCause(error));
    throw new Error(
      `The store could not be read: ${describeFailure(error, opened!.adviceIfSilent)} To check the store, run "doctor" with the same settings.`,
    );
  } finally {
    await opened?.close();
  }
}

/** `--store` as the option `storeUrl` would have it, which takes no bare directory. */
export function storeUrlInFlag(flags: Flags): string | undefined {
  if (flags.store === undefined) return undefined;
  const text = tidy(required(flags, 'store'));
  return !ADDRESS.test(text) && isDirectory(text) ? `file:${text}` : text;
}

/** The flag also takes a bare directory, and a URL that leaves the host to the driver. */
function addressOf({ flags, env }: Call): Address {
  const name = flags.store === undefined ? VARIABLE : '--store';
  if (name === VARIABLE && isUnset(env[name])) {
    throw new SnowflakeConfigError(`--store is missing, and ${VARIABLE} is not set.`);
  }
  const text = name === VARIABLE ? checkStoreUrl(name, env[name]) : tidy(required(flags, 'store'));
  const isAddress = ADDRESS.test(text);
  const address: Address = isAddress ? readAddress(name, text) : { kind: 'file', directory: text };
  // A file store that is missing reads as empty, which would hide a mistyped path.
  if (address.kind !== 'file' || isDirectory(address.directory)) return address;
  const { directory } = address;
  const shown = /^[./\\][^@=]*$/.test(directory) ? `${show(directory)}, which is ` : '';
  throw new SnowflakeConfigError(
    isAddress
      ? `${name} is ${shown}not a directory. Check the path and the working directory. If both are right, create the directory first.`
      : `${name} is ${shown}neither a directory nor a URL. ${FORMS}`,
  );
}

function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
