import type { KeySource } from '../nest/public-ids/public-id.module.js';
import { isUnset } from '../typed-text.js';

/** It is printed in the docs, so it hides nothing. Snapshots depend on it, so it never changes. */
const TEST_SECRET = '0123456789abcdef0123456789abcdef';

/** The application's keys for public IDs, or the test secret if its factory throws or has none. */
export const keysOrTestSecret: KeySource = async (load) => {
  const keys = await load().catch(() => undefined);
  return isUnset(keys) ? TEST_SECRET : keys;
};
