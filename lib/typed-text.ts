/** Text as its writer meant it: without the spaces, line ends and quotes around it. */
export function tidy(text: string): string {
  const trimmed = text.trim();
  return /^(["'`]).*\1$/s.test(trimmed) ? trimmed.slice(1, -1).trim() : trimmed;
}

/** Whether a setting is absent. An empty one is absent, not zero. */
export function isUnset(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && !tidy(value));
}

/** Decimal digits as a number. Anything else is returned as it came, for its reader to refuse. */
export function digitsToNumber(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\d+$/.test(tidy(value))) return value;
  const number = Number(tidy(value));
  return Number.isSafeInteger(number) ? number : value;
}
