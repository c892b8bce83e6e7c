// Compiled by types.spec.ts, never run. Each marked line must fail to compile.
import { createBackfill, createGenerator, defineLayout, layouts } from 'nestjs-snowflake-id/core';
import type {
  AnyLayout,
  Backfill,
  DecodedSnowflake,
  GeneratorOptions,
  IdCalls,
  Layout,
  NodeStore,
  SnowflakeGenerator,
} from 'nestjs-snowflake-id/core';
import type { SnowflakeService } from 'nestjs-snowflake-id';
import { createTestSnowflakeService } from 'nestjs-snowflake-id/testing';

declare const store: NodeStore;
declare function is<T>(value: T): void;

const timestamp = { name: 'timestamp', bits: 41 } as const;
const v0 = defineLayout({
  epoch: '2026-01-01',
  fields: [
    timestamp,
    { name: 'machine', bits: 8 },
    { name: 'sequence', bits: 12 },
    { name: 'version', bits: 2, value: 0 },
  ],
});
const v1 = defineLayout({
  epoch: '2026-01-01',
  fields: [
    timestamp,
    { name: 'service', bits: 2 },
    { name: 'machine', bits: 8 },
    { name: 'sequence', bits: 10 },
    { name: 'version', bits: 2, value: 1 },
  ],
  previous: [v0],
});
const counter = defineLayout({
  fields: [
    { name: 'sequence', bits: 52 },
    { name: 'server', bits: 1 },
  ],
});

is<number>(
  v0.decode('1').fields.machine + v0.decode('1').fields.version + v1.decode('1').fields.machine,
);
is<number | undefined>(v1.decode('1').fields.service);
is<Date>(v1.withEpoch(0).decode('1').date);
is<Layout[]>([v0, v1, layouts.twitter, layouts.safe53]);
is<AnyLayout[]>([v0, v1, counter]);
is<DecodedSnowflake[]>([v0.decode('1'), v1.decode('1')]);
is<GeneratorOptions[]>([
  { layout: v1, node: { service: 1 } },
  { layout: 'discord', node: '1' },
  { layout: counter },
]);
is<SnowflakeGenerator>(await createGenerator({ layout: v1, node: { service: 1 }, store }));
is<number>(
  (await createGenerator({ node: { datacenter: 1 }, store })).layout.decode('1').fields.worker,
);
is<number>((await createGenerator({ layout: 'instagram', store })).layout.decode('1').fields.shard);
is<number>(
  (await createGenerator({ layout: counter, node: { server: 1 }, store })).layout.maxNodes,
);
is<Date>(defineLayout({ epoch: 0, fields: layouts.twitter.fields }).decode('1').date);

// @ts-expect-error misspelt
is(v0.decode('1').fields.machin);
// @ts-expect-error an ID of the previous version has no service
is<number>(v1.decode('1').fields.service);
// @ts-expect-error misspelt
v0.compose({ timestamp: 0, node: { machin: 1 } });
// @ts-expect-error misspelt
await createGenerator({ layout: v1, node: { servise: 1 }, store });
// @ts-expect-error a constant is no node field
await createGenerator({ layout: v1, node: { version: 1 }, store });
// @ts-expect-error the default layout has no shard
await createGenerator({ node: { shard: 1 }, store });
// @ts-expect-error no such preset
await createGenerator({ layout: 'twiter', store });
// @ts-expect-error misspelt
createBackfill({ layout: 'sonyflake', node: { machin: 1 } });
// @ts-expect-error no timestamp
is(counter.decode('1').date);
// @ts-expect-error no timestamp
counter.range(0, 1);
// @ts-expect-error no timestamp
counter.timestampOf('1');

const shard = { name: 'shard', bits: 8, perId: true } as const;
const sharded = defineLayout({
  epoch: '2026-01-01',
  fields: [timestamp, { name: 'worker', bits: 6 }, { name: 'sequence', bits: 8 }, shard],
});
const shardedV1 = defineLayout({
  epoch: '2026-01-01',
  fields: [
    timestamp,
    { name: 'sequence', bits: 12 },
    shard,
    { name: 'version', bits: 2, value: 1 },
  ],
  previous: [v0],
});
const shardedCounter = defineLayout({
  fields: [{ name: 'sequence', bits: 40 }, shard, { name: 'kind', bits: 2, perId: true }],
});
const ids = await createGenerator({ layout: sharded.withEpoch(0), node: { worker: 1 } });
const counting = await createGenerator({ layout: shardedCounter, store });
const backfill = createBackfill({ layout: sharded, node: 1 });
const service = createTestSnowflakeService({ layout: sharded });
declare const fromSettings: SnowflakeService;

is<IdCalls>(ids.with({ shard: sharded.decode('1').fields.shard }));
is<bigint>(counting.with({ shard: 1, kind: 2 }).nextBigInt());
is<string>(backfill.with({ shard: 1 }).idAt(0));
is<string>(service.with({ shard: 1 }).nextId());
is<string>(fromSettings.with({ shard: 1 }).nextId());
is<string>(fromSettings.layout.compose({ timestamp: 0, fields: { shard: 1 } }));
is<string>(sharded.compose({ timestamp: 0, node: { worker: 1 }, fields: { shard: 1 } }));
is<string>(sharded.compose(sharded.decode('1')) + shardedV1.compose(shardedV1.decode('1')));
is<string>(shardedCounter.compose(shardedCounter.decode('1')) + v1.compose(v1.decode('1')));
is<Layout[]>([sharded, shardedV1]);
is<Layout<'worker', Record<'worker' | 'shard', number>>>(sharded);
is<AnyLayout[]>([sharded, shardedV1, shardedCounter]);
is<SnowflakeGenerator>(ids);
is<SnowflakeGenerator<typeof sharded>>(ids);
is<SnowflakeGenerator<AnyLayout>[]>([ids, counting]);
is<Backfill[]>([backfill, createBackfill({ node: 1 })]);
is<SnowflakeService<typeof sharded>>(service);
is<SnowflakeService[]>([service, createTestSnowflakeService({ layout: v0 })]);

// @ts-expect-error misspelt
ids.with({ shrad: 1 });
// @ts-expect-error misspelt
service.with({ shrad: 1 });
// @ts-expect-error misspelt
backfill.with({ shrad: 1 });
// @ts-expect-error misspelt
sharded.compose({ timestamp: 0, fields: { shrad: 1 } });
// @ts-expect-error no shard
sharded.compose({ timestamp: 0 });
// @ts-expect-error no kind
counting.with({ shard: 1 });
// @ts-expect-error a node field is not per ID
ids.with({ shard: 1, worker: 1 });
// @ts-expect-error a per-ID field is no node field
await createGenerator({ layout: sharded, node: { shard: 1 } });
// @ts-expect-error the shard of this preset is its node
(await createGenerator({ layout: 'instagram', store })).with({ shard: 1 });
// @ts-expect-error an ID of the previous version has no shard
is<number>(shardedV1.decode('1').fields.shard);
// @ts-expect-error the shard of this preset is its node
layouts.instagram.compose({ timestamp: 0, fields: { shard: 1 } });
