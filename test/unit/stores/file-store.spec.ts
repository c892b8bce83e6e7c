import { beforeEach, describe, expect, it } from '@jest/globals';
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createGenerator, fileStore, LeaseError } from 'nestjs-snowflake-id/core';
import { checkNodeStore } from 'nestjs-snowflake-id/testing';
import { DETAILS } from '../../../lib/stores/node-store.js';
import { useCleanup } from '../../support/cleanup.js';
import { startDirectory } from '../../support/store-homes.js';

const SCOPE = 'nodes:0:default';
const RECORD = 'v1 1767225600000 0a1b web-0:42';
/** Where the first release puts that record, as node 7. */
const PATH =
  'nodes_0_default-8564d4b70037a4bd046de640f3687d89/key-7/djEgMTc2NzIyNTYwMDAwMCAwYTFiIHdlYi0wOjQy.5c72f7292fa5';

describe('fileStore', () => {
  const later = useCleanup();
  let root;
  beforeEach(async () => void (root = later(await startDirectory(), (it) => it.stop()).url));

  const tree = () => readdirSync(root, { recursive: true, encoding: 'utf8' }).sort();
  function plant(path) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), '');
    return join(root, path);
  }

  it('opens no other record to read one by key', async () => {
    plant(PATH);
    // A file where a record's folder should be cannot be listed.
    plant(join(PATH, '../../key-8'));
    await expect(fileStore(root).read(SCOPE)).rejects.toThrow(/ENOTDIR/);
    expect((await fileStore(root).read(SCOPE, '7')).values).toEqual({ 7: RECORD });
  });

  it('advises a database if it may not write to its folder', async () => {
    chmodSync(root, 0o555);
    later(root, () => chmodSync(root, 0o755));
    // Root may write anywhere.
    const script = `const { createGenerator, fileStore } = require(${JSON.stringify(resolve('dist/cjs/core.js'))});
      if (process.getuid() === 0) process.setuid('nobody');
      createGenerator({ store: fileStore('${root}/nodes') }).catch((error) => console.log(error.code, error.message));`;
    const { stdout } = await promisify(execFile)(process.execPath, ['--eval', script]);
    expect(stdout).toMatch(/^SNOWFLAKE_CONFIG .* cannot write .*EACCES.*address of a database/);
  });

  it('names its directory, and checks its access without creating it', async () => {
    const details = fileStore(join(root, 'a/b'))[DETAILS];
    expect(await details.location()).toBe(`directory "${root}/a/b"`);
    await details.checkAccess();
    expect(tree()).toEqual([]);
    plant('a');
    await expect(details.checkAccess()).rejects.toThrow(/ENOTDIR/);
  });

  it('conforms, in a directory that does not exist yet', async () => {
    await expect(checkNodeStore(fileStore(join(root, 'a/b')))).resolves.toBeUndefined();
  });

  it('reads the files of the first release', async () => {
    plant(PATH);
    expect((await fileStore(root).read(SCOPE)).values).toEqual({ 7: RECORD });
  });

  it('writes the files of the first release, and leaves nothing else', async () => {
    const store = fileStore(root);
    await store.compareAndSet(SCOPE, '7', null, 'first');
    await store.compareAndSet(SCOPE, '7', null, 'refused');
    await store.compareAndSet(SCOPE, '7', 'first', RECORD);
    expect(tree()).toEqual([dirname(dirname(PATH)), dirname(PATH), PATH]);
    await store.compareAndSet(SCOPE, 'Version:0', null, 'v');
    expect(tree()).toContain(join(dirname(dirname(PATH)), 'key-%56ersion%3a0'));
  });

  it('creates nothing for a read', async () => {
    await fileStore(join(root, 'new')).read(SCOPE);
    expect(tree()).toEqual([]);
  });

  it('stays inside its directory', async () => {
    const store = fileStore(join(root, 'a/b/store'));
    for (const text of ['..', '../x', '../../x', '..\\x'])
      await store.compareAndSet(text, text, null, text);
    expect(tree().filter((path) => !path.startsWith('a/b/store'))).toEqual(['a', 'a/b']);
  });

  it('gives names that differ even where letter case is ignored', async () => {
    const names = new Set();
    // The base 64 of these two differs only in letter case.
    for (const [i, [text, value]] of [
      ['a', 'aaa'],
      ['A', 'aaG'],
    ].entries()) {
      await fileStore(join(root, `${i}`)).compareAndSet(text, text, null, value);
      for (const name of tree().at(-1).split('/').slice(1)) names.add(name.toLowerCase());
    }
    expect(names.size).toBe(6);
  });

  it('ignores the draft of a crashed writer, and the files of a desktop', async () => {
    const folders = [dirname(PATH), dirname(dirname(PATH))];
    for (const path of [
      PATH,
      `${folders[0]}/.DS_Store`,
      `${folders[1]}/.draft-1/x`,
      `${folders[1]}/notes`,
    ]) {
      plant(path);
    }
    expect((await fileStore(root).read(SCOPE)).values).toEqual({ 7: RECORD });
  });

  it.each([
    ['renamed', (file) => renameSync(file, file.replace('djE', 'djI')), /damaged \("a file named/],
    ['removed', (file) => rmSync(file), /damaged \("0 files where one should be/],
    [
      'copied',
      (file) => writeFileSync(`${file} copy`, ''),
      /damaged \("2 files where one should be/,
    ],
  ])('refuses a record whose file was %s, and leaves it as it is', async (_, damage, message) => {
    const store = fileStore(root);
    await (await createGenerator({ store, node: 1 })).close();
    damage(plant(PATH));
    const before = tree();
    await expect(createGenerator({ store, node: 7 })).rejects.toThrow(message);
    expect(tree()).toEqual(before);
  });

  it('names the cause when its directory cannot be used', async () => {
    const starting = createGenerator({ store: fileStore(plant('file')) });
    await expect(starting).rejects.toThrow(LeaseError);
    await expect(starting).rejects.toThrow(/ENOTDIR/);
  });

  it('gives cluster workers and worker threads a node each', async () => {
    const script = fileURLToPath(new URL('sibling.js', import.meta.url));
    const env = { ...process.env, STORE: root };
    const reports = JSON.parse(
      (await promisify(execFile)(process.execPath, [script], { env })).stdout,
    );
    expect(reports.map(({ node }) => node).sort((a, b) => a - b)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    expect(new Set(reports.flatMap(({ ids }) => ids)).size).toBe(8000);
  });
});
