import { showCause } from '../../show.js';
import type { RedisServer } from './redis-client.js';

const RISK = 'and IDs could then repeat';
const SAFE = { appendfsync: 'always', 'no-appendfsync-on-rewrite': 'no' };

/** The ways in which `server` could lose a write that it acknowledged, as far as it will tell. */
export async function warningsOf(server: RedisServer): Promise<string[]> {
  let info: string;
  try {
    info = String(await server.info());
  } catch (error) {
    return [
      `${untold('its persistence and eviction settings', error)} Allow INFO, or a failover goes unnoticed.`,
    ];
  }
  const field = (name: string): string => new RegExp(`^${name}:(\\S*)`, 'm').exec(info)?.[1] ?? '';
  const warnings = await persistence(server, field('aof_enabled'));

  // Records have no TTL, so the volatile-* policies leave them alone.
  const policy = field('maxmemory_policy');
  if (policy.startsWith('allkeys') && field('maxmemory') !== '0') {
    warnings.push(
      `Redis has maxmemory-policy ${policy}, so it can evict reservations, ${RISK}. Use noeviction or a volatile-* policy.`,
    );
  }
  if (Number(field('connected_slaves')) > 0) {
    warnings.push(
      `Redis replicates asynchronously, so a failover can lose the latest reservations. The fence keeps IDs unique through that, unless lease.fence is 'off' or two primaries take writes at once.`,
    );
  }
  return warnings;
}

async function persistence(server: RedisServer, aofEnabled: string): Promise<string[]> {
  if (aofEnabled === '0') {
    return [
      `Redis has appendonly off, so a restart can lose reservations, ${RISK}, unless you have set lease.fence: 'strict'. Set that, or appendonly yes and appendfsync always.`,
    ];
  }
  const warnings: string[] = [];
  for (const [setting, safe] of Object.entries(SAFE)) {
    try {
      const value = valueIn(await server.configGet(setting));
      if (value === safe) continue;
      warnings.push(
        `Redis has ${setting} ${value}, so a crash can lose the latest reservations, ${RISK}. Set ${setting} ${safe}.`,
      );
    } catch (error) {
      return [...warnings, untold(`its ${setting} setting`, error)];
    }
  }
  return warnings;
}

/** The reply is a name and a value: an array, an object or a `Map`, by client and protocol. */
function valueIn(reply: unknown): string {
  const parts = reply instanceof Map ? [...reply.values()] : Object.values(reply as object);
  if (parts.length === 0) throw new Error('CONFIG GET gave nothing');
  return String(parts.at(-1));
}

function untold(what: string, error: unknown): string {
  return (
    `Redis would not tell ${what} (${showCause(error).trim()}). IDs could repeat if it loses writes: ` +
    'check that it has appendonly yes, appendfsync always and no allkeys-* eviction policy.'
  );
}
