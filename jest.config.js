const common = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.c?ts$': '<rootDir>/test/support/transform.js' },
  // Applications with a package.json of their own run their own tests.
  modulePathIgnorePatterns: ['<rootDir>/dist', '<rootDir>/recipes', '<rootDir>/test/package/apps'],
  moduleNameMapper: {
    '^nestjs-snowflake-id$': '<rootDir>/lib/index.ts',
    '^nestjs-snowflake-id/core$': '<rootDir>/lib/core.ts',
    '^nestjs-snowflake-id/layout$': '<rootDir>/lib/layout/index.ts',
    '^nestjs-snowflake-id/testing$': '<rootDir>/lib/testing/index.ts',
    '^nestjs-snowflake-id/([a-z-]+)$': '<rootDir>/lib/integrations/$1/index.ts',
    '^\\./(named-drivers|dotenv)\\.cjs$': './$1.cts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
};

// Each suite has a folder under test/, and a command of its own.
const suites = ['unit', 'slow', 'servers', 'package', 'recipes', 'versions'];
const installsThePackage = ['package', 'recipes', 'versions'];

export default {
  testTimeout: 120_000,
  // Jest would leave a core idle, which is half of a small machine.
  maxWorkers: '100%',
  // A worker keeps the modules of each spec that it has run, and slows down as they pile up.
  workerIdleMemoryLimit: '1GB',
  projects: suites.map((name) => ({
    ...common,
    displayName: name,
    testMatch: [`<rootDir>/test/${name}/**/*.spec.ts`],
    globalSetup: installsThePackage.includes(name) ? '<rootDir>/test/support/pack.js' : undefined,
  })),
};
