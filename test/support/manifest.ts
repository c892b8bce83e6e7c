import { readFileSync } from 'node:fs';

interface Manifest {
  name: string;
  version: string;
  dependencies: Record<string, string>;
  optionalDependencies?: unknown;
  peerDependencies: Record<string, string>;
  peerDependenciesMeta: Record<string, { optional: boolean }>;
  exports: Record<string, { import: string; require: string }>;
}

export const manifest: Manifest = JSON.parse(readFileSync('package.json', 'utf8'));

export const optionalPeers = Object.keys(manifest.peerDependenciesMeta);
export const requiredPeers = Object.keys(manifest.peerDependencies).filter(
  (peer) => !optionalPeers.includes(peer),
);

/** Each entry point: what a user imports, and its ESM build without the extension. */
export const entryPoints = Object.entries(manifest.exports)
  .filter(([subpath]) => subpath !== './package.json')
  .map(([subpath, target]) => ({
    specifier: manifest.name + subpath.slice(1),
    file: target.import.slice('./'.length, -'.js'.length),
  }));

/** Prisma 8 needs a newer Node than the Nest applications do, so it has an application of its own. */
export const nestAppSpecifiers = entryPoints
  .map(({ specifier }) => specifier)
  .filter((specifier) => !specifier.endsWith('/prisma-8'));
