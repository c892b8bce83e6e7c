import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { build } from 'esbuild';
import { layouts } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../support/cleanup.js';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { leaveOwnCluster, startKubernetes } from '../support/kubernetes.js';
import { startMongodb } from '../support/mongodb.js';
import { freePort, startMariadb, startPostgres, startRedis } from '../support/servers.js';
import { SERVERS, startDirectory } from '../support/store-homes.js';
import { until } from '../support/until.js';

type Env = Record<string, string>;

leaveOwnCluster();
const later = useCleanup();
const started = async <T extends { stop(): unknown }>(starting: Promise<T>) =>
  later(await starting, (it) => it.stop());
const at = (url: string): Env => ({ SNOWFLAKE_STORE_URL: url });

let app: Consumer;
beforeAll(async () => {
  app = new Consumer('test/package/apps/one-line');
  await app.install();
  await app.run('npm', ['run', 'build']);
}, INSTALL_LIMIT_MS);
afterAll(() => app.remove());

/** `env` is all of the environment that the process has. */
function launch(env: Env, script = 'dist/main.js', cwd = app.folder) {
  const child = spawn(process.execPath, [script], { cwd, env });
  const ended = once(child, 'close');
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  later(child, () => child.kill('SIGKILL'));
  return {
    outcome: () => ended.then(([status]) => ({ status, log })),
    logs: (text: string) => until(`it logs ${text}`, () => log.includes(text)),
    async ids(): Promise<string[]> {
      const [, url] = await until('it serves', () => {
        if (child.exitCode !== null) throw new Error(log);
        return /Serving (\S+)\n/.exec(log);
      });
      return (await fetch(url)).json();
    },
    stop() {
      child.kill('SIGTERM');
      return ended;
    },
  };
}

async function withoutDrivers<T>(work: () => Promise<T>): Promise<T> {
  const paths = ['pg', 'mysql2', 'ioredis', 'mongodb'].map((name) =>
    join(app.folder, 'node_modules', name),
  );
  for (const path of paths) renameSync(path, `${path}-removed`);
  try {
    return await work();
  } finally {
    for (const path of paths) renameSync(`${path}-removed`, path);
  }
}

describe('one application, with one line for its IDs', () => {
  const servers = [...SERVERS, ['MongoDB', () => startMongodb()] as const];
  it.each<[string, () => Promise<Env>]>([
    ...servers.map(([name, start]): [string, () => Promise<Env>] => [
      name,
      async () => at((await started(start())).url),
    ]),
    ['files', async () => at(`file:${(await started(startDirectory())).url}`)],
    ['Kubernetes', async () => (await (await started(startKubernetes())).deploy('orders')).env],
  ])('runs as three replicas on %s, and releases their nodes', async (_, prepare) => {
    const env = await prepare();
    const nodesInUse = async () => {
      const lines = await app.run(
        'node_modules/.bin/nestjs-snowflake-id',
        ['nodes', '--json'],
        env,
      );
      return new Set(lines.match(/.+/g)?.map((line) => JSON.parse(line).node));
    };
    const replicas = [launch(env), launch(env), launch(env)];
    const batches = await Promise.all(replicas.map((replica) => replica.ids()));
    expect(new Set(batches.flat()).size).toBe(15_000);
    const nodes = new Set(batches.map(([id]) => layouts.twitter.decode(id).node));
    expect(nodes.size).toBe(3);
    expect(await nodesInUse()).toEqual(nodes);

    await Promise.all(replicas.map((replica) => replica.stop()));
    // A lease would last for longer than this waits.
    await until('all are released', async () => (await nodesInUse()).size === 0, 20_000);
  });

  it('waits for a server that is busy', async () => {
    const { url } = await started(startRedis(['--min-replicas-to-write', '1']));
    const replica = launch(at(url));
    await replica.logs('NOREPLICAS');
    await app.run('redis-cli', ['-u', url, 'CONFIG', 'SET', 'min-replicas-to-write', '0']);
    expect(await replica.ids()).toHaveLength(5000);
  });

  it('stops on a wrong address, password or driver, and says which', async () => {
    const redis = await started(startRedis(['--requirepass', 'right']));
    const nowhere = `app:hunter2@127.0.0.1:${await freePort()}/orders`;
    const expectFailure = async (url: string, cause: RegExp) => {
      const { status, log } = await launch({
        ...at(url),
        SNOWFLAKE_START_TIMEOUT_MS: '0',
      }).outcome();
      expect({ status, log }).toEqual({ status: 1, log: expect.stringMatching(cause) });
      expect(log).not.toContain('hunter2');
    };
    await Promise.all([
      expectFailure(`postgress://${nowhere}`, /SNOWFLAKE_STORE_URL does not start as/),
      expectFailure(`postgres://${nowhere}`, /ECONNREFUSED/),
      expectFailure(redis.url.replace('//', '//:hunter2@'), /refused the login \(WRONGPASS/),
      expectFailure('kubernetes:', /needs a pod/),
    ]);
    await withoutDrivers(() => expectFailure(`mysql://${nowhere}`, /npm install mysql2/));
  });
});

describe('a bundle', () => {
  const SOURCE = `import { createGenerator, optionsFromConfig } from 'nestjs-snowflake-id/core';
    createGenerator(optionsFromConfig(process.env, { onEvent() {} })).then(
      (ids) => (console.log(ids.status().lease.state), ids.close()),
      (error) => console.log(error.message),
    );`;
  const HELD = { status: 0, log: 'held\n' };
  const ADVICE = /needs the package pg.*If this program is a bundle.*npm install pg/;

  let servers: { url: string; stop(): unknown }[];
  beforeAll(async () => {
    servers = await Promise.all([startPostgres(), startMariadb(), startRedis(), startMongodb()]);
    writeFileSync(join(app.folder, 'entry.mjs'), SOURCE);
  });
  afterAll(() => Promise.all(servers.map((server) => server.stop())));

  /** Copies `files` of the application to a folder that has no node_modules in or above it. */
  function deploy(...files: string[]) {
    const folder = mkdtempSync(join(tmpdir(), 'snowflake-bundle-'));
    later(folder, () => rmSync(folder, { recursive: true }));
    for (const file of files)
      cpSync(join(app.folder, file), join(folder, file), { recursive: true });
    return {
      start: ({ url } = servers[0]) => launch(at(url), files[0], folder),
      addEnvFile: () => writeFileSync(join(folder, '.env'), 'PORT=3000\n'),
      addPackages: () =>
        symlinkSync(join(app.folder, 'node_modules'), join(folder, 'node_modules')),
    };
  }

  async function esbuild(format: 'cjs' | 'esm') {
    const file = `out/esbuild.${format === 'esm' ? 'mjs' : 'cjs'}`;
    const { warnings } = await build({
      entryPoints: [join(app.folder, 'entry.mjs')],
      outfile: join(app.folder, file),
      bundle: true,
      platform: 'node',
      format,
    });
    expect(warnings).toEqual([]);
    return deploy(file);
  }

  async function webpack(isEsm: boolean) {
    const filename = `webpack.${isEsm ? 'mjs' : 'cjs'}`;
    const config = JSON.stringify({
      entry: './entry.mjs',
      mode: 'none',
      target: 'node20',
      output: { path: join(app.folder, 'out'), filename, module: isEsm },
      experiments: { outputModule: isEsm },
    });
    const script = `require('webpack')(${config}, (error, stats) => console.log(error ?? stats.compilation.errors))`;
    expect(await app.run('node', ['--input-type=commonjs', '--eval', script])).toBe('[]\n');
    return deploy(`out/${filename}`);
  }

  async function trace() {
    const script = `require('@vercel/nft').nodeFileTrace(['entry.mjs'])
      .then(({ fileList }) => console.log(JSON.stringify([...fileList])))`;
    const files = await app.run('node', ['--input-type=commonjs', '--eval', script]);
    return deploy('entry.mjs', ...JSON.parse(files));
  }

  describe.each([
    ['esbuild', () => esbuild('cjs')],
    ['webpack', () => webpack(false)],
    ['webpack, as an ES module', () => webpack(true)],
    ["Vercel's file tracing", trace],
  ])('of %s', (_, bundle) => {
    it('has each driver that is installed', async () => {
      const { start, addEnvFile } = await bundle();
      addEnvFile();
      for (const server of servers) expect(await start(server).outcome()).toEqual(HELD);
    });

    it('builds with no driver, and says what is missing when an address needs one', async () => {
      const { start } = await withoutDrivers(bundle);
      expect((await start().outcome()).log).toMatch(ADVICE);
    });
  });

  it('of esbuild, as an ES module, names its mends, and takes a driver from beside it', async () => {
    const { start, addPackages, addEnvFile } = await esbuild('esm');
    const { log } = await start().outcome();
    expect(log).toMatch(ADVICE);
    expect(log).toContain('--format=cjs');
    addPackages();
    expect(await start().outcome()).toEqual(HELD);
    addEnvFile();
    expect((await start().outcome()).log).toMatch(/ConfigError: .*bundle.*--format=cjs/);
  });

  it('of "nest build --bundle-dependencies", with rspack, serves IDs without node_modules', async () => {
    const flags = ['build', '--builder', 'rspack', '--bundle-dependencies'];
    const bundle = async () => {
      await app.run('node_modules/.bin/nest', flags);
      return deploy('dist/main.js', 'dist');
    };
    later(app, () => app.run('npm', ['run', 'build']));
    const { start } = await bundle();
    for (const server of servers) expect(await start(server).ids()).toHaveLength(5000);
    expect((await (await withoutDrivers(bundle)).start().outcome()).log).toMatch(ADVICE);
  }, 300_000);
});
