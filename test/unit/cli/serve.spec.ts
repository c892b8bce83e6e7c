import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from '@jest/globals';
import { defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { IdServer } from '../../../lib/cli/serve/id-server.js';
import { listen } from '../../../lib/cli/serve/listen.js';
import { processHost } from '../../../lib/host.js';
import { resolveOptions } from '../../../lib/options/resolve-options.js';
import { startGenerator } from '../../../lib/start/start-generator.js';
import { useCleanup } from '../../support/cleanup.js';
import { isAscending, START, tinyLayout } from '../../support/clocked-generator.js';
import { until } from '../../support/until.js';
import { cli, usageError } from './command-line.js';

const later = useCleanup();
const post = (path: string, headers = '') => `POST ${path} HTTP/1.1\r\nHost: a\r\n${headers}\r\n`;

async function serve(options = {}) {
  const given = { node: 1, onEvent() {}, ...options };
  const generator = later(await startGenerator(resolveOptions(given, processHost)), (g) =>
    g.close(),
  );
  const server = new IdServer(generator);
  const url = await listen(server.http, { host: '127.0.0.1', port: 0 });
  later(server.http, (http) => http.close().closeAllConnections());

  async function ask(path: string, init: RequestInit = { method: 'POST' }) {
    const response = await fetch(url + path, init);
    const headers = Object.fromEntries(response.headers);
    return { status: response.status, headers, body: JSON.parse(await response.text()) };
  }
  /** Sends bytes as they are, and reads nothing yet. */
  function send(bytes: string) {
    const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    socket.write(bytes);
    return later(socket, () => socket.destroy());
  }
  const connections = () =>
    new Promise<number>((resolve) => server.http.getConnections((_, count) => resolve(count)));
  return { generator, server, ask, send, connections };
}

/** Its clock stands still, so the fifth ID waits until the test moves it. */
async function serveFourIds() {
  const clock = { now: START };
  return {
    clock,
    ...(await serve({ layout: tinyLayout(), maxDriftMs: 0, clock: () => clock.now })),
  };
}

describe('POST /ids', () => {
  it('gives one ID or a batch, as strings in ascending order that no cache keeps', async () => {
    const { ask } = await serve();
    const answers = [];
    for (const query of ['', '?count=10000', '?count=10000', '?'])
      answers.push(await ask(`/ids${query}`));

    expect(answers.map(({ body }) => body.ids.length)).toEqual([1, 10_000, 10_000, 1]);
    expect(isAscending(answers.flatMap(({ body }) => body.ids))).toBe(true);
    expect(layouts.twitter.decode(answers[0].body.ids[0]).node).toBe(1);
    expect(answers[0]).toMatchObject({
      status: 200,
      headers: { 'cache-control': 'no-store', 'content-type': 'application/json' },
      body: { ids: [expect.any(String)] },
    });
  });

  it.each(['0', '10001', '-1', '1.5', '1e3', '', 'ten', '%', '1&count=2', '5&n=100'])(
    'refuses count=%s, and uses up nothing',
    async (count) => {
      const { ask, generator } = await serve();
      expect(await ask(`/ids?count=${count}`)).toMatchObject({
        status: 400,
        body: { error: expect.stringContaining('count') },
      });
      expect(generator.metrics().issued).toBe(0);
    },
  );

  it.each([
    ['GET', '/ids', 405, 'POST'],
    ['PUT', '/ids?count=1', 405, 'POST'],
    ['POST', '/health', 405, 'GET, HEAD'],
    ['POST', '/idsx', 404, undefined],
  ])('answers %s %s with %d', async (method, path, status, allow) => {
    const answer = await (await serve()).ask(path, { method });
    expect([answer.status, answer.headers.allow]).toEqual([status, allow]);
  });

  it("takes a layout's per-ID fields from the query", async () => {
    const layout = defineLayout({
      name: 'sharded',
      epoch: START - 1000,
      fields: [
        { name: 'timestamp', bits: 41 },
        { name: 'node', bits: 6 },
        { name: 'sequence', bits: 8 },
        { name: 'shard', bits: 8, perId: true },
      ],
    });
    const { ask } = await serve({ layout });
    for (const shard of [5, 255]) {
      const { ids } = (await ask(`/ids?count=2&shard=${shard}`)).body;
      expect(ids.map((id) => layout.decode(id).fields.shard)).toEqual([shard, shard]);
    }
    for (const query of ['', '?shard=256']) {
      expect((await ask(`/ids${query}`)).body.error).toContain('shard');
    }
  });

  it.each([
    ['an empty body in chunks', `${post('/ids', 'Transfer-Encoding: chunked\r\n')}0\r\n\r\n`],
    ["Java's offer of HTTP/2", post('/ids', 'Connection: Upgrade\r\nUpgrade: h2c\r\n')],
  ])('accepts %s', async (_, request) => {
    const [answer] = await once((await serve()).send(request), 'data');
    expect(String(answer)).toMatch(/^HTTP\/1.1 200 [^]*"ids"/);
  });

  it('answers 503 if the IDs do not come in time, and serves the next request', async () => {
    const { ask, clock } = await serveFourIds();
    expect(await ask('/ids?count=5')).toMatchObject({
      status: 503,
      body: { error: expect.stringContaining('within 2 s') },
    });
    const next = ask('/ids?count=4');
    clock.now++;
    expect((await next).status).toBe(200);
  });

  it('waits for one ID if the tick is used up', async () => {
    const { ask, clock, server } = await serveFourIds();
    const { ids } = (await ask('/ids?count=4')).body;
    server.http.on('request', () => clock.now++);
    expect(isAscending([...ids, (await ask('/ids')).body.ids[0]])).toBe(true);
  });

  it('answers 503 if the generator refuses', async () => {
    const { ask, generator } = await serve();
    await generator.close();
    expect(await ask('/ids')).toMatchObject({
      status: 503,
      body: { error: expect.stringContaining('SNOWFLAKE_CLOSED') },
    });
  });
});

describe('GET /health', () => {
  it('is 200 while IDs flow, also when degraded, and 503 when the clock is behind', async () => {
    const clock = { now: START };
    const { ask } = await serve({ clock: () => clock.now });
    const health = () => ask('/health', {});
    expect(await health()).toMatchObject({
      status: 200,
      body: { state: 'up', details: { node: 1 } },
    });
    clock.now = Date.UTC(2080, 0, 1);
    expect(await health()).toMatchObject({ status: 200, body: { state: 'degraded' } });
    clock.now -= 5000;
    expect(await health()).toMatchObject({ status: 503, body: { state: 'down' } });
  });
});

describe('a client that asks too much', () => {
  it.each([
    ['a body', post('/ids', 'Content-Length: 1000000000\r\n'), 413],
    [
      'a body in chunks',
      `${post('/ids', 'Transfer-Encoding: chunked\r\n')}1\r\na\r\n0\r\n\r\n`,
      413,
    ],
    ['large headers', post('/ids', `Cookie: ${'a'.repeat(9000)}\r\n`), 431],
    ['half a request', 'POST /ids HTTP/1.1\r\nHo', 408],
  ])('is refused and dropped for %s', async (_, request, status) => {
    const { send, generator } = await serve();
    expect(await text(send(request))).toMatch(new RegExp(`^HTTP/1.1 ${status} `));
    expect(generator.metrics().issued).toBe(0);
  });

  it('gets 503 without a wait if 1,024 requests are waiting', async () => {
    const { server, send, ask } = await serveFourIds();
    let received = 0;
    server.http.on('request', () => received++);
    send(post('/ids?count=5').repeat(1024));
    await until('all wait', () => received === 1024);
    expect((await ask('/ids')).body.error).toContain('Too many requests');
  });

  it('loses an idle connection when another client needs its place', async () => {
    const { server, send, ask } = await serve();
    server.http.maxConnections = 1;
    const idle = send(post('/ids'));
    await once(idle, 'data');
    await Promise.all([once(idle, 'close'), text(send(''))]);
    expect((await ask('/ids')).status).toBe(200);
  });

  it('is dropped at the 1,025th connection', async () => {
    const { server, send } = await serve();
    server.http.headersTimeout = server.http.requestTimeout = 0;
    for (let i = 0; i < 1024; i++) {
      send('');
      await once(server.http, 'connection');
    }
    expect(await text(send(''))).toBe('');
  });

  it('is dropped once its unread answers fill the allowance, and others are served', async () => {
    const { server, send, ask } = await serve();
    // With this listener, Node leaves a connection open when it times out.
    server.http.on('timeout', () => {});
    server.http.headersTimeout = server.http.requestTimeout = 0;
    const socket = send('');
    const [accepted] = await once(server.http, 'connection');
    await until(
      'it is dropped',
      async () => {
        socket.write(post('/ids?count=10000').repeat(60));
        await ask('/ids');
        return accepted.destroyed;
      },
      15_000,
    );
    await until('others are served', async () => (await ask('/ids')).status === 200);
    expect(accepted.destroyed).toBe(true);
  });

  it('is dropped if it stops reading', async () => {
    const { server, send, connections } = await serve();
    const socket = send('');
    const [accepted] = await once(server.http, 'connection');
    await until('the buffers are full', () => {
      socket.write(post('/ids?count=10000'));
      return accepted.writableLength > 0;
    });
    await until('it is dropped', () => accepted.destroyed, 15_000);
    expect(await connections()).toBe(0);
  });
});

describe('stopping', () => {
  it('answers the request under way, and then closes its connection', async () => {
    const { server, send, clock } = await serveFourIds();
    const answer = text(send(post('/ids?count=5')));
    await once(server.http, 'request');
    const stopped = server.stop();
    clock.now++;
    expect(await answer).toMatch(/^HTTP\/1.1 200 [^]*Connection: close[^]*"\]\}$/);
    await stopped;
  });

  it('does not wait for ever for half a request', async () => {
    const { server, send, connections } = await serve();
    send('POST /ids HT');
    await once(server.http, 'connection');
    await server.stop();
    expect(await connections()).toBe(0);
  });
});

describe('the command', () => {
  it.each([
    ['--port 65536', '--port is 65536'],
    ['--port=', '--port is ""'],
    ['--host=', '--host is empty'],
    ['--socket=', '--socket is empty'],
    ['--socket a --port 1', 'does not go with'],
    [`--socket ${'a'.repeat(104)}`, 'only 103'],
    ['--port 0', 'a node is never guessed'],
  ])('refuses %s', async (flags, cause) => {
    expect(await cli(`serve ${flags}`)).toEqual(usageError(cause));
  });

  it('refuses a fixed node without a store when deployed, as the module does', async () => {
    const env = { NODE_ENV: 'production' };
    expect(await cli('serve --port 0 --node 1', { env })).toEqual(usageError('no store is set'));
  });
});
