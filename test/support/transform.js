// esbuild strips types many times faster than tsc, but writes no decorator metadata.
import { transformSync } from 'esbuild';
import { TsJestTransformer } from 'ts-jest';

const HAS_DECORATOR = /^(?! *\/?\*).*(?<![\w'])@\w+[(.\s]/m;
const tsc = new TsJestTransformer({ useESM: true });

function strip(source, sourcefile) {
  const { code, map } = transformSync(source, {
    loader: 'ts',
    sourcemap: true,
    sourcefile,
    target: 'es2022',
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } }, // As in the build.
  });
  return { code, map };
}

export default {
  process: (source, path, options) =>
    HAS_DECORATOR.test(source) ? tsc.process(source, path, options) : strip(source, path),
};
