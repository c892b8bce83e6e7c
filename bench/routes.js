// Loads each route in short turns, and holds it against its UUID twin.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { median } from './statistics.js';

const PAIRS = [
  ['@SnowflakeId()', 'randomUUID()'],
  ['@SnowflakeId()', 'randomUUID() in a pipe'],
  ['ParseSnowflakePipe', 'ParseUUIDPipe'],
];
const CONNECTIONS = 16;
const REQUESTS_PER_CONNECTION = 50;
const WARM_UP_TURNS = 20;
const TURNS = 24;

async function start(route) {
  const child = fork(new URL('route-server.js', import.meta.url), [route]);
  const [port] = await once(child, 'message');
  const id = route === 'ParseUUIDPipe' ? randomUUID() : '2136452378792787968';
  const sockets = Array.from({ length: CONNECTIONS }, () => connect(port, '127.0.0.1'));
  return { child, sockets, request: `GET /${id} HTTP/1.1\r\nHost: localhost\r\n\r\n` };
}

function drive(socket, request) {
  return new Promise((resolve, reject) => {
    let left = REQUESTS_PER_CONNECTION;
    socket.removeAllListeners('data').on('data', (reply) => {
      if (!reply.includes('200 OK') || !reply.includes('{"id":"')) reject(new Error(String(reply)));
      else if (--left > 0) socket.write(request);
      else resolve();
    });
    socket.write(request);
  });
}

async function requestsPerSecond({ sockets, request }) {
  const begin = performance.now();
  await Promise.all(sockets.map((socket) => drive(socket, request)));
  return (CONNECTIONS * REQUESTS_PER_CONNECTION * 1000) / (performance.now() - begin);
}

/** For each pair, the median ratio of their rates over `rounds` fresh pairs of processes. */
export async function compareRoutes(rounds) {
  const results = [];
  for (const [ours, theirs] of PAIRS) {
    const turns = [];
    for (let round = 0; round < rounds; round++) {
      const servers = await Promise.all([start(ours), start(theirs)]);
      for (let turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
        const rates = [];
        for (const i of turn % 2 ? [0, 1] : [1, 0]) rates[i] = await requestsPerSecond(servers[i]);
        if (turn >= 0) turns.push(rates);
      }
      for (const { child, sockets } of servers) {
        for (const socket of sockets) socket.destroy();
        child.disconnect();
      }
    }
    const ratio = median(turns.map(([a, b]) => a / b));
    results.push({ ours, theirs, ratio, rate: median(turns.map(([a]) => a)) });
  }
  return results;
}
