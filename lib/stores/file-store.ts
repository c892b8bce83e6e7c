import { randomUUID } from 'node:crypto';
import { access, constants, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { SnowflakeConfigError } from '../errors.js';
import { DETAILS, KIND, type NodeStore } from './node-store.js';
import { show } from '../show.js';
import { isScopeName, keyIn, keyName, scopeName, valueIn, valueName } from './file-names.js';

/** @internal The key under which a file store tells its directory, as it was given. */
export const DIRECTORY = Symbol.for('nestjs-snowflake-id.store-directory');

const MAX_LISTINGS = 100;
const WINDOWS_WARNING =
  'fileStore needs the atomic rename of a POSIX file system. On Windows, processes that start at the same moment could get the same node. Use a database store in production.';

/**
 * Keeps reservations in a directory, for the processes and threads of one machine. It takes no
 * lock: a value is the name of a file, and only one `rename` of that name can succeed.
 *
 * A record is the empty file `<scope>/<key>/<value>`. Names that start with a dot are ignored.
 *
 * - `<scope>`: its first 64 characters, with `_` for all but ASCII letters and digits; `-`; and 32
 *   hex digits of its SHA-256.
 * - `<key>`: `key-` and the key, with `%xx` for all but `a-z` and `0-9`.
 * - `<value>`: the value in base64url; `.`; and 12 hex digits of its SHA-256.
 *
 * @param directory Created with the first write. It must outlive the processes, and a reboot.
 * @throws SnowflakeConfigError if `directory` is not a path.
 * @example
 * const ids = await createGenerator({ store: fileStore('/var/lib/orders/snowflake') });
 */
export function fileStore(directory: string): NodeStore {
  if (typeof directory !== 'string' || !directory.trim() || directory.includes('\0')) {
    throw new SnowflakeConfigError(
      `fileStore() was given ${show(directory)}, but needs the path of a directory.`,
    );
  }
  const root = resolve(directory);

  function explainRefusal(cause: NodeJS.ErrnoException): never {
    // On a read-only file system, creating a folder and its parents can fail with ENOENT.
    const isRefusal = /^(EROFS|EACCES|EPERM) |^ENOENT mkdir$/.test(
      `${cause.code} ${cause.syscall}`,
    );
    if (!isRefusal) throw cause;
    throw new SnowflakeConfigError(
      `The file store cannot write to ${JSON.stringify(root)} (${cause.code}). ` +
        'In a container or on a hosting platform, replicas share no folder, so set SNOWFLAKE_STORE_URL to the address of a database. ' +
        'On a machine of your own, give this user the right to write to that folder.',
      { cause },
    );
  }

  return {
    [KIND]: 'file',
    ...{ [DIRECTORY]: directory },
    async read(scope, key) {
      const records = await readScope(join(root, scopeName(scope)), key);
      return { now: Date.now(), values: Object.fromEntries(records) };
    },
    compareAndSet(scope, key, expected, next) {
      const folder = join(root, scopeName(scope), keyName(key));
      const written = expected === null ? create(folder, next) : replace(folder, expected, next);
      return written.catch(explainRefusal);
    },
    warnings: async () => (process.platform === 'win32' ? [WINDOWS_WARNING] : []),
    [DETAILS]: {
      location: async () => `directory ${JSON.stringify(root)}`,
      checkPrimary: async () => {},
      checkAccess: () => checkWritable(root).catch(explainRefusal),
    },
  };
}

/** Writes go to the folders below `folder`. If it is missing, the first write creates it. */
async function checkWritable(folder: string): Promise<void> {
  let nearest = folder;
  while (!(await list(nearest)) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  await access(nearest, constants.W_OK);
  for (const name of (await list(folder)) ?? []) {
    if (isScopeName(name)) await access(join(folder, name), constants.W_OK);
  }
}

async function readScope(folder: string, only: string | undefined): Promise<string[][]> {
  const keys = only === undefined ? ((await list(folder)) ?? []).map(keyIn) : [only];
  const records = keys
    .filter((key) => key !== undefined)
    .map(async (key) => {
      const value = await readValue(join(folder, keyName(key)));
      return value === undefined ? [] : [[key, value]];
    });
  return (await Promise.all(records)).flat();
}

/** A damaged record gives a description of the damage, so that it is never taken for a free node. */
async function readValue(folder: string): Promise<string | undefined> {
  for (let listings = 1; ; listings++) {
    const names = await list(folder);
    if (!names) return undefined;
    if (names.length === 1) return valueIn(names[0]) ?? `a file named ${names[0]}`;
    // A listing that races a rename can show both names, or neither.
    if (listings === MAX_LISTINGS) return `${names.length} files where one should be`;
  }
}

async function list(folder: string): Promise<string[] | undefined> {
  try {
    return (await readdir(folder)).filter((name) => !name.startsWith('.'));
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

async function replace(folder: string, expected: string, next: string): Promise<boolean> {
  try {
    await rename(join(folder, valueName(expected)), join(folder, valueName(next)));
  } catch (error) {
    if (isMissing(error)) return false;
    throw error;
  }
  await flush(folder);
  return true;
}

/** Renames a finished folder into place. That fails if another process has created the key first. */
async function create(folder: string, value: string): Promise<boolean> {
  const scope = dirname(folder);
  const draft = join(scope, `.draft-${randomUUID()}`);
  await mkdir(draft, { recursive: true });
  try {
    await flush(join(draft, valueName(value)), 'wx');
    await flush(draft);
    await rename(draft, folder);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (await list(folder)) return false;
    throw error;
  }
  await flush(scope);
  await flushParents(scope);
  return true;
}

/** Any parent may just have been created. One that we may not open is older, and needs no flush. */
async function flushParents(folder: string): Promise<void> {
  for (let path = folder; path !== dirname(path); path = dirname(path)) {
    await flush(dirname(path)).catch(() => {});
  }
}

async function flush(path: string, flags = 'r'): Promise<void> {
  // Windows cannot flush a directory.
  if (flags === 'r' && process.platform === 'win32') return;
  const handle = await open(path, flags);
  await handle.sync().finally(() => handle.close());
}

function isMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ENOENT';
}
