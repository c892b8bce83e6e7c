import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const DECLARATIONS = [
  'CollectionBase',
  'GroupedCollection',
  'RelationMutator',
  'RelationFilterAccessor',
  'UntypedComparisonMethodFns',
];

/** Every call that Prisma's types declare on a model, on a relation and on a field. */
export function declaredNames() {
  const module = fileURLToPath(import.meta.resolve('@prisma/orm-family-sql/orm-client'));
  const text = readFileSync(module.replace(/\.mjs$/, '.d.mts'), 'utf8');
  const { statements } = ts.createSourceFile('orm-client.d.mts', text, ts.ScriptTarget.Latest);
  return DECLARATIONS.flatMap((wanted) => {
    const node = statements.find(({ name }) => name?.text === wanted);
    // The properties of a class are its state. Those of an interface are calls.
    const isCall = (member) => !ts.isPropertyDeclaration(member) && member.name?.text;
    return (node.members ?? node.type.members).filter(isCall).map(({ name }) => name.text);
  });
}
