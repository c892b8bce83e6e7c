// Loads `serve` and a bare handler in alternating turns. It reads CPU time and memory from Linux's /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './statistics.js';

const CONNECTIONS = 16;
const [ROUNDS, WARM_UP_TURNS, TURNS] = [3, 10, 20];

const store = mkdtempSync(join(tmpdir(), 'snowflake-bench-'));
const SERVE = ['dist/esm/cli/main.js', 'serve', '--port', '0', '--store', store];
const requestFor = (count) => `POST /ids?count=${count} HTTP/1.1\r\nHost: localhost\r\n\r\n`;

async function start(args) {
  const child = spawn(process.execPath, args, { env: {}, stdio: ['ignore', 'pipe', 'ignore'] });
  const port = Number(/:(\d+) /.exec(await once(child.stdout, 'data'))[1]);
  const proc = (file) => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
  const sockets = [];
  return {
    sockets,
    open: () => sockets[sockets.push(connect(port, '127.0.0.1').setEncoding('latin1')) - 1],
    cpuSeconds: () => Number.parseInt(proc('schedstat')) / 1e9,
    peakMb: () => Math.round((Number(/VmHWM:\s*(\d+)/.exec(proc('status'))[1]) * 1024) / 1e6),
    async stop() {
      for (const socket of sockets) socket.destroy();
      child.kill();
      await once(child, 'exit');
    },
  };
}

function drive(socket, request, times) {
  return new Promise((resolve, reject) => {
    socket.removeAllListeners('data').on('data', (reply) => {
      if (reply.includes('"error"')) reject(new Error(reply));
      else if (!reply.endsWith('}')) return;
      else if (--times > 0) socket.write(request);
      else resolve();
    });
    socket.write(request, (error) => error && reject(error));
  });
}

/** Requests for each second of the clock, and for each second of the server's main thread. */
async function turn(server, count, times) {
  while (server.sockets.length < CONNECTIONS) server.open();
  const [begin, cpu] = [performance.now(), server.cpuSeconds()];
  await Promise.all(server.sockets.map((socket) => drive(socket, requestFor(count), times)));
  const requests = CONNECTIONS * times;
  return {
    wall: (requests * 1000) / (performance.now() - begin),
    cpu: requests / (server.cpuSeconds() - cpu),
  };
}

const whole = (number) => Math.round(number).toLocaleString('en');

async function singleIds() {
  const turns = [];
  for (let round = 0; round < ROUNDS; round++) {
    const servers = await Promise.all([start(SERVE), start(['bench/serve-bare.js'])]);
    for (let i = -WARM_UP_TURNS; i < TURNS; i++) {
      const rates = [];
      for (const s of i % 2 ? [0, 1] : [1, 0]) rates[s] = await turn(servers[s], 1, 150);
      if (i >= 0) turns.push(rates);
    }
    await Promise.all(servers.map((server) => server.stop()));
  }
  const share = (by) => whole(100 * median(turns.map(([ours, bare]) => ours[by] / bare[by])));
  const rate = whole(median(turns.map(([ours]) => ours.wall)));
  console.log(
    `Single IDs: ${rate} requests a second, ${share('wall')}% of a bare handler (${share('cpu')}% by CPU time)`,
  );
}

async function batches() {
  const server = await start(SERVE);
  const turns = [];
  for (let i = 0; i < TURNS; i++) turns.push(await turn(server, 1000, 50));
  const rate = (by) => whole(1000 * median(turns.map((rates) => rates[by])));
  console.log(
    `Batches of 1,000: ${rate('wall')} IDs a second (${rate('cpu')} by CPU time), in at most ${server.peakMb()} MB`,
  );
  await server.stop();
}

async function overload() {
  const server = await start(SERVE);
  for (let wave = 0; wave < 5; wave++) {
    for (let i = 0; i < 400; i++) {
      server
        .open()
        .on('error', () => {})
        .write(requestFor(10_000).repeat(100));
    }
    await sleep(1500);
  }
  console.log(
    `2,000 clients that each ask for 100 batches of 10,000 and read none: at most ${server.peakMb()} MB`,
  );
  await server.stop();
}

try {
  await singleIds();
  await batches();
  await overload();
} finally {
  rmSync(store, { recursive: true });
}
