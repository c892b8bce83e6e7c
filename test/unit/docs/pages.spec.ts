import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { root, typeErrors } from '../../support/type-check.js';

const read = (path) => readFileSync(join(root, path), 'utf8');
const manual = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const shipped = ['README.md', 'CHANGELOG.md', 'SECURITY.md', ...manual];
const pages = [...shipped, 'CONTRIBUTING.md', 'sample/README.md'];

// A block is either a whole module, or a quotation from a tested file that a comment names.
const blocks = pages.flatMap((page) =>
  [...read(page).matchAll(/^(?: *<!-- from: (\S+) -->\s+?)? *```(\w*)\n([^]*?)^ *```$/gm)].map(
    ({ 1: from, 2: language, 3: code, index }) => {
      const where = `${page}:${read(page).slice(0, index).split('\n').length}`;
      return { where, from, language, code };
    },
  ),
);

const unindented = (text) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .join('\n')
    .trim();
const anchorsOf = (path) =>
  [...read(path).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe('the docs', () => {
  it('have examples that compile', () => {
    const modules = blocks.filter(
      ({ from, language }) => !from && /^(ts|typescript)$/.test(language),
    );
    expect(modules.length).toBeGreaterThan(10);
    const sources = modules.map(({ where, code }) => [
      `${where.replace(/\W/g, '-')}.ts`,
      `${code}\nexport {};`,
    ]);
    expect(typeErrors(Object.fromEntries(sources))).toEqual([]);
  });

  it('quote tested files word for word', () => {
    const quotations = blocks.filter(({ from }) => from);
    expect(quotations.length).toBeGreaterThan(0);
    const stale = quotations.filter(
      ({ from, code }) => !unindented(read(from)).includes(unindented(code)),
    );
    expect(stale.map(({ where }) => where)).toEqual([]);
  });

  it('link only to pages and headings that exist', () => {
    const broken = pages.flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
        .filter(([, file, anchor]) => {
          const target = file ? join(dirname(page), file) : page;
          return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
        })
        .map(([link]) => `${page}: ${link}`),
    );
    expect(broken).toEqual([]);
  });

  it('that ship link only to files that ship', () => {
    const outside = shipped.flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:|#)([^)#]*)/g)]
        .map(([, file]) => join(dirname(page), file))
        .filter((target) => !/^(docs\/|(README|CHANGELOG|SECURITY)\.md$|LICENSE$)/.test(target))
        .map((target) => `${page}: ${target}`),
    );
    expect(outside).toEqual([]);
  });

  it('are all listed in the README', () => {
    expect(manual.filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
  });
});
