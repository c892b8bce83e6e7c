import { PrismaPg } from '@prisma/adapter-pg';
import type { PrismaIdFields } from 'nestjs-snowflake-id/prisma';
import { PrismaClient } from '../generated/extension/client.js';

export const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
export const plain = new PrismaClient({ adapter });

export const fields = {
  user: { id: 'generated', bossId: 'reference', blocked: 'reference' },
  profile: { userId: 'reference' },
  blogPost: { id: 'generated', authorId: 'reference' },
  like: { userId: 'reference', postId: 'reference' },
} satisfies PrismaIdFields<PrismaClient>;
