import { hasMethods, wrongClient } from '../wrong-client.js';

/** A client or cluster of `ioredis` or of `redis` (node-redis). */
export interface RedisClient {
  eval(script: string, ...args: never[]): Promise<unknown>;
}

/** A client or cluster of node-redis 4, whose commands may take options first. */
export interface Redis4Client {
  eval(...args: never): Promise<unknown>;
}

/** What one primary says about itself. */
export interface RedisServer {
  info(): Promise<unknown>;
  configGet(name: string): Promise<unknown>;
}

/** The two libraries behind one face. */
export interface Redis {
  eval(script: string, key: string, args: string[]): Promise<unknown>;
  primaries(): Promise<RedisServer[]>;
}

interface IoRedis {
  eval(script: string, keyCount: number, ...args: string[]): Promise<unknown>;
  info(): Promise<unknown>;
  config(verb: 'GET', name: string): Promise<unknown>;
  nodes?(role: 'master'): IoRedis[];
}

interface NodeRedis extends RedisServer {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  masters?: unknown[];
  nodeClient(node: unknown): Promise<RedisServer>;
}

/** What only node-redis 4 has. In `legacyMode` its commands take callbacks, except those of `v4`. */
interface NodeRedis4 extends NodeRedis {
  options?: { legacyMode?: boolean };
  v4?: NodeRedis;
  sendCommand(key: string, isReadOnly: boolean, command: string[]): Promise<unknown>;
}

export function adaptRedis(client: unknown): Redis {
  // A pipeline or transaction has `eval` too, but only queues it, and has no `connect`.
  if (hasMethods(client, 'commandsExecutor', 'connect'))
    return fromNodeRedis4(client as NodeRedis4);
  if (hasMethods(client, 'eval', 'hgetall', 'connect')) return fromIoRedis(client as IoRedis);
  if (hasMethods(client, 'eval', 'hGetAll', 'connect')) return fromNodeRedis(client as NodeRedis);
  throw wrongClient('redisStore', client, 'a client or cluster of ioredis or redis (node-redis)');
}

function fromIoRedis(client: IoRedis): Redis {
  return {
    eval: (script, key, args) => client.eval(script, 1, key, ...args),
    primaries: async () =>
      (client.nodes?.('master') ?? [client]).map((node) => ({
        info: () => node.info(),
        configGet: (name) => node.config('GET', name),
      })),
  };
}

function fromNodeRedis(client: NodeRedis): Redis {
  return {
    eval: (script, key, args) => client.eval(script, { keys: [key], arguments: args }),
    primaries: async () =>
      client.masters
        ? Promise.all(client.masters.map((node) => client.nodeClient(node)))
        : [client],
  };
}

function fromNodeRedis4(client: NodeRedis4): Redis {
  if (!hasMethods(client, 'getMasters')) {
    return fromNodeRedis(client.options?.legacyMode ? client.v4! : client);
  }
  // Its cluster overlooks the key of an EVAL, and tries nodes at random.
  return {
    ...fromNodeRedis(client),
    eval: (script, key, args) =>
      client.sendCommand(key, false, ['EVAL', script, '1', key, ...args]),
  };
}
