const UNITS = [
  ['year', 365.2425 * 86_400_000],
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** `1,024`, in every locale. */
export function grouped(count: number | bigint): string {
  return count.toLocaleString('en-US', { maximumSignificantDigits: 21 });
}

/** A length of time in its largest unit, and in the next if there is any of that: `4 years 12 days`. */
export function duration(ms: number): string {
  const largest = UNITS.findIndex(([, size]) => ms >= size);
  if (largest < 0) return `${ms} ms`;
  let rest = ms;
  const parts = UNITS.slice(largest, largest + 2).flatMap(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest %= size;
    return count === 0
      ? []
      : `${count < 1000 ? count : grouped(count)} ${unit}${count > 1 ? 's' : ''}`;
  });
  return parts.join(' ');
}

/** `3 minutes 5 seconds ago`, or `in 2 days`. */
export function relative(ms: number, now: number): string {
  return ms > now ? `in ${duration(ms - now)}` : `${duration(now - ms)} ago`;
}
