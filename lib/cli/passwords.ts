/** Whether `text` looks like a connection string with a password in it. */
export function mayHoldPassword(text: string): boolean {
  const scheme = text.indexOf('://');
  return (scheme >= 0 && text.includes('@', scheme)) || /(?:pass(?:word)?|pwd)\s?=/i.test(text);
}

/** A driver's `message` without any secret of `url`, whether as typed or percent-decoded. */
export function withoutPasswords(message: string, url: URL): string {
  const parameters = url.search
    .slice(1)
    .split('&')
    .filter((pair) => /^[^=]*(?:pass|pwd|secret|token|key|auth)[^=]*=/i.test(decoded(pair)))
    .map((pair) => pair.slice(pair.indexOf('=') + 1));
  // In redis://secret@host, what stands where a user would is the password.
  const login = url.password || (url.protocol.startsWith('redis') ? url.username : '');
  return [login, ...parameters]
    .flatMap((secret) => [secret, decoded(secret), decoded(secret.replaceAll('+', ' '))])
    .filter((secret) => secret !== '')
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
