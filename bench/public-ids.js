// A decimal ID is encoded, and decoded back to decimal.
import { definePublicId, layouts } from 'nestjs-snowflake-id/core';

const SECRET = '0123456789abcdef0123456789abcdef';

function roundTrip(load) {
  return async () => {
    const { encode, decode } = await load();
    const ids = Array.from({ length: 1024 }, (_, i) =>
      layouts.twitter.compose({ timestamp: Date.now() - i * 7919, node: i, sequence: i * 3 }),
    );
    let i = 0;
    return () => {
      const id = ids[i++ & 1023];
      if (decode(encode(id)) !== id) throw new Error(`${id} did not come back.`);
    };
  };
}

export const publicIds = {
  ours: { 'definePublicId()': roundTrip(() => definePublicId({ prefix: 'ord', keys: SECRET })) },
  peers: {
    hashids: roundTrip(async () => {
      const hashids = new (await import('hashids')).default(SECRET);
      return {
        encode: (id) => hashids.encode(BigInt(id)),
        decode: (text) => String(hashids.decode(text)[0]),
      };
    }),
    // It takes only safe integers, so an ID goes in as two halves.
    sqids: roundTrip(async () => {
      const sqids = new (await import('sqids')).default();
      return {
        encode: (id) => sqids.encode([Number(BigInt(id) >> 32n), Number(BigInt(id) & 0xffffffffn)]),
        decode(text) {
          const [high, low] = sqids.decode(text);
          return String((BigInt(high) << 32n) | BigInt(low));
        },
      };
    }),
  },
};
