import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { manifest, nestAppSpecifiers as specifiers } from '../support/manifest.js';
import { startMongodb } from '../support/mongodb.js';
import { freePort, startPostgres, type Server } from '../support/servers.js';

jest.setTimeout(INSTALL_LIMIT_MS);

const loadEveryEntryPoint = `
  import { expect, it } from '@jest/globals';
  ${specifiers.map((name, index) => `import * as entry${index} from '${name}';`).join('\n')}
  it.each([${specifiers.map((_, index) => `entry${index}`).join()}])('loads', (entry) => {
    expect(Object.keys(entry)).not.toEqual([]);
  });`;

const listCopiedExports = `
  async function copies(name) {
    const [required, imported] = [require(name), await import(name)];
    return Object.keys(imported).filter((key) => required[key] !== imported[key]);
  }
  (async () => {
    const found = [];
    for (const name of ${JSON.stringify(specifiers)}) found.push(...(await copies(name)));
    console.log(JSON.stringify(found));
  })();`;

/** The oldest release of each peer, in the first (0) or the last (-1) alternative of its range. */
async function oldestPeers(app: Consumer, alternative: number): Promise<string[]> {
  const peers = manifest.peerDependencies;
  const nest = peers['@nestjs/core'];
  const ranges = { ...peers, '@nestjs/platform-express': nest, '@nestjs/testing': nest };
  // An open range promises no oldest release, and npm would answer with the newest.
  const bounded = Object.entries(ranges).filter(([, range]) => range !== '*');
  return Promise.all(
    bounded.map(async ([name, range]) => {
      const wanted = `${name}@${range.split('||').at(alternative)!.trim()}`;
      const listed = await app.run('npm', [
        'view',
        wanted,
        'version',
        '--json',
        '--loglevel=error',
      ]);
      const versions: string[] = [JSON.parse(listed)].flat();
      return `${name}@${versions.sort(new Intl.Collator('en', { numeric: true }).compare)[0]}`;
    }),
  );
}

let postgres: Server;
let mongodb: Server;
beforeAll(async () => {
  postgres = await startPostgres();
  mongodb = await startMongodb();
});
afterAll(() => Promise.all([postgres.stop(), mongodb.stop()]));

describe.each([
  { name: 'nest-11', format: 'CommonJS', alternative: 0 },
  { name: 'nest-12', format: 'ESM', alternative: -1 },
])('in a $name $format application', ({ name, alternative }) => {
  let app: Consumer;

  beforeAll(async () => {
    app = new Consumer('test/package/apps/shared', `test/package/apps/${name}`);
    writeFileSync(join(app.folder, 'src/entry-points.spec.ts'), loadEveryEntryPoint);
    await app.install();
  });
  afterAll(() => app.remove());

  /** Checks declaration files too, and leaves out the errors in those of other packages. */
  async function typeErrors(...flags: string[]): Promise<string[]> {
    const tsc = ['node_modules/typescript/bin/tsc', '--noEmit', '--skipLibCheck', 'false'];
    const output = await app.run('node', [...tsc, ...flags]).catch((error: Error) => {
      if (!/error TS\d+/.test(error.message)) throw error;
      return error.message;
    });
    const errors = output.split('\n').filter((line) => /error TS\d+/.test(line));
    // Prisma is not installed here. An application of its own compiles against it.
    const foreign = /^node_modules\/(?!nestjs-snowflake-id\/)|Cannot find module '@prisma\//;
    return errors.filter((line) => !foreign.test(line));
  }

  function itWorks(): void {
    it('compiles, serves an ID and is healthy', async () => {
      await app.run('npm', ['run', 'build']);
      const output = await app.run('node', ['dist/main.js'], { SNOWFLAKE_NODE: '7' });

      const { id, decoded, refused, health } = JSON.parse(output.split('\n')[0]);
      expect(id).toMatch(/^\d{19}$/);
      expect(decoded).toMatchObject({ id, node: 7 });
      expect(refused).toMatchObject({ statusCode: 400, error: 'Bad Request' });
      expect(health).toMatchObject({ status: 'ok', info: { snowflake: { status: 'up' } } });
    });

    it('passes its Jest tests, which use every entry point', async () => {
      const env = {
        APP: name,
        DATABASE_URL: postgres.url,
        MONGODB_URL: mongodb.url,
        TCP_PORT: `${await freePort()}`,
      };
      // A failed test leaves its connections open.
      const output = await app.run('npm', ['test', '--', '--forceExit'], env);
      expect(output).toMatch(/Test Suites: 2 passed, 2 total/);
    });
  }

  itWorks();

  it('has declarations without errors', async () => {
    expect(await typeErrors()).toEqual([]);
  });

  if (name === 'nest-11') {
    it('has declarations under the node10 resolution of older scaffolds', async () => {
      expect(await typeErrors('--module', 'commonjs', '--moduleResolution', 'node10')).toEqual([]);
    });
  }

  it('gives the same classes to require and import', async () => {
    const script = ['--input-type=commonjs', '--no-warnings', '--eval', listCopiedExports];
    expect(JSON.parse(await app.run('node', script))).toEqual([]);
  });

  describe('on the oldest peers that the ranges allow', () => {
    beforeAll(async () => {
      const peers = await oldestPeers(app, alternative);
      // The peers' demands on each other are not ours to test.
      await app.run('npm', ['install', '--ignore-scripts', '--legacy-peer-deps', ...peers]);
    });

    itWorks();
  });
});
