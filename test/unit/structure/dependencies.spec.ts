import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import ts from 'typescript';
import { entryPoints, manifest, optionalPeers, requiredPeers } from '../../support/manifest.js';
import { importsOf, sourceFiles, sourceImports, type Import } from './imports.js';

/** The optional peers that each integration may import. */
const OWN_PEERS: Record<string, string[]> = {
  'class-validator': ['class-transformer', 'class-validator'],
  graphql: ['@nestjs/graphql', 'graphql'],
  microservices: ['@nestjs/microservices'],
  mongoose: ['@nestjs/mongoose', 'mongoose'],
  prisma: ['@prisma/client'],
  'prisma-8': ['@prisma/orm-family-sql', '@prisma/orm-framework', '@prisma/orm-target-postgres'],
  terminus: ['@nestjs/terminus'],
  typeorm: ['@nestjs/typeorm', 'typeorm'],
};

/** Optional peers that are loaded for the address of a store, and never imported. */
const DRIVERS = ['ioredis', 'mongodb', 'mongoose', 'mysql2', 'pg', 'redis'];

const ownPeers = (file: string) => OWN_PEERS[/integrations\/([^/]+)/.exec(file)?.[1] ?? ''] ?? [];

const isOutside = (allowed: string[], { to, isLocal }: Import) =>
  !isLocal && !to.startsWith('node:') && !allowed.includes(to);

const importers = (name: string) =>
  sourceImports.filter(({ to }) => to === name).map(({ from }) => from);

function declarationImports(entry: string): Import[] {
  const files = new Set([entry]);
  const all: Import[] = [];
  for (const file of files) {
    for (const found of importsOf(`${file}.d.ts`)) {
      all.push(found);
      if (found.isLocal) files.add(found.to);
    }
  }
  return all;
}

describe('the package', () => {
  it('has three dependencies besides its peers, all for the command line', () => {
    expect(Object.keys(manifest.dependencies)).toEqual([
      '@streamparser/json',
      'csv-parse',
      'dotenv',
    ]);
    expect(manifest.optionalDependencies).toBeUndefined();
  });

  it('reaches csv-parse from no entry point, and only when decode asks for it', () => {
    expect(importers('csv-parse')).toEqual(['lib/cli/input/rows.ts']);
    expect(importers('lib/cli/input/rows')).toEqual(['lib/cli/input/id-list.ts']);
    expect(importers('lib/cli/input/id-list')).toEqual(['lib/cli/commands/decode.ts']);
    expect(readFileSync('lib/cli/commands/decode.ts', 'utf8')).not.toMatch(/from '.*id-list/);
  });

  it('reaches the JSON parser from no entry point, and only when decode asks for it', () => {
    expect(importers('@streamparser/json')).toEqual(['lib/cli/input/json-values.ts']);
    expect(importers('lib/cli/input/json-values')).toEqual(['lib/cli/input/json-list.ts']);
    expect(importers('lib/cli/input/json-list')).toEqual(['lib/cli/commands/decode.ts']);
    expect(readFileSync('lib/cli/commands/decode.ts', 'utf8')).not.toMatch(/from '.*json-list/);
  });

  it('has one parser of .env files', () => {
    expect(importers('dotenv')).toEqual([]);
    expect(importers('lib/options/dotenv.cjs')).toEqual(['lib/options/env-file.ts']);
    expect(sourceFiles.filter((file) => /\bparseEnv\b/.test(readFileSync(file, 'utf8')))).toEqual(
      [],
    );
  });

  it('imports only those and its peers, and an optional one only in its own integration', () => {
    const strays = sourceImports.filter((found) =>
      isOutside(
        [...Object.keys(manifest.dependencies), ...requiredPeers, ...ownPeers(found.from)],
        found,
      ),
    );
    expect(strays).toEqual([]);
  });

  it('lists as optional peers exactly those of the integrations, and the drivers', () => {
    expect(new Set([...Object.values(OWN_PEERS).flat(), ...DRIVERS])).toEqual(
      new Set(optionalPeers),
    );
  });

  it.each(entryPoints)('keeps the peers of others out of the types of $specifier', ({ file }) => {
    const allowed = file.endsWith('/core') ? [] : [...requiredPeers, ...ownPeers(file)];
    expect(declarationImports(file).filter((found) => isOutside(allowed, found))).toEqual([]);
  });
});

describe('the lockfiles', () => {
  it.each(ts.sys.readDirectory('.', ['.json'], [], ['**/package-lock.json']))(
    '%s has no download address, so it installs from any registry',
    (file) => {
      expect(readFileSync(file, 'utf8').match(/"resolved":.*/)?.[0]).toBeUndefined();
    },
  );
});
