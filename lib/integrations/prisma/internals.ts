// Prisma has no public way to read a schema at run time. Every use of a private part of its client
// is in this file, and each part is checked before it is trusted.
import { SnowflakeConfigError } from '../../errors.js';

export interface SchemaField {
  readonly name: string;
  /** The column's name, if `@map` gives it another. */
  readonly dbName?: string;
  readonly kind: string;
  /** A scalar type such as `BigInt` or, if `kind` is `object`, the related model. */
  readonly type: string;
}

export interface SchemaModel {
  readonly name: string;
  /** The table's name, if `@@map` gives it another. */
  readonly dbName?: string;
  readonly fields: readonly SchemaField[];
  /** The field that has `@id`. */
  readonly key?: string;
  readonly foreignKeys: readonly ForeignKey[];
  /** Its fields that are lists. `relation` is the name that `@relation` gives. */
  readonly lists: readonly { name: string; type: string; relation?: string }[];
}

export interface ForeignKey {
  readonly field: string;
  readonly toModel: string;
  readonly toField: string;
}

export interface ClientFacts {
  readonly schema: SchemaModel[];
  /** The kind of database, such as `postgresql`. */
  readonly provider: string;
  /** Whether the preview feature `relationJoins` is on. */
  readonly hasJoins: boolean;
  /** Empty if the client does not say. */
  readonly version: string;
}

interface PrivateClient {
  _runtimeDataModel?: { models?: Record<string, { fields?: SchemaField[]; dbName?: string }> };
  _engineConfig?: { inlineSchema?: string };
  _previewFeatures?: string[];
  _activeProvider?: string;
  _clientVersion?: string;
}

interface PrivateCall {
  __internalParams?: { dataPath?: string[]; transaction?: { kind: string } };
}

const STRINGS_AND_COMMENTS = /"(?:\\.|[^"\\\n])*"|\/\/.*|\/\*[^]*?\*\//g;
const MODEL = /^\s*(?:model|view)\s+(\S+?)\s*\{([^}]*)\}/gm;
const RELATION = /^\s*\S+\s+([^\s?]+).*@relation\s*\(([^)]*)\)/gm;
const KEY = /^\s*(\w\S*)[ \t].*(?<!@)@id\b/m;
const LIST = /^\s*(\S+)[ \t]+([^\s[]+)[ \t]*\[(?:.*@relation\s*\((?:[^)]*\bname\s*:)?\s*"(\d+))?/gm;

/** @throws SnowflakeConfigError that names the part that this version of Prisma lacks. */
export function readClient(client: object): ClientFacts {
  const { _previewFeatures, _activeProvider, _clientVersion } = client as PrivateClient;
  const schema = readSchema(client);
  if (!Array.isArray(_previewFeatures)) throw unsupported('_previewFeatures');
  if (typeof _activeProvider !== 'string') throw unsupported('_activeProvider');
  return {
    schema,
    provider: _activeProvider,
    hasJoins: _previewFeatures.includes('relationJoins'),
    version: _clientVersion ?? '',
  };
}

function readSchema({ _runtimeDataModel, _engineConfig }: PrivateClient): SchemaModel[] {
  if (!_runtimeDataModel?.models) throw unsupported('_runtimeDataModel');
  // The data model does not say which fields are foreign keys or lists. Only the schema's text does.
  const text = _engineConfig?.inlineSchema;
  if (typeof text !== 'string') throw unsupported('_engineConfig.inlineSchema');
  // A string may hold any text, so its number stands in for it.
  const strings: string[] = [];
  const numbered = (token: string): string =>
    token[0] === '"' ? `"${strings.push(token.slice(1, -1)) - 1}"` : '';
  const blocks = text.replace(STRINGS_AND_COMMENTS, numbered).matchAll(MODEL);
  const bodies = new Map([...blocks].map(([, name, body]) => [name, body]));

  return Object.entries(_runtimeDataModel.models).map(([name, { fields, dbName }]) => {
    const body = bodies.get(name);
    if (!Array.isArray(fields) || body === undefined) throw unsupported(`the model ${name}`);
    if (!fields.every((field) => field.name && field.kind && field.type)) {
      throw unsupported(`the fields of the model ${name}`);
    }
    const lists = [...body.matchAll(LIST)].map(([, field, type, index]) => ({
      name: field,
      type,
      relation: strings[Number(index)],
    }));
    const key = KEY.exec(body)?.[1];
    return { name, dbName, fields, key, foreignKeys: foreignKeysIn(body), lists };
  });
}

function foreignKeysIn(body: string): ForeignKey[] {
  return [...body.matchAll(RELATION)].flatMap(([, toModel, args]) => {
    const list = (name: string): string[] =>
      new RegExp(`\\b${name}\\s*:\\s*(\\[[^\\]]*|[^,]*)`).exec(args)?.[1].match(/[^\s,[]+/g) ?? [];
    const references = list('references');
    return list('fields').map((field, i) => ({ field, toModel, toField: references[i] }));
  });
}

/**
 * The relations that a fluent call follows: `['lines']` for `order.findUnique().lines()`. Only a call
 * has this part, so it is checked for each call, before the query runs.
 */
export function fluentPath(call: object): string[] {
  const path = (call as PrivateCall).__internalParams?.dataPath;
  if (!Array.isArray(path)) throw unsupported('__internalParams.dataPath');
  // Prisma's path alternates, as in ['select', 'lines', 'select', 'product'].
  return path.filter((_, i) => i % 2 === 1);
}

export function isInInteractiveTransaction(call: object): boolean {
  return (call as PrivateCall).__internalParams?.transaction?.kind === 'itx';
}

/**
 * Runs a query of our own in the interactive transaction of `call`, if it has one. Outside it, the
 * query could wait for the very connection that the transaction holds.
 */
export function runBeside<T>(call: object, query: PromiseLike<T>): PromiseLike<T> {
  if (!isInInteractiveTransaction(call)) return query;
  const transaction = (call as PrivateCall).__internalParams!.transaction!;
  const lazy = query as Partial<LazyCall>;
  if (!lazy.requestTransaction) throw unsupported('requestTransaction()');
  return lazy.requestTransaction(transaction) as PromiseLike<T>;
}

interface RawClient<Row> {
  $queryRawUnsafe(sql: string, ...values: string[]): PromiseLike<Row[]>;
}

/** `runBeside` for raw SQL. */
export function queryBeside<Row>(
  call: object,
  client: object,
  sql: string,
  ...values: string[]
): PromiseLike<Row[]> {
  return runBeside(call, (client as RawClient<Row>).$queryRawUnsafe(sql, ...values));
}

/** A call that Prisma has not started yet, which `$transaction([...])` can still take. */
export interface LazyCall extends Promise<unknown> {
  requestTransaction(transaction: object): PromiseLike<unknown>;
}

/** Runs `before` ahead of `call`, and `change` on its result. Like `call`, it does nothing until it is used. */
export function wrapCall(
  call: LazyCall,
  before: () => Promise<void> | undefined,
  change: (result: unknown) => unknown,
): LazyCall {
  const run = (send: () => PromiseLike<unknown>): Promise<unknown> =>
    (before()?.then(send) ?? send()).then(change) as Promise<unknown>;
  let result: Promise<unknown> | undefined;
  const start = (): Promise<unknown> => (result ??= run(() => call));
  return {
    // oxlint-disable-next-line unicorn/no-thenable
    then: (onResult, onError) => start().then(onResult, onError),
    catch: (onError) => start().catch(onError),
    finally: (onEnd) => start().finally(onEnd),
    requestTransaction: (transaction) => run(() => call.requestTransaction(transaction)),
    [Symbol.toStringTag]: 'PrismaPromise',
  };
}

function unsupported(part: string): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `withSnowflakeIds() cannot read ${part}, a private part of the Prisma client, so it cannot keep IDs exact. Use Prisma 7, and run "prisma generate" again. If your Prisma is newer, update nestjs-snowflake-id.`,
  );
}
