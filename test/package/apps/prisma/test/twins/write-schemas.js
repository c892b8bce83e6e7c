// Writes one schema for each database. Each has its models twice: with serial keys, and with ours.
import { mkdirSync, writeFileSync } from 'node:fs';

const models = (twin, key, provider) => `
model ${twin}User {
  id      BigInt @id @default(${key})
  name    String @unique
  score   Int
  data    Json?
  ${provider === 'postgresql' ? 'blocked BigInt[]' : ''}
  bossId  BigInt?
  boss    ${twin}User?    @relation("${twin}Boss", fields: [bossId], references: [id])
  staff   ${twin}User[]   @relation("${twin}Boss")
  profile ${twin}Profile?
  posts   ${twin}Post[]
  saved   ${twin}Post[]   @relation("${twin}Saved")
  likes   ${twin}Like[]
}
model ${twin}Profile {
  userId BigInt @id
  name   String @unique
  score  Int
  user   ${twin}User @relation(fields: [userId], references: [id], onDelete: Cascade)
}
model ${twin}Post {
  id       BigInt @id @default(${key})
  name     String @unique
  score    Int
  authorId BigInt?
  author   ${twin}User?  @relation(fields: [authorId], references: [id])
  savedBy  ${twin}User[] @relation("${twin}Saved")
  likes    ${twin}Like[]
}
model ${twin}Like {
  userId BigInt
  postId BigInt
  name   String @unique
  score  Int
  user   ${twin}User @relation(fields: [userId], references: [id], onDelete: Cascade)
  post   ${twin}Post @relation(fields: [postId], references: [id], onDelete: Cascade)
  @@id([userId, postId])
}`;

mkdirSync('generated', { recursive: true });
for (const provider of ['postgresql', 'mysql', 'sqlite']) {
  const schema = `
generator client {
  provider        = "prisma-client-js"
  output          = "${provider}"
  previewFeatures = [${provider === 'postgresql' ? '"relationJoins"' : ''}]
}
datasource db {
  provider = "${provider}"
}
${models('Serial', 'autoincrement()', provider)}
${models('Our', 'dbgenerated()', provider)}`;
  writeFileSync(`generated/${provider}.prisma`, schema);
}
