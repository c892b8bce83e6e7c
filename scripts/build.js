// Builds lib/ twice. Nest 11's default Jest set-up loads only CommonJS, and Nest 12's only ESM;
// Node itself always takes the ESM copy, through the "module-sync" export condition.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');

function compile(...flags) {
  const args = [tsc, '-p', 'tsconfig.build.json', ...flags];
  const { status } = spawnSync(process.execPath, args, { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

rmSync('dist', { recursive: true, force: true });
compile();
compile(
  '--noCheck',
  '--module',
  'commonjs',
  '--moduleResolution',
  'bundler',
  '--outDir',
  'dist/cjs',
);
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));
for (const file of Object.values(bin).filter(existsSync)) chmodSync(file, 0o755);
