import { SnowflakeConfigError } from '../errors.js';
import { processHost, systemClock, type Runtime } from '../host.js';
import { describeFailure, StoreLink, UnknownOutcome } from '../lease/store-link.js';
import { show, showCause } from '../show.js';
import { openStore, type OpenStore } from '../connect/open-store.js';
import type { NodeStore } from '../stores/node-store.js';
import type { Call } from './command.js';
import { isDirectory, readSettings } from './settings.js';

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
  const storeUrl = storeUrlOf(call);
  let opened: OpenStore | undefined;
  try {
    opened = await openStore(storeUrl);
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

function storeUrlOf(call: Call): string {
  const { storeUrl, directory, isStoreWaived } = readSettings(call, 'storeUrl');
  if (!storeUrl) {
    throw new SnowflakeConfigError(
      isStoreWaived
        ? 'The address of the store is "none", but this command needs a store.'
        : '--store is missing, and SNOWFLAKE_STORE_URL is not set.',
    );
  }
  // A file store that is missing reads as empty, which would hide a mistyped path.
  if (directory === undefined || isDirectory(directory)) return storeUrl;
  const shown = /^[./\\][^@=]*$/.test(directory) ? `${show(directory)}, which is ` : '';
  throw new SnowflakeConfigError(
    `The store is ${shown}not a directory. Check the path and the working directory. If both are right, create the directory first.`,
  );
}
