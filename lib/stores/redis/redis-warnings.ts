import { showCause } from '../../show.js';
import { FENCE_BY_HAND, noHistoryWarning } from '../no-history.js';
import type { StoreRisk } from '../node-store.js';
import type { RedisServer } from './redis-client.js';

const RISK = 'and IDs could then repeat';
const SAFE = { appendfsync: 'always', 'no-appendfsync-on-rewrite': 'no' };
const ALLOW_INFO = 'Allow the command INFO, as with: ACL SETUSER <user> +info';
const APPEND_ONLY_OFF = `Redis has appendonly off, so a restart can lose reservations, ${RISK}. Set appendonly yes and appendfsync always.`;
const REPLICATED = `Redis replicates asynchronously, so a failover can lose the latest reservations, ${RISK}.`;
const NO_HISTORY = noHistoryWarning(
  'Redis does not tell a script its run_id and master_replid2 through INFO',
  `Use a store that tells, such as PostgreSQL. ${FENCE_BY_HAND}`,
);
export const NO_DETECTOR = `After a planned failover, this Sentinel client stays on the old primary for over ten seconds, ${RISK}. Give the client the option failoverDetector: true.`;

/** The ways in which `server` could lose a write that it acknowledged, as far as it will tell. */
export async function risksOfServer(
  server: RedisServer,
  hasHistory: boolean,
): Promise<StoreRisk[]> {
  let info: string;
  try {
    info = String(await server.info());
  } catch (error) {
    const unchecked = uncheckedWarning('its persistence and eviction settings', error);
    return [
      {
        message: `${unchecked} ${noHistoryWarning('It does not tell which server it is', ALLOW_INFO)}`,
      },
    ];
  }
  const field = (name: string): string => new RegExp(`^${name}:(\\S*)`, 'm').exec(info)?.[1] ?? '';
  const losses = field('aof_enabled') === '0' ? [APPEND_ONLY_OFF] : await flushWarnings(server);
  if (!hasHistory) losses.push(NO_HISTORY);
  else if (Number(field('connected_slaves')) > 0) losses.push(REPLICATED);
  const loss = hasHistory ? 'noticed' : undefined;
  const risks = losses.map((message): StoreRisk => ({ message, loss }));

  // Records never expire, so the volatile-* policies leave them alone.
  const policy = field('maxmemory_policy');
  if (!policy.startsWith('allkeys') || field('maxmemory') === '0') return risks;
  const message = `Redis has maxmemory-policy ${policy}, so it can evict reservations unnoticed, ${RISK}. On this server, set the policy to noeviction, or to a volatile-* policy, which evicts only keys that expire.`;
  return [...risks, { message, loss: 'eviction' }];
}

async function flushWarnings(server: RedisServer): Promise<string[]> {
  const warnings: string[] = [];
  for (const [setting, safe] of Object.entries(SAFE)) {
    try {
      const value = configValue(await server.configGet(setting));
      if (value === safe) continue;
      warnings.push(
        `Redis has ${setting} ${value}, so a crash can lose the latest reservations, ${RISK}. Set ${setting} ${safe}.`,
      );
    } catch (error) {
      return [...warnings, uncheckedWarning(`its ${setting} setting`, error)];
    }
  }
  return warnings;
}

/** The reply is a name and a value: an array, an object or a `Map`, by client and protocol. */
function configValue(reply: unknown): string {
  const parts = reply instanceof Map ? [...reply.values()] : Object.values(reply as object);
  if (parts.length === 0) throw new Error('CONFIG GET gave nothing');
  return String(parts.at(-1));
}

function uncheckedWarning(what: string, error: unknown): string {
  return (
    `Redis would not tell ${what} (${showCause(error).trim()}). IDs could repeat if it loses writes: ` +
    'check that it has appendonly yes, appendfsync always and no allkeys-* eviction policy.'
  );
}
