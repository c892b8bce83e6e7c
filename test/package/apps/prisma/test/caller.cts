// Prisma can show a caller's line only if the caller is CommonJS.
export async function createAda(db: { user: { create(args: never): unknown } }) {
  await db.user.create({ data: { name: 'Ada' } } as never);
}
