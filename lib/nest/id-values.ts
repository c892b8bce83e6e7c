// Quick looks at a value that may be an ID, for the places where no schema says so.

const MAX_SIGNED = String(2n ** 63n - 1n);

/** Most text fails at its first character, which costs much less to read than the pattern does to run. */
export function isDigits(value: unknown): value is string {
  return typeof value === 'string' && value.charCodeAt(0) <= 57 && /^\d+$/.test(value);
}

/** Whether these digits, which have no leading zero, fit a signed BIGINT. */
export function fitsBigInt(digits: string): boolean {
  const { length } = MAX_SIGNED;
  return digits.length < length || (digits.length === length && digits <= MAX_SIGNED);
}

/** Whether a value is, or lists, a number so large that it may have lost digits. */
export function mayBeRounded(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return Array.isArray(value) && value.some(mayBeRounded);
}

export function bigIntsAsText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(bigIntsAsText);
  return typeof value === 'bigint' ? String(value) : value;
}
