import { showCause } from '../../show.js';
import { DETAILS, KIND, type NodeStore, type StoreRisk } from '../node-store.js';
import { watchReconnects } from './reconnects.js';
import { adaptRedis, type RedisClient } from './redis-client.js';
import { NO_DETECTOR, risksOfServer } from './redis-warnings.js';

// Every call is a script, because clients send scripts to the primary, and may send a plain read to
// a replica. This part refuses a client that is connected to a replica. Where INFO is forbidden, the
// replica still refuses the writes.
const ON_PRIMARY = `
local info = redis.pcall('INFO', 'replication')
if type(info) == 'string' and string.find(info, 'role:slave', 1, true) then
  return redis.error_reply('READONLY This server is a replica. Connect the node store to the primary.')
end`;

// The history is run_id, which differs between servers and restarts, and master_replid2, which a
// promotion sets. master_replid would also change when a first replica or a backup connects.
// Redis clears master_replid2 after an hour without a replica, which costs one needless fence.
const READ = `${ON_PRIMARY}
local function field(text, name)
  return type(text) == 'string' and string.match(text, name .. ':(%w+)')
end
local run, promotion = field(redis.pcall('INFO', 'server'), 'run_id'), field(info, 'master_replid2')
local history = run and promotion and { run .. ' ' .. promotion } or {}
local time = redis.call('TIME')
if not ARGV[1] then return { time, redis.call('HGETALL', KEYS[1]), history } end
local value = redis.call('HGET', KEYS[1], ARGV[1])
return { time, value and { ARGV[1], value } or {}, history }`;

// HGET gives false for an absent field.
const COMPARE_AND_SET = `${ON_PRIMARY}
if redis.call('HGET', KEYS[1], ARGV[1]) ~= (ARGV[3] or false) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return 1`;

// This HSET has a field without a value, so it can change nothing. Redis notices that last, after
// every reason that it has to refuse a write: a replica, the ACL, full memory or a failed disk.
const TRY_WRITE = `
local reply = redis.pcall('HSET', KEYS[1], 'field', 'value', 'field without a value')
if not string.find(reply.err, 'wrong number of arguments', 1, true) then return reply end`;

const CHECK_PRIMARY = `${ON_PRIMARY}
if type(info) == 'string' then return end
${TRY_WRITE}`;

/**
 * Keeps reservations in Redis 5 or later, in hashes named `snowflake:<scope>` after the client's
 * `keyPrefix`. Each call is a script on one key, so it works on Cluster and reads from the primary.
 * It never connects or closes the client. If the server has become a replica, it makes the client
 * reconnect, provided that the client is set to reconnect by itself.
 *
 * @param client A client or cluster of `ioredis` or `redis` (node-redis 4 or later, also in
 * `legacyMode`).
 * @throws SnowflakeConfigError if `client` is neither.
 * @example
 * const ids = await createGenerator({ store: redisStore(new Redis(url)) });
 */
export function redisStore(client: RedisClient): NodeStore {
  const redis = adaptRedis(client);
  /** Checks use a key that is in use, since an ACL or a cluster can treat each key differently. */
  let lastScope = '';
  /** The store itself then makes the client reconnect, so a renewal after each reconnect would loop. */
  let wasOnReplica = false;

  async function run(
    script: string,
    scope: string,
    ...args: (string | null | undefined)[]
  ): Promise<unknown> {
    try {
      const texts = args.filter((arg) => typeof arg === 'string');
      const reply = await redis.eval(script, `snowflake:${scope}`, texts);
      wasOnReplica = false;
      return reply;
    } catch (error) {
      // After a switchover, only a new connection follows the address to the new primary.
      if (/\bREADONLY /.test(showCause(error))) {
        wasOnReplica = true;
        redis.reconnect();
      }
      throw error;
    }
  }

  const read: NodeStore['read'] = async (scope, key) => {
    lastScope = scope;
    // A client can be set to give buffers.
    const reply = (await run(READ, scope, key)) as (string | Buffer)[][];
    const [[seconds, microseconds], flat, [history]] = reply.map((list) => list.map(String));
    const records = flat.flatMap((name, i) => (i % 2 === 0 ? [[name, flat[i + 1]]] : []));
    return {
      now: Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000),
      values: Object.fromEntries(records),
      ...(history && { history }),
    };
  };

  async function risks(): Promise<StoreRisk[]> {
    const { history } = await read(lastScope, 'any key');
    const servers = await redis.primaries();
    const lists = await Promise.all(servers.map((it) => risksOfServer(it, history !== undefined)));
    if (redis.missesFailover) lists.push([{ message: NO_DETECTOR }]);
    return [...new Map(lists.flat().map((risk) => [risk.message, risk])).values()];
  }

  return {
    [KIND]: 'redis',
    read,
    async compareAndSet(scope, key, expected, next) {
      return Number(await run(COMPARE_AND_SET, scope, key, next, expected)) === 1;
    },
    warnings: async () => (await risks()).map(({ message }) => message),
    [DETAILS]: {
      risks,
      onReconnect: (listener) => watchReconnects(client, () => wasOnReplica || listener()),
      async location() {
        // The key as the server gets it, after any prefix that the client adds.
        const prefix = String(await run('return KEYS[1]', ''));
        return [...(await redis.location()), `keys ${JSON.stringify(`${prefix}*`)}`].join(', ');
      },
      async checkPrimary() {
        await run(CHECK_PRIMARY, lastScope);
      },
      async checkAccess() {
        await run(TRY_WRITE, lastScope);
      },
    },
  };
}
