import { SnowflakeError } from '../../errors.js';
import { showCause } from '../../show.js';
import type { ServerAddress } from './address.js';

type Secrets = Pick<ServerAddress, 'kind' | 'user' | 'password' | 'query'>;

/** Whether `text` looks like a connection string with a password in it. */
export function mayHoldPassword(text: string): boolean {
  // An @ in the path of a web link is no login: https://discord.com/channels/@me.
  const scheme = text.search(/(?<!https?):\/\/|:\/\/(?![\w.-]+\/)/i);
  return (scheme >= 0 && text.includes('@', scheme)) || /(?:pass(?:word)?|pwd)\s?=/i.test(text);
}

/** `value`, cut short if it is an address, for a message about something that should be none. */
export function hideAddress(value: unknown): unknown {
  return typeof value === 'string' ? value.replace(/:\/\/.*/s, '://...') : value;
}

/** A driver's `message` without any secret of the address, whether as typed or percent-decoded. */
export function withoutPasswords(
  message: string,
  { kind, user, password, query }: Secrets,
): string {
  const parameters = query
    .split('&')
    .filter((pair) =>
      /^[^=]*(?:pass|pwd|secret|token|key|auth(?!source))[^=]*=/i.test(decoded(pair)),
    )
    .map((pair) => pair.slice(pair.indexOf('=') + 1));
  // In redis://secret@host, what stands where a user would is the password.
  const login = password || (kind === 'redis' ? user : '');
  return [login, ...parameters]
    .flatMap((secret) => [secret, decoded(secret), decoded(secret.replaceAll('+', ' '))])
    .filter((secret) => secret !== '')
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

/**
 * A new error with only the message of `error`, and no password in that. A driver's own error can
 * hold one anywhere: ioredis attaches the arguments of a refused AUTH.
 */
export function safeError(error: unknown, address: Secrets): Error {
  if (!(error instanceof SnowflakeError)) {
    return new Error(withoutPasswords(showCause(error), address));
  }
  // Our own words stay whole: the password "snowflake" must not blot the name of the table.
  const quoted = error.cause === undefined ? '' : showCause(error.cause);
  const message = error.message.replace(quoted, () => withoutPasswords(quoted, address));
  return new (error.constructor as new (message: string) => Error)(message);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
