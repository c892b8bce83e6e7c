// Builds lib/ twice. Nest 11's default Jest set-up loads only CommonJS, and Nest 12's only ESM;
// Node itself always takes the ESM copy, through the "module-sync" export condition. That copy is
// bundled, since Node spends longer finding and linking small files than running them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, join, posix, resolve } from 'node:path';
import { rollup } from 'rollup';

const ESM = 'dist/esm';
const AS_COMMONJS = ['--noCheck', '--module', 'commonjs', '--moduleResolution', 'bundler'];

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const { bin, exports } = JSON.parse(readFileSync('package.json', 'utf8'));

async function compile(...flags) {
  const args = [tsc, '-p', 'tsconfig.build.json', ...flags];
  const [status] = await once(spawn(process.execPath, args, { stdio: 'inherit' }), 'exit');
  if (status !== 0) process.exit(status ?? 1);
}

/** Each takes what its files import, less what is in those before it. */
const CHUNKS = {
  layout: [exports['./layout'].import],
  core: [exports['./core'].import],
  nest: [exports['.'].import],
};

function chunkOf(id, { getModuleInfo }) {
  return Object.keys(CHUNKS).find((name) => {
    const reached = new Set(CHUNKS[name].map((file) => resolve(file)));
    for (const file of reached) getModuleInfo(file).importedIds.forEach((to) => reached.add(to));
    return reached.has(id);
  });
}

/**
 * Replaces the JavaScript that tsc wrote with the entry points and the chunks that they share, so
 * each class exists once. Rollup leaves class names, decorator metadata and comments as they are.
 */
async function bundle() {
  const entries = [...Object.values(exports).map((target) => target.import), ...Object.values(bin)];
  const build = await rollup({
    input: Object.fromEntries(
      entries.filter(Boolean).map((file) => [posix.relative(ESM, file), file]),
    ),
    external: (id) => id.endsWith('.cjs') || (!id.startsWith('.') && !isAbsolute(id)),
    treeshake: false,
    // tsc's decorator helpers look for a top-level `this`, and do without.
    context: '(void 0)',
  });
  const { output } = await build.write({
    dir: ESM,
    entryFileNames: '[name]',
    chunkFileNames: 'chunks/[name].js',
    manualChunks: chunkOf,
    minifyInternalExports: false,
    hoistTransitiveImports: false,
  });
  const written = output.map(({ fileName }) => join(fileName));
  for (const file of readdirSync(ESM, { recursive: true })) {
    if (file.endsWith('.js') && !written.includes(file)) rmSync(join(ESM, file));
  }
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([compile().then(bundle), compile(...AS_COMMONJS, '--outDir', 'dist/cjs')]);
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
for (const file of Object.values(bin)) chmodSync(file, 0o755);
