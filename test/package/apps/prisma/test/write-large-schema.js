// Writes a ring of models, and code that uses it, for the build to compile. Types that are fine on
// five models can overflow the compiler's stack on sixty, or be too long for a declaration file.
import { mkdirSync, writeFileSync } from 'node:fs';

const SIZE = 60;
const each = (write) => Array.from({ length: SIZE }, (_, i) => write(i)).join('\n');

const schema = `
generator client {
  provider = "prisma-client"
  output   = "large"
}
datasource db {
  provider = "postgresql"
}
${each(
  (i) => `model M${i} {
    id       BigInt @id @default(dbgenerated())
    nextId   BigInt?
    next     M${(i + 1) % SIZE}? @relation(fields: [nextId], references: [id])
    previous M${(i + SIZE - 1) % SIZE}[]
  }`,
)}`;

const code = `
import type { SnowflakeService } from 'nestjs-snowflake-id';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import type { Prisma, PrismaClient } from './large/client.js';

export const extend = (client: PrismaClient, snowflake: SnowflakeService) =>
  withSnowflakeIds(client, snowflake, {
    ${each((i) => `m${i}: { id: 'generated', nextId: 'reference' },`)}
  });

export const update = (
  db: ReturnType<typeof extend>,
  where: Prisma.M0WhereInput,
  data: Prisma.M0UpdateInput,
) => db.m0.update({ where: { id: '1', AND: where }, data, include: { next: { include: { next: true } } } });
`;

mkdirSync('generated', { recursive: true });
writeFileSync('generated/large.prisma', schema);
writeFileSync('generated/large.ts', code);
