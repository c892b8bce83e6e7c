import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

/** Far enough for an option of an option of a method's argument. */
const MAX_DEPTH = 4;

/** The ESM file of each entry point of the package in `folder`, by subpath. */
export function entryPointsOf(folder: string): Map<string, string> {
  const { exports } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return new Map(
    Object.entries<{ import?: string }>(exports)
      .filter(([, target]) => target.import)
      .map(([subpath, target]) => [subpath, join(folder, target.import)]),
  );
}

/**
 * All that a program can reach in the declarations of the package in `folder`, as paths such as
 * `./core value createGenerator(0).lease.range`. They do not depend on how a type is put together.
 */
export function surfaceOf(folder: string): Set<string> {
  const entries = [...entryPointsOf(folder)].map(([subpath, file]) => ({
    subpath,
    file: file.replace(/\.js$/, '.d.ts'),
  }));
  const options = { module: ts.ModuleKind.NodeNext, strict: true, types: [] };
  const program = ts.createProgram(
    entries.map(({ file }) => file),
    options,
  );
  const checker = program.getTypeChecker();
  const paths = new Set<string>();

  const isOurs = (node?: ts.Declaration) =>
    node?.getSourceFile().fileName.startsWith(join(folder, 'dist'));
  const isPublic = (node: ts.Declaration) =>
    !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier);
  const isUsable = (node?: ts.Declaration) => isOurs(node) && isPublic(node);

  function walk(path: string, type: ts.Type, depth = 0): void {
    paths.add(path);
    if (type.isUnion()) return type.types.forEach((member) => walk(path, member, depth));
    if (type.isStringLiteral()) return void paths.add(`${path} = "${type.value}"`);
    if (depth === MAX_DEPTH) return;
    for (const member of type.getProperties()) {
      if (member.name.startsWith('#')) continue;
      if (!isUsable(member.declarations?.[0])) continue;
      walk(`${path}.${member.name}`, checker.getTypeOfSymbol(member), depth + 1);
    }
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      if (!isUsable(signature.declaration)) continue;
      for (const [i, parameter] of signature.parameters.entries()) {
        walk(`${path}(${i})`, checker.getTypeOfSymbol(parameter), depth + 1);
      }
      walk(`${path}()`, checker.getAwaitedType(signature.getReturnType()), depth + 1);
    }
  }

  for (const { subpath, file } of entries) {
    const module = checker.getSymbolAtLocation(program.getSourceFile(file));
    // The module's own type has its values, and none that is exported as a type only.
    for (const value of checker.getTypeOfSymbol(module).getProperties()) {
      walk(`${subpath} value ${value.name}`, checker.getTypeOfSymbol(value));
    }
    for (const exported of checker.getExportsOfModule(module)) {
      const isAlias = exported.flags & ts.SymbolFlags.Alias;
      const symbol = isAlias ? checker.getAliasedSymbol(exported) : exported;
      if (!(symbol.flags & ts.SymbolFlags.Type)) continue;
      walk(`${subpath} type ${exported.name}`, checker.getDeclaredTypeOfSymbol(symbol));
    }
  }
  return paths;
}
