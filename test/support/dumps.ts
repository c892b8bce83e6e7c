// Backups of a test server, made and restored as an operator would.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { condaPrograms } from './servers.js';

/** Replaces the table or collection with what it held when the dump was made. */
export type Restore = () => Promise<unknown>;

async function run(program: string, args: string[], input?: Buffer): Promise<Buffer> {
  const running = promisify(execFile)(program, args, { encoding: 'buffer', maxBuffer: 2 ** 28 });
  running.child.stdin!.on('error', () => {}).end(input);
  return (await running).stdout;
}

export async function dumpPostgres(url: string): Promise<Restore> {
  const dump = await run('pg_dump', ['--clean', '--if-exists', url]);
  const flags = ['--no-psqlrc', '--single-transaction', '--set=ON_ERROR_STOP=1', '--file=-'];
  return () => run('psql', [...flags, url], dump);
}

/** MariaDB's programs, which also work on MySQL. */
export async function dumpMysql(url: string): Promise<Restore> {
  const { hostname, port, username, pathname } = new URL(url);
  const login = ['--no-defaults', `-h${hostname}`, `-P${port}`, `-u${username}`, pathname.slice(1)];
  const dump = await run('mariadb-dump', login);
  return () => run('mariadb', login, dump);
}

export async function dumpMongodb(url: string): Promise<Restore> {
  const tools = condaPrograms('mongo-tools');
  const dump = await run(join(tools, 'mongodump'), [`--uri=${url}`, '--archive']);
  return () => run(join(tools, 'mongorestore'), [`--uri=${url}`, '--archive', '--drop'], dump);
}
