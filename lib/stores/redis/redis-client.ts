import { show } from '../../show.js';
import { hostAndPort, type Endpoint } from '../host-and-port.js';
import { hasMethods, wrongClient } from '../wrong-client.js';

/** A client or cluster of `ioredis` or of `redis` (node-redis). */
export interface RedisClient {
  eval(...args: never): Promise<unknown>;
}

/** What one primary says about itself. */
export interface RedisServer {
  info(): Promise<unknown>;
  configGet(name: string): Promise<unknown>;
}

/** What the store needs of a client, whichever library made it. */
export interface Redis {
  eval(script: string, key: string, args: string[]): Promise<unknown>;
  primaries(): Promise<RedisServer[]>;
  /** The server and the database, as far as the client tells them. */
  location(): Promise<string[]>;
  /** Ends the present connection, but only if the client will open another by itself. */
  reconnect(): void;
  /** It asks Sentinel for the primary, but does not listen when Sentinel names another. */
  readonly missesFailover?: boolean;
}

interface IoRedis {
  readonly options: Endpoint & {
    db?: number;
    name?: string;
    sentinels?: Endpoint[] | null;
    failoverDetector?: boolean;
    retryStrategy?: ((tries: number) => unknown) | null;
  };
  /** Follows `select()`, which `options.db` does not. */
  readonly condition?: { select?: number } | null;
  eval(script: string, keyCount: number, ...args: string[]): Promise<unknown>;
  disconnect(reconnect: true): void;
  info(): Promise<unknown>;
  config(verb: 'GET', name: string): Promise<unknown>;
  nodes?(role: 'master'): IoRedis[];
}

interface NodeRedis extends RedisServer {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  /** A pool has none. */
  options?: {
    socket?: Endpoint & { reconnectStrategy?: unknown };
    database?: number;
    legacyMode?: boolean;
  };
  masters?: { address: string }[];
  /** Only a client of Sentinel has it. */
  getMasterNode?(): Endpoint | undefined;
  listenerCount?(event: 'error'): number;
  sendCommand(command: string[]): Promise<unknown>;
  clientInfo(): Promise<{ db: number; laddr?: string }>;
  nodeClient(node: unknown): Promise<RedisServer>;
}

/** What only node-redis 4 has. In `legacyMode` its commands take callbacks, except those of `v4`. */
type NodeRedis4 = NodeRedis & {
  v4?: NodeRedis;
  sendCommand(key: string, isReadOnly: boolean, command: string[]): Promise<unknown>;
};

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
    missesFailover: Boolean(client.options.sentinels) && !client.options.failoverDetector,
    primaries: async () =>
      (client.nodes?.('master') ?? [client]).map((node) => ({
        info: () => node.info(),
        configGet: (name) => node.config('GET', name),
      })),
    async location() {
      if (client.nodes)
        return [cluster(client.nodes('master').map((it) => hostAndPort(it.options)))];
      const { options, condition } = client;
      const server = options.sentinels
        ? `the primary ${show(options.name)} of Sentinel ${options.sentinels.map(hostAndPort).join(',')}`
        : hostAndPort(options);
      return [server, `database ${condition?.select ?? options.db}`];
    },
    reconnect() {
      if (client.nodes || typeof client.options.retryStrategy?.(1) !== 'number') return;
      client.disconnect(true);
    },
  };
}

function fromNodeRedis(client: NodeRedis): Redis {
  return {
    eval: (script, key, args) => client.eval(script, { keys: [key], arguments: args }),
    primaries: async () =>
      client.masters
        ? Promise.all(client.masters.map((node) => client.nodeClient(node)))
        : [client],
    async location() {
      if (client.masters) return [cluster(client.masters.map(({ address }) => address))];
      // Only the server knows of a select(), and of a pool's address. Its ACL may forbid asking.
      const session = await client.clientInfo().catch(() => undefined);
      const { options } = client;
      const endpoint = options ? { port: 6379, ...options.socket } : client.getMasterNode?.();
      const server = endpoint ? hostAndPort(endpoint) : session?.laddr;
      const database = session?.db ?? (options && (options.database ?? 0));
      return [
        ...(server ? [server] : []),
        ...(database === undefined ? [] : [`database ${database}`]),
      ];
    },
    reconnect() {
      // A cluster and a client of Sentinel find the primary themselves.
      if (client.masters || client.getMasterNode || !survivesClose(client)) return;
      // The server answers the application's earlier commands, and then closes the connection.
      client.sendCommand(['QUIT']).catch(() => {});
    },
  };
}

/**
 * Whether the client reconnects, and has an error listener. node-redis emits a closed connection as
 * an error, which ends the process if nothing listens.
 */
function survivesClose(client: NodeRedis): boolean {
  const strategy = client.options?.socket?.reconnectStrategy ?? 0;
  const delay: unknown = typeof strategy === 'function' ? strategy(0, new Error()) : strategy;
  return typeof delay === 'number' && Boolean(client.listenerCount?.('error'));
}

function cluster(primaries: string[]): string {
  return `the cluster of ${primaries.sort().join(',')}`;
}

function fromNodeRedis4(client: NodeRedis4): Redis {
  if (!hasMethods(client, 'getMasters')) {
    if (!client.options?.legacyMode) return fromNodeRedis(client);
    const listenerCount = client.listenerCount?.bind(client);
    return fromNodeRedis({ ...client.v4!, options: client.options, listenerCount });
  }
  // The cluster of version 4 ignores the key of an EVAL, and tries nodes at random.
  return {
    ...fromNodeRedis(client),
    eval: (script, key, args) =>
      client.sendCommand(key, false, ['EVAL', script, '1', key, ...args]),
  };
}
