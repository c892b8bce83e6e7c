import { unescape } from 'node:querystring';
import { SnowflakeError } from '../errors.js';
import { showCause } from '../show.js';
import type { ServerAddress } from './address.js';
import type { Target } from './driver-options.js';
import { explain } from './failures.js';

/** A driver's `message` without any secret of the address, whether as typed or percent-decoded. */
export function withoutPasswords(
  message: string,
  { kind, user, password, query }: ServerAddress,
): string {
  const parameters = query
    .split('&')
    .filter((pair) =>
      /^[^=]*(?:pass|pwd|secret|token|key(?!prefix|retrieval)|auth(?!source))[^=]*=/i.test(
        unescape(pair),
      ),
    )
    .map((pair) => pair.slice(pair.indexOf('=') + 1));
  // In redis://secret@host, the password stands in the place of the user name.
  const login = password || (kind === 'redis' ? user : '');
  return [login, ...parameters]
    .flatMap((secret) => [secret, unescape(secret), unescape(secret.replaceAll('+', ' '))])
    .filter((secret) => secret !== '')
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

/**
 * A new error that explains `error`, and holds no password. It keeps only the message, because a
 * driver's error can hold a password anywhere: ioredis attaches the arguments of a refused AUTH.
 */
export function safeError(error: unknown, address: Target): Error {
  if (!(error instanceof SnowflakeError)) {
    return explain(error, withoutPasswords(showCause(error), address), address);
  }
  // In an error of ours, only the quoted cause can hold a password. The rest must stay whole, even
  // if the password is "snowflake" and the message names the table snowflake_nodes.
  const quoted = error.cause === undefined ? '' : showCause(error.cause);
  const message = error.message.replace(quoted, () => withoutPasswords(quoted, address));
  return new (error.constructor as new (message: string) => Error)(message);
}
