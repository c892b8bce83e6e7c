// The ORM's commands, as the package `prisma` runs them, without that package's cloud tools.
import { runOrmBin } from '@prisma/orm-toolchain/cli';

await runOrmBin();
