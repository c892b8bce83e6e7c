import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { it } from 'node:test';
import { layouts } from 'nestjs-snowflake-id';

async function start(platform: string) {
  const child = fork(new URL('main.js', import.meta.url), [platform], {
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  const lines = createInterface(child.stdout!)[Symbol.asyncIterator]();
  const [url] = await once(child, 'message');
  return {
    stop: () => child.disconnect(),
    post: (path: string) => fetch(url + path, { method: 'POST' }),
    /** Makes a request, and finds its ID in the line that the handler logs. */
    async hello() {
      const response = await fetch(`${url}/hello`);
      assert.equal(response.status, 200);
      for (;;) {
        const { value } = await lines.next();
        if (!value.includes('"msg":"hello"')) continue;
        return { logged: JSON.parse(value).req.id, sent: response.headers.get('X-Request-Id') };
      }
    },
  };
}

const service = await start('express');

await it('logs a new ID for each request, and sends it back', async () => {
  const [first, second] = [await service.hello(), await service.hello()];
  assert.equal(layouts.twitter.decode(first.logged).node, 7);
  assert.equal(first.sent, first.logged);
  assert.ok(BigInt(second.logged) > BigInt(first.logged));
});

await it('still serves requests when the generator refuses', async () => {
  await service.post('/exhaust');
  assert.match((await service.hello()).logged, /^[\da-f-]{36}$/);
});

service.stop();

await it("logs Fastify's own ID, unless the adapter is given the function", async (t) => {
  const [plain, fastify] = await Promise.all([start('plain-fastify'), start('fastify')]);
  t.after(() => [plain, fastify].forEach(({ stop }) => stop()));
  assert.deepEqual(await plain.hello(), { logged: 'req-1', sent: null });
  assert.equal(layouts.twitter.decode((await fastify.hello()).logged).node, 7);
});
