// Compiled by types.spec.ts, never run. Each marked line must fail to compile.
import { createBackfill, createGenerator, defineLayout, layouts } from 'nestjs-snowflake-id/core';
import type {
  AnyLayout,
  DecodedSnowflake,
  GeneratorOptions,
  Layout,
  NodeStore,
  SnowflakeGenerator,
} from 'nestjs-snowflake-id/core';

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
