import { readFileSync } from 'node:fs';
import ts from 'typescript';

const DECLARATIONS =
  /^(PrismaClient|Our\w+(Delegate|Args|Input)|\w*BigInt\w*(Filter|Input)|Our\w+Filter)$/;

/** Every method of the generated client and its models, and every key of their arguments. */
export function declaredNames(provider) {
  const text = readFileSync(`generated/${provider}/index.d.ts`, 'utf8');
  const names = new Set();
  function collect(node) {
    const isMethod = ts.isMethodSignature(node) || ts.isMethodDeclaration(node);
    const isProperty = ts.isPropertySignature(node) || ts.isPropertyDeclaration(node);
    if (ts.isIndexSignatureDeclaration(node)) return;
    if (isMethod || isProperty) names.add(node.name.text);
    else ts.forEachChild(node, collect);
  }
  function search(node) {
    if (DECLARATIONS.test(node.name?.text ?? '')) collect(node);
    else ts.forEachChild(node, search);
  }
  search(ts.createSourceFile('index.d.ts', text, ts.ScriptTarget.Latest));
  return [...names];
}
