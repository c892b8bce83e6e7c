// Follows the README's quick start in a project that Nest's own command line has just made.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import request from 'supertest';
import { Consumer, INSTALL_LIMIT_MS, tarball } from '../support/consumer.js';
import { until } from '../support/until.js';

jest.setTimeout(INSTALL_LIMIT_MS);

const [quickStart] = readFileSync('README.md', 'utf8').split(/^## Check/m);
const blocks = [...quickStart.matchAll(/^```\w+\n([^]*?)^```$/gm)].map(([, code]) => code);
const blockWith = (text: string) => blocks.find((code) => code.includes(text))!;

// Only the variable matters: the file store calls no cluster.
const inPod = { KUBERNETES_SERVICE_HOST: '127.0.0.1' };
const NEW = ['new', 'orders', '--directory', '.', '--skip-git', '--skip-install', '-p', 'npm'];

describe.each([
  {
    major: 11,
    cli: ['npx', '--yes', '--ignore-scripts', '@nestjs/cli@11', ...NEW],
    config: /On Nest 11, install `(.+?)`/.exec(quickStart)![1],
  },
  {
    major: 12,
    // The module that this flag leaves out would send telemetry.
    cli: [resolve('node_modules/.bin/nest'), ...NEW, '--no-interactive', '--no-observe'],
    config: '@nestjs/config',
  },
])('the quick start, in a new project of Nest $major', ({ major, cli, config }) => {
  const app = new Consumer();
  const path = (name: string) => join(app.folder, name);
  const edit = (name: string, change: (text: string) => string) =>
    writeFileSync(path(name), change(readFileSync(path(name), 'utf8')));
  const writeEnvFile = () => writeFileSync(path('.env'), blockWith('SNOWFLAKE_STORE_URL='));
  const runTests = (script: string) => app.run('npm', ['run', script], inPod);
  const ONE_PASSED = /Tests:? +1 passed/;

  beforeAll(async () => {
    await app.run(cli[0], cli.slice(1));
    expect(readFileSync(path('package.json'), 'utf8')).toContain(`"@nestjs/core": "^${major}.`);
    const commands = blockWith('npm install')
      .replace('nestjs-snowflake-id', tarball)
      .replace('@nestjs/config', config);
    await app.run('sh', ['-ec', commands], { npm_config_ignore_scripts: 'true' });

    const [, imports, modules] = /([^]*)@Module\(\{\s+(imports: \[[^]*)\],\s*$/.exec(
      blockWith('@Module'),
    )!;
    edit('src/app.module.ts', (text) => imports + text.replace('imports: [', modules));
    edit(/Take an ID in `(.+?)`/.exec(quickStart)![1], () => blockWith('@Controller'));
  });
  afterAll(() => app.remove());

  it('builds, starts in a pod, and serves an ID beside the generated route', async () => {
    writeEnvFile();
    await app.run('npm', ['run', 'build']);
    // With a number for a port, the generated main.ts would listen on every address.
    const socket = path('http.sock');
    const env = { ...process.env, ...inPod, NODE_ENV: undefined, PORT: socket };
    const server = spawn('node', ['dist/main'], { cwd: app.folder, env });
    const exited = once(server, 'exit');
    let log = '';
    for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (log += text));
    try {
      const http = request(`http+unix://${encodeURIComponent(socket)}`);
      // The socket's file exists a moment before the server accepts connections.
      const answers = () => http.get('/').then(Boolean, () => false);
      await until('it answers or exits', () => server.exitCode !== null || answers());
      expect(log).toContain('Reserved node');
      await http.get('/').expect(200, 'Hello World!');
      await http.post('/orders').expect(201, /^\{"id":"\d{19}"\}$/);
    } finally {
      server.kill();
      await exited;
    }
  });

  it('passes the generated e2e test as it is, with .env', async () => {
    writeEnvFile();
    expect(await runTests('test:e2e')).toMatch(ONE_PASSED);
  });

  it('passes the generated unit test as it is, without .env', async () => {
    rmSync(path('.env'), { force: true });
    expect(await runTests('test')).toMatch(ONE_PASSED);
  });

  it('passes the generated e2e test without .env, once it has the one line', async () => {
    rmSync(path('.env'), { force: true });
    edit('test/app.e2e-spec.ts', (text) =>
      text.replace('describe(', `${blockWith('process.env')}\ndescribe(`),
    );
    expect(await runTests('test:e2e')).toMatch(ONE_PASSED);
  });
});
