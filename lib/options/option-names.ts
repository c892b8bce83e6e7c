/** The name by which the user knows an option, such as `SNOWFLAKE_NODE` for `node`. */
export type NameOf = (option: string) => string;

/**
 * Options that were read from settings carry, under this key, the setting's name and value for each
 * option. A symbol survives `{ ...options, store }`, and is not an option itself.
 */
export const SOURCES = Symbol.for('nestjs-snowflake-id.sources');

export type Sources = Record<string, { name: string; value: unknown }>;

export function optionNames(options: object): NameOf {
  const { [SOURCES]: sources, lease } = options as { [SOURCES]?: Sources; lease?: unknown };
  return (option) => {
    const source = sources?.[option];
    const [owner, key] = option.startsWith('lease.') ? [lease, option.slice(6)] : [options, option];
    // A value that was replaced in code is no longer the setting's.
    return source && (owner as Record<string, unknown>)?.[key] === source.value
      ? source.name
      : option;
  };
}
