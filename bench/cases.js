// What is measured. Each case's `make` runs in a process of its own and returns the call to time.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createGenerator, fileStore, layouts } from 'nestjs-snowflake-id/core';
import { publicIds } from './public-ids.js';

const { epoch } = layouts.twitter;

/** A leased generator that may borrow far enough ahead never to wait for the next tick. */
export async function borrowingGenerator() {
  const directory = mkdtempSync(join(tmpdir(), 'snowflake-bench-'));
  process.on('exit', () => rmSync(directory, { recursive: true }));
  const lease = { durationMs: 600_000 };
  return createGenerator({ store: fileStore(directory), lease, borrowMs: 290_000 });
}

const bigIntPeers = {
  async '@sapphire/snowflake'() {
    const ids = new (await import('@sapphire/snowflake')).Snowflake(epoch);
    return () => ids.generate();
  },
  async snowyflake() {
    const ids = new (await import('snowyflake')).Snowyflake({ epoch: BigInt(epoch) });
    return () => ids.nextId();
  },
  async 'nodejs-snowflake'() {
    const ids = new (await import('nodejs-snowflake')).Snowflake({ custom_epoch: epoch });
    return () => ids.getUniqueID();
  },
  async 'flake-idgen'() {
    const ids = new (await import('flake-idgen')).default({ id: 1, epoch });
    return () => {
      // It throws while a millisecond is used up, and leaves the waiting to its caller.
      for (;;) {
        try {
          return ids.next().readBigUInt64BE();
        } catch {}
      }
    };
  },
};

const stringPeers = {
  ...Object.fromEntries(
    Object.entries(bigIntPeers).map(([name, make]) => [
      name,
      async () => {
        const next = await make();
        return () => next().toString();
      },
    ]),
  ),
  async '@akashrajpurohit/snowflake-id'() {
    return (await import('@akashrajpurohit/snowflake-id')).SnowflakeId({ epoch }).generate;
  },
};

/** Makes every reading of the clock a new millisecond, at the cost of a real reading. */
function withRacingClock(make) {
  return () => {
    const read = Date.now;
    let now = read();
    Date.now = () => (read(), ++now);
    return make();
  };
}

function decoding(load) {
  return async () => {
    const decode = await load();
    const ids = Array.from({ length: 1024 }, (_, i) =>
      layouts.twitter.compose({ timestamp: Date.now() - i * 7919, node: i, sequence: i * 3 }),
    );
    let i = 0;
    return () => decode(ids[i++ & 1023]);
  };
}

/** `peers` are the Snowflake libraries that `ours` is held against; `others` are for scale. */
export const groups = {
  'An ID as a string': {
    ours: {
      'nextId()': async () => (await borrowingGenerator()).nextId,
      async 'nextIds(1000)'() {
        const ids = await borrowingGenerator();
        return () => ids.nextIds(1000);
      },
    },
    peers: stringPeers,
    others: {
      'uuid v7': async () => (await import('uuid')).v7,
      'crypto.randomUUID': () => randomUUID,
      'Date.now() alone': () => () => Date.now(),
    },
  },
  'An ID as a bigint': {
    ours: { 'nextBigInt()': async () => (await borrowingGenerator()).nextBigInt },
    peers: bigIntPeers,
  },
  'One ID per tick, as a string': {
    ours: { 'nextId()': withRacingClock(async () => (await createGenerator({ node: 1 })).nextId) },
    peers: Object.fromEntries(
      Object.entries(stringPeers).map(([name, make]) => [name, withRacingClock(make)]),
    ),
  },
  'Decoding a string': {
    ours: { 'decode()': decoding(() => layouts.twitter.decode) },
    peers: {
      '@sapphire/snowflake': decoding(async () => {
        const { TwitterSnowflake } = await import('@sapphire/snowflake');
        return (id) => TwitterSnowflake.deconstruct(id);
      }),
    },
    others: {
      'new Date() alone': () => {
        let ms = Date.now();
        return () => new Date(ms++);
      },
    },
  },
  'The timestamp of a string': {
    ours: {
      'timestampOf()': decoding(() => layouts.twitter.timestampOf),
    },
    peers: {
      '@sapphire/snowflake': decoding(async () => {
        const { TwitterSnowflake } = await import('@sapphire/snowflake');
        return (id) => TwitterSnowflake.timestampFrom(id);
      }),
    },
  },
  'A public ID, encoded and decoded': publicIds,
};
