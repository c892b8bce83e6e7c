import { unescape } from 'node:querystring';

/** Whether `text` looks like a connection string with a password in it. */
export function mayHoldPassword(text: string): boolean {
  // An @ in the path of a web link is no login: https://discord.com/channels/@me.
  const scheme = text.search(/(?<!https?):\/\/|:\/\/(?![\w.-]+\/)/i);
  return (scheme >= 0 && text.includes('@', scheme)) || /(?:pass(?:word)?|pwd)\s?=/i.test(text);
}

/** `value` for a message. If someone has put an address there by mistake, only its scheme is kept. */
export function hideAddress(value: unknown): unknown {
  return typeof value === 'string' ? value.replace(/:\/\/.*/s, '://...') : value;
}

/** A driver's `message` without any secret of the address, whether as typed or percent-decoded. */
export function withoutPasswords(
  message: string,
  { kind, user, password, query }: Record<'kind' | 'user' | 'password' | 'query', string>,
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
