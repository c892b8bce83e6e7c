import { describe, expect, it } from '@jest/globals';
import { SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { refusalError } from '../../../lib/stores/kubernetes/refusals.js';
import { storeAway, withVerdict } from '../../../lib/stores/store-away.js';

const error = (message: string, fields = {}) => Object.assign(new Error(message), fields);
const refused = error('connect ECONNREFUSED 127.0.0.1:5432', { code: 'ECONNREFUSED' });

describe('storeAway', () => {
  it.each([
    ['a name that does not resolve yet', error('getaddrinfo ENOTFOUND db', { code: 'ENOTFOUND' })],
    ['a name with several addresses', new AggregateError([refused, refused])],
    ['a starting PostgreSQL, in any language', error('das System startet', { code: '57P03' })],
    ['an error that wraps its cause', new SnowflakeConfigError('no table', { cause: refused })],
    ['a MongoDB that steps down', error('not primary', { name: 'MongoServerError', code: 10107 })],
    ["Supabase's full pooler", error('(EMAXCONNSESSION) max clients reached', { code: 'XX000' })],
    ['a Neon that wakes', error("Couldn't connect to compute node", { code: 'XX000' })],
    ['a PgBouncer that stops', error('pooler is shutting down', { code: '08P01' })],
    ["MySQL's offline_mode", error('offline mode', { errno: 3032, sqlState: 'HY000' })],
    ["a MySQL user's limit", error('too many', { errno: 1226, sqlState: '42000' })],
    ...[13436, 134, 262].map((code) => [
      `MongoDB's ${code}`,
      error('no', { name: 'MongoServerError', code }),
    ]),
    ['a host with a misleading name', error('ENOTFOUND SSL routines', { syscall: 'getaddrinfo' })],
    ['a failed fetch', new TypeError('fetch failed', { cause: refused })],
    ["another library's numeric code", { code: 13 }],
    ['an error that nobody has seen before', error('the gateway is thinking')],
  ])('waits for %s', (_, thrown) => {
    expect(storeAway(thrown)).toEqual({});
  });

  it.each([
    [
      'a missing certificate file',
      error('no such file', { code: 'ENOENT', syscall: 'open', path: 'a' }),
    ],
    [
      'a wrong certificate',
      error('self-signed certificate', { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' }),
    ],
    [
      'the same from MongoDB',
      error('self-signed certificate', { name: 'MongoServerSelectionError' }),
    ],
    [
      'a role with a misleading name',
      error('role "READONLY ECONNREFUSED" does not exist', { code: '28000' }),
    ],
    ["PgBouncer's unknown database", error('no such database: orders', { code: '08P01' })],
    ["Supabase's unknown user", error('Tenant or user not found', { code: 'XX000' })],
    ['a pool that has been closed', error('Cannot use a pool after calling end on the pool')],
    ["a mistake in a custom store's code", new TypeError('db.get is not a function')],
    ['a missing driver', new SnowflakeConfigError('This store needs the package pg')],
  ])('does not wait for %s', (_, thrown) => {
    expect(storeAway(thrown)).toBeUndefined();
  });

  it('keeps a verdict, whatever the error says', () => {
    expect(storeAway(withVerdict(error('hidden'), { retryAfterMs: 5 }))).toEqual({
      retryAfterMs: 5,
    });
    expect(storeAway(withVerdict(error('LOADING'), undefined))).toBeUndefined();
  });

  it('never throws, whatever a store has thrown', () => {
    const ownCause = error('again');
    ownCause.cause = ownCause;
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    const hostile = {
      get message() {
        throw new Error('no');
      },
    };
    const odd = [{ message: ['a'] }, { code: 14 }, { errors: 3 }, Object.create(null)];
    for (const thrown of [undefined, null, 1n, Symbol('a'), ownCause, proxy, hostile, ...odd]) {
      expect(storeAway(thrown)).toEqual({});
    }
  });
});

describe("storeAway, with the Kubernetes API's refusals", () => {
  const awayAfter = (status: number, retryAfter?: string, message = 'no') =>
    storeAway(refusalError({ status, message, retryAfter }, 'orders', false));

  it('waits for 429 and 5xx, as long as Retry-After says', () => {
    expect(awayAfter(429, '3')).toEqual({ retryAfterMs: 3000 });
    expect(
      awayAfter(503, new Date(Date.now() + 3_600_000).toUTCString()).retryAfterMs,
    ).toBeGreaterThan(3_000_000);
    for (const retryAfter of [undefined, 'soon', '0'])
      expect(awayAfter(500, retryAfter)).toEqual({});
  });

  it('does not wait for a wrong token or a full quota', () => {
    expect([awayAfter(401), awayAfter(403, undefined, 'exceeded quota')]).toEqual([
      undefined,
      undefined,
    ]);
  });
});
