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
