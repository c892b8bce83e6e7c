import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { buildSync } from 'esbuild';
import { chromium } from 'playwright-core';
import { useCleanup } from '../support/cleanup.js';

const later = useCleanup();

// With no tsconfig, the name leads through package.json to the build. A Node import is an error.
const [bundle] = buildSync({
  stdin: { contents: "export * from 'nestjs-snowflake-id/layout';", resolveDir: '.' },
  tsconfigRaw: {},
  platform: 'browser',
  globalName: 'snowflake',
  bundle: true,
  minify: true,
  write: false,
}).outputFiles;

declare const snowflake: typeof import('nestjs-snowflake-id/layout');

describe('all of /layout, bundled for a browser', () => {
  it('is under 10 kB gzipped', () => {
    expect(gzipSync(bundle.contents).length).toBeLessThan(10_000);
  });

  it('names no global of Node', () => {
    expect(bundle.text.match(/\b(?:process|Buffer|global|require|setImmediate)[.(]/)).toBeNull();
  });

  it('works in Chromium', async () => {
    const browser = await chromium.launch({
      executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--no-first-run',
        '--disable-background-networking',
        '--disable-component-update',
        '--disable-sync',
        '--host-resolver-rules=MAP * ~NOTFOUND',
      ],
    });
    const page = await later(browser, () => browser.close()).newPage();
    await page.addScriptTag({ content: bundle.text });

    const seen = await page.evaluate(() => {
      const { compareIds, defineLayout, InvalidSnowflakeError, layouts, snowflakeSchema } =
        snowflake;
      const { discord } = layouts;
      const id = '175928847299117063';
      const own = defineLayout({ epoch: new Date('2015-01-01'), fields: discord.fields });
      let refusal: unknown;
      try {
        discord.timestampOf(Number(id));
      } catch (error) {
        refusal = error instanceof InvalidSnowflakeError && error.code;
      }
      return {
        timestamp: discord.timestampOf(id),
        fields: discord.decode(id).fields,
        composed: own.compose(discord.decode(BigInt(id))),
        hex: discord.format(id, 'hex'),
        from: discord.range('2015-01-01T00:00:00.001Z').gte,
        sorted: ['10', '9'].sort(compareIds),
        validated: snowflakeSchema('discord')['~standard'].validate(7n),
        refusal,
      };
    });

    expect(seen).toEqual({
      timestamp: 1462015105796,
      fields: { worker: 1, process: 0 },
      composed: '175928847299117063',
      hex: 175928847299117063n.toString(16).padStart(16, '0'),
      from: String(2 ** 22),
      sorted: ['9', '10'],
      validated: { value: '7' },
      refusal: 'SNOWFLAKE_INVALID',
    });
  });
});
