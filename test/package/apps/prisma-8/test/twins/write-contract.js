// Writes a contract that has its models twice: with serial keys, and with ours.
import { mkdirSync, writeFileSync } from 'node:fs';

const models = (twin, type, key) => `
namespace ${twin} {
  model User {
    id      ${type} @id ${key}
    name    String @unique
    score   Int
    blocked ${type}[]
    bossId  ${type}?
    boss    User?  @relation("Boss", fields: [bossId], references: [id], onDelete: SetNull, onUpdate: Cascade)
    staff   User[] @relation("Boss")
    profile Profile?
    posts   Post[] @relation("Author")
    liked   Post[]
  }
  model Profile {
    userId ${type} @id
    name   String @unique
    score  Int
    user   User @relation(fields: [userId], references: [id], onDelete: Cascade, onUpdate: Cascade)
  }
  model Post {
    id       ${type} @id ${key}
    name     String @unique
    score    Int
    authorId ${type}?
    author   User? @relation("Author", fields: [authorId], references: [id], onDelete: SetNull, onUpdate: Cascade)
    likedBy  User[]
  }
  model Like {
    userId ${type}
    postId ${type}
    user   User @relation(fields: [userId], references: [id], onDelete: Cascade, onUpdate: Cascade)
    post   Post @relation(fields: [postId], references: [id], onDelete: Cascade, onUpdate: Cascade)
    @@id([userId, postId])
  }
  model Task {
    id   ${type} @id ${key}
    name String
    kind String
    @@discriminator(kind)
  }
  model Review {
    postId ${type}
    @@base(Task, "review")
    @@map("Review")
  }
}`;

mkdirSync('generated', { recursive: true });
writeFileSync(
  'generated/contract.prisma',
  `// use prisma-8
capabilities {
  +postgres15
  +postgresDriver
}
${models('serial', 'BigInt', '@default(autoincrement())')}
${models('ours', 'snowflake.Id', '@onCreate(snowflake())')}`,
);
writeFileSync(
  'generated/prisma.config.ts',
  `import { definePrismaConfig } from '@prisma/cli-engine';
  import { defineConfig } from '@prisma/orm-postgres/config';
  import { snowflakeControl } from 'nestjs-snowflake-id/prisma-8';
  export default definePrismaConfig({
    orm: defineConfig({ contract: './contract.prisma', extensions: [snowflakeControl] }),
  });`,
);
