// Where `serve` listens: on a port, or on a Unix socket.
import { once } from 'node:events';
import { lstatSync, rmSync } from 'node:fs';
import { connect, type AddressInfo, type Server } from 'node:net';
import { resolve } from 'node:path';
import { SnowflakeConfigError } from '../../errors.js';
import { Problems } from '../../problems.js';
import { showCause } from '../../show.js';
import { hostAndPort } from '../../stores/host-and-port.js';
import { digitsToNumber, tidy } from '../../typed-text.js';
import { required, type Flags } from '../flags.js';

/** The limit on macOS, which is the lowest. Node cuts a longer path short, and listens there. */
const MAX_PATH_BYTES = 103;

export type Endpoint = { host: string; port: number } | { path: string };

/** @throws SnowflakeConfigError */
export function endpointOf(flags: Flags): Endpoint {
  if (flags.socket === undefined) {
    const problems = new Problems();
    const port = problems.integer('--port', digitsToNumber(flags.port ?? 6464), 0, 65_535);
    problems.throwIfAny();
    // Node would take an empty host for every address of the machine.
    const host = required({ host: tidy(flags.host ?? '127.0.0.1') }, 'host');
    return { host, port: port! };
  }
  if (flags.port !== undefined || flags.host !== undefined) {
    throw new SnowflakeConfigError('--socket does not go with --port or --host.');
  }
  const path = resolve(required(flags, 'socket'));
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return { path };
  throw new SnowflakeConfigError(
    `The full path of --socket has ${Buffer.byteLength(path)} bytes, but a socket's may have only ${MAX_PATH_BYTES}.`,
  );
}

/** Resolves to the address at which `server` then listens. */
export async function listen(server: Server, endpoint: Endpoint): Promise<string> {
  try {
    if ('path' in endpoint && (await isLeftOver(endpoint.path))) rmSync(endpoint.path);
    await once(server.listen(endpoint), 'listening');
  } catch (error) {
    const flag = 'path' in endpoint ? '--socket' : '--port or --host';
    throw new Error(`serve cannot listen (${showCause(error)}). Choose another ${flag}.`);
  }
  if ('path' in endpoint) return endpoint.path;
  const { address: host, port } = server.address() as AddressInfo;
  return `http://${hostAndPort({ host, port })}`;
}

/** Whether `path` is the socket of a process that was killed, and so could not remove it. */
async function isLeftOver(path: string): Promise<boolean> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return false;
  const probe = connect(path);
  try {
    await once(probe, 'connect');
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ECONNREFUSED';
  } finally {
    probe.destroy();
  }
}
