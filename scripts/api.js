// Prints the public API from the built declarations: what each entry point exports, and every type
// of ours that those exports lead to. Comments and private members are no part of it.
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { format } from 'prettier';
import ts from 'typescript';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
// The root repeats /core, which repeats /layout. A symbol is spelled out in the first that has it.
const depth = ({ specifier }) => ['core', 'layout'].indexOf(specifier.split('/')[1]);
const entries = Object.entries(manifest.exports)
  .filter(([, target]) => target.import)
  .map(([subpath, target]) => ({
    specifier: manifest.name + subpath.slice(1),
    file: resolve(target.import.replace(/\.js$/, '.d.ts')),
  }))
  .sort((a, b) => depth(b) - depth(a));

const missing = entries.find(({ file }) => !existsSync(file));
if (missing) throw new Error(`${missing.file} does not exist. Run "npm run build" first.`);

const program = ts.createProgram(
  entries.map(({ file }) => file),
  { module: ts.ModuleKind.NodeNext, types: [] },
);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });

const byName = (a, b) => a.name.localeCompare(b.name, 'en');
const original = (symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

/** The top-level statements of ours that declare `symbol`: several if it has overloads. */
function statementsOf(symbol) {
  return (symbol.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter(({ parent }) => parent && ts.isSourceFile(parent))
    .filter(({ parent }) => resolve(parent.fileName).startsWith(resolve('dist')));
}

/** Adds to `found` each symbol of ours that `node` names. */
function collectReferences(node, found) {
  const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
  if (symbol && statementsOf(original(symbol)).length > 0) found.add(original(symbol));
  ts.forEachChild(node, (child) => collectReferences(child, found));
}

function print(symbol) {
  return statementsOf(symbol)
    .map((node) => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()))
    .join('\n')
    .replace(/^export /gm, '')
    .replace(/^ +(#private|private (?!constructor)).*\n/gm, '')
    .replace(/import\(["']\.[^)]*\)\./g, '');
}

const sections = ['// The public API. `npm run api` writes this file, and `npm test` checks it.'];
const printed = new Set();

for (const { specifier, file } of entries) {
  const module = checker.getSymbolAtLocation(program.getSourceFile(file));
  const exported = checker.getExportsOfModule(module).sort(byName);
  const names = exported.map((symbol) => {
    const isValue =
      original(symbol).flags & ts.SymbolFlags.Value &&
      !symbol.declarations.some(ts.isTypeOnlyImportOrExportDeclaration);
    return isValue ? symbol.name : `type ${symbol.name}`;
  });
  sections.push(`// ==== ${specifier} ====`, `export { ${names.join(', ')} };`);

  for (const symbol of exported.map(original)) {
    if (!printed.has(symbol)) sections.push(print(symbol));
    printed.add(symbol);
  }
}

const reachable = new Set(printed);
for (const symbol of reachable) {
  for (const statement of statementsOf(symbol)) collectReferences(statement, reachable);
}
const unexported = [...reachable].filter((symbol) => !printed.has(symbol)).sort(byName);
sections.push('// ==== Not exported, but part of the types above ====', ...unexported.map(print));

const style = { parser: 'typescript', singleQuote: true, printWidth: 100 };
process.stdout.write(await format(sections.join('\n\n'), style));
