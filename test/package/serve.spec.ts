// `serve` from the packed package, without Nest, for the clients that docs/other-languages.md shows.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, jest } from '@jest/globals';
import { loadAll } from 'js-yaml';
import { layouts } from 'nestjs-snowflake-id/core';
import { addressOf, startChild } from '../support/child.js';
import { useCleanup } from '../support/cleanup.js';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { startFailoverCluster } from '../support/failover-cluster.js';
import { startKubernetes } from '../support/kubernetes.js';
import { condaPrograms, freePort, startPostgres } from '../support/servers.js';
import { until } from '../support/until.js';

jest.setTimeout(INSTALL_LIMIT_MS);

const BIN = 'node_modules/.bin/nestjs-snowflake-id';
const SCOPE = 'nodes:0:default';
const later = useCleanup();

let app: Consumer;
beforeAll(async () => {
  app = new Consumer('test/package/clients');
  writeFileSync(join(app.folder, 'package.json'), '{}');
  await app.install('--legacy-peer-deps', 'pg');
});
afterAll(() => app.remove());

function start([program, ...args]: string[], env = {}) {
  const options = { cwd: app.folder, env: { PATH: process.env.PATH, ...env } };
  return later(
    startChild(program, args, options),
    (child) => (child.stdin.destroy(), child.stop()),
  );
}

async function serve(store: string, range: string, address = '127.0.0.1:0') {
  const env = { SNOWFLAKE_STORE_URL: store, SNOWFLAKE_LEASE_RANGE: range };
  const child = start([BIN, 'serve', '--port', address.split(':')[1]], env);
  return { ...child, address: new URL(await addressOf(child)).host };
}

function client(...command: string[]) {
  const child = start(command);
  const ids = (from = 0) => child.printed.stdout.slice(from).match(/(?<="id": ?")\d+(?=")/g) ?? [];
  /** Waits for many more IDs of `node`, far more than a buffer holds. */
  async function getsIdsOf(node: number) {
    const from = child.printed.stdout.length;
    const isOfNode = (id: string) => layouts.twitter.decode(id).node === node;
    await child.until(`it has IDs of node ${node}`, () => {
      const latest = ids(from);
      return latest.length > 5000 && isOfNode(latest.at(-1)) && isOfNode(latest.at(-5000));
    });
  }
  return { ...child, ids, getsIdsOf };
}

it('gives Python and Go no ID twice, through a failover that loses a lease, and a SIGKILL', async () => {
  await app.run(join(condaPrograms('go'), 'go'), ['build', '-buildvcs=false', '-o', 'go-client'], {
    CGO_ENABLED: '0',
    GOPROXY: 'off',
    GOTOOLCHAIN: 'local',
    // Go keeps its telemetry settings there, and sends nothing without them.
    XDG_CONFIG_HOME: app.folder,
  });
  const cluster = later(await startFailoverCluster('postgres'), (started) => started.stop());
  await app.run(BIN, ['generate', '--store', cluster.url, '--node', '0']);
  await cluster.addReplica();
  await until('the replica is level', () => cluster.replicaHas(SCOPE));

  // The replica never hears of this lease, so after the failover node 7 looks free.
  cluster.cutOffReplica();
  const forPython = await serve(cluster.lateUrl, '7-7');
  const python = client('python3', '-S', 'main.py', forPython.address);
  await python.getsIdsOf(7);
  cluster.holdClients();
  await cluster.failOver();
  cluster.admitClients();
  expect(await cluster.onPrimary(SCOPE)).not.toHaveProperty('7');

  const forGo = await serve(cluster.url, '7-7');
  const go = client('./go-client', forGo.address);
  await go.getsIdsOf(7);
  await Promise.all([python.getsIdsOf(7), go.getsIdsOf(7)]);

  await Promise.all([forPython.stop('SIGKILL'), forGo.stop('SIGKILL')]);
  await Promise.all([
    serve(cluster.url, '8-8', forPython.address),
    serve(cluster.url, '9-9', forGo.address),
  ]);
  await Promise.all([python.getsIdsOf(8), go.getsIdsOf(9)]);

  for (const { stdin, status, printed } of [python, go]) {
    stdin.end();
    expect([await status, printed.stderr]).toEqual([0, '']);
  }
  const all = [...python.ids(), ...go.ids()];
  expect(all.length - new Set(all).size).toBe(0);
});

it('has a sidecar that Kubernetes accepts, and whose command and probes work', async () => {
  const yaml = readFileSync('docs/sidecar.yaml', 'utf8');
  const kubernetes = later(await startKubernetes(), (started) => started.stop());
  await kubernetes.call('POST', '/api/v1/namespaces', { metadata: { name: 'billing' } });
  await kubernetes.apply('billing', yaml);

  const postgres = later(await startPostgres(), (started) => started.stop());
  const [deployment] = loadAll(yaml.replaceAll('6464', `${await freePort()}`));
  const [sidecar] = deployment.spec.template.spec.initContainers;
  const child = start(sidecar.command, {
    ...Object.fromEntries(sidecar.env.map(({ name, value }) => [name, value])),
    SNOWFLAKE_STORE_URL: postgres.url,
  });
  await addressOf(child);
  expect(child.printed.stdout).toContain('deployed, as NODE_ENV is production');
  expect(await start(sidecar.startupProbe.exec.command).status).toBe(0);
  expect(await start(sidecar.readinessProbe.exec.command).status).toBe(0);

  expect(await child.stop('SIGTERM')).toBe(0);
  expect(await start(sidecar.readinessProbe.exec.command).status).toBe(1);
});
