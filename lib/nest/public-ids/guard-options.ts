import { readLayoutOption } from '../../layout/id-rule.js';
import type { AnyLayout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';
import { mustBe, readOptions } from '../../read-options.js';
import type { Exceptions } from './find-raw-id.js';

/** What the guard of `PublicIdModule` and `NoRawIdsInterceptor` take. */
export interface NoRawIdsOptions {
  /**
   * Paths that may hold a number that looks like an ID, such as `'posts.tweetId'`. Leave out array
   * indexes. A path covers everything under it.
   */
  except?: readonly string[];
  /** A preset's name, or the result of `defineLayout`. Default: your generator's layout. */
  layout?: LayoutName | AnyLayout;
}

/** @internal */
export interface GuardOptions {
  readonly except: Exceptions;
  readonly layout: AnyLayout | undefined;
}

/** @internal @throws SnowflakeConfigError */
export function readGuardOptions(caller: string, options: unknown): GuardOptions {
  return readOptions(caller, options, { except: readPaths, layout: readLayoutOption });
}

function readPaths(except: unknown = [], key: string): string[][] {
  if (!Array.isArray(except)) throw mustBe(key, except, 'a list of paths, such as ["lines.sku"]');
  return except.map((path: unknown, i) => {
    if (typeof path === 'string' && /^[^*[\]]+$/.test(path)) return path.split('.');
    throw mustBe(
      `${key}[${i}]`,
      path,
      'a path such as "lines.sku", with no array index and no "*"',
    );
  });
}
