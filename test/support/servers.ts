// Real database servers, each on a free loopback port with a folder of its own.
// The benchmarks transpile this file too: erasable types only, and nothing from Jest.
import { execFile, execFileSync, spawn } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';

export interface Server {
  /** Connects to a ready, empty database as a superuser. */
  url: string;
  port: number;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
  /** Ends the server as a crash would, and keeps its data. */
  kill(): Promise<void>;
  /** Starts it again on the same port and data, after a crash or `signal` if it still runs. */
  restart(signal?: NodeJS.Signals, extraArgs?: string[]): Promise<void>;
}

interface Home {
  folder: string;
  /** Spawn options that run a program in the folder, as its owner. */
  options: { cwd: string; uid?: number; gid?: number };
}

interface Launch {
  home: Home;
  program: string;
  args: (port: number) => string[];
  url: (port: number) => string;
  /** The log line that says it accepts connections. */
  ready: RegExp;
  crashSignal?: NodeJS.Signals;
}

const START_LIMIT_MS = 100_000;
const run = promisify(execFile);

export const startPostgres = (extraArgs: string[] = []) =>
  startPostgresFrom(dirname(findProgram('initdb', 'postgresql')), extraArgs);

export const startPostgres18 = (extraArgs: string[] = []) =>
  startPostgresFrom(condaPrograms('postgresql-18'), extraArgs);

/** A streaming standby of the server at `url`. Its application name is `walreceiver`. */
export const startPostgresStandby = (url: string) =>
  startStandbyFrom(dirname(findProgram('initdb', 'postgresql')), url);

export const startPostgres18Standby = (url: string) =>
  startStandbyFrom(condaPrograms('postgresql-18'), url);

async function startPostgresFrom(programs: string, extraArgs: string[]): Promise<Server> {
  const initdb = join(programs, 'initdb');
  const home = makeHome('postgres');
  const data = join(home.folder, 'data');
  const flags = ['--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C'];
  await run(initdb, [...flags, '--no-sync', data], home.options);
  return launchPostgres(programs, home, data, extraArgs);
}

async function startStandbyFrom(programs: string, url: string): Promise<Server> {
  const backup = join(programs, 'pg_basebackup');
  const home = makeHome('postgres');
  const data = join(home.folder, 'data');
  const flags = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync'];
  await run(backup, [...flags, '--dbname', url, '--pgdata', data], home.options);
  return launchPostgres(programs, home, data, []);
}

function launchPostgres(
  programs: string,
  home: Home,
  data: string,
  extraArgs: string[],
): Promise<Server> {
  // Shared memory inside the folder: a killed server would leave it behind in /dev/shm.
  const settings = ['-k', '', '-c', 'dynamic_shared_memory_type=mmap', ...extraArgs];
  return launch({
    home,
    program: join(programs, 'postgres'),
    args: (port) => ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, ...settings],
    url: (port) => `postgres://postgres@127.0.0.1:${port}/postgres`,
    ready: /ready to accept (read-only )?connections/,
    // Every backend dies at once with no checkpoint. SIGKILL would reach the postmaster alone.
    crashSignal: 'SIGQUIT',
  });
}

export async function startMariadb(extraArgs: string[] = []): Promise<Server> {
  const install = findProgram('mariadb-install-db', 'mariadb-server');
  const home = makeHome('mysql');
  const flags = [...mysqlFlags(home), '--innodb-log-file-size=8M'];
  await run(
    install,
    [...flags, '--auth-root-authentication-method=normal', '--skip-test-db'],
    home.options,
  );
  return launchMysql(findProgram('mariadbd', 'mariadb-server'), home, [...flags, ...extraArgs]);
}

/** MySQL itself. It offers TLS with a certificate that it signs itself, and root has no password. */
export async function startMysql9(extraArgs: string[] = []): Promise<Server> {
  const program = join(condaPrograms('mysql-9'), 'mysqld');
  const home = makeHome('mysql');
  const flags = [...mysqlFlags(home), '--innodb-redo-log-capacity=8M', '--mysqlx=OFF'];
  const init = join(home.folder, 'root.sql');
  const root = "root@'127.0.0.1'";
  writeFileSync(init, `CREATE USER ${root};\nGRANT ALL ON *.* TO ${root} WITH GRANT OPTION;\n`);
  await run(program, [...flags, '--initialize-insecure', `--init-file=${init}`], home.options);
  return launchMysql(program, home, [...flags, ...extraArgs]);
}

const mysqlFlags = ({ folder }: Home) => [
  '--no-defaults',
  `--datadir=${join(folder, 'data')}`,
  `--tmpdir=${folder}`,
  '--skip-name-resolve',
];

function launchMysql(program: string, home: Home, flags: string[]): Promise<Server> {
  const init = join(home.folder, 'init.sql');
  writeFileSync(init, 'CREATE DATABASE IF NOT EXISTS app CHARACTER SET utf8mb4;\n');
  const [noDefaults, ...others] = flags; // The server takes --no-defaults only as its first flag.
  return launch({
    home,
    program,
    args: (port) => [
      noDefaults,
      '--bind-address=127.0.0.1',
      `--port=${port}`,
      `--socket=${join(home.folder, 'socket')}`,
      `--init-file=${init}`,
      ...others,
    ],
    url: (port) => `mysql://root@127.0.0.1:${port}/app`,
    ready: /ready for connections/,
  });
}

/** Keeps every write, unless `extraArgs` says otherwise: the last setting wins. */
export const startRedis = (extraArgs: string[] = []) =>
  launchRedis(findProgram('redis-server', 'redis-server'), extraArgs);

/** The same as `startRedis`, down to the `redis://` in its `url`. */
export const startValkey = (extraArgs: string[] = []) =>
  launchRedis(join(condaPrograms('valkey-9'), 'valkey-server'), extraArgs);

function launchRedis(program: string, extraArgs: string[]): Promise<Server> {
  const durable = ['--appendonly', 'yes', '--appendfsync', 'always', '--save', ''];
  return launch({
    home: makeHome('redis'),
    program,
    args: (port) => ['--bind', '127.0.0.1', '--port', `${port}`, ...durable, ...extraArgs],
    url: (port) => `redis://127.0.0.1:${port}`,
    ready: /Ready to accept connections/,
  });
}

/** PgBouncer in transaction mode, with three server connections to `postgres`. */
export async function startPgBouncer(postgres: Server): Promise<Server> {
  const program = findProgram('pgbouncer', 'pgbouncer');
  const home = makeHome('postgres');
  const config = join(home.folder, 'pgbouncer.ini');
  return launch({
    home,
    program,
    args(port) {
      const lines = [
        '[databases]',
        `* = host=127.0.0.1 port=${postgres.port} user=postgres`,
        '[pgbouncer]',
        'listen_addr = 127.0.0.1',
        `listen_port = ${port}`,
        'unix_socket_dir =',
        'auth_type = any',
        'pool_mode = transaction',
        'default_pool_size = 3',
        'server_round_robin = 1',
      ];
      writeFileSync(config, `${lines.join('\n')}\n`);
      return [config];
    },
    url: (port) => `postgres://postgres@127.0.0.1:${port}/postgres`,
    ready: /process up/,
  });
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

function findProgram(name: string, debianPackage: string): string {
  const root = '/usr/lib/postgresql';
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...versions.map((version) => join(root, version, 'bin')),
    ...(process.env.PATH ?? '').split(delimiter),
    '/usr/sbin',
  ];
  const found = folders.map((folder) => join(folder, name)).find(existsSync);
  if (found) return found;
  throw new Error(`${name} is not installed. Install it with: apt-get install ${debianPackage}`);
}

/** The folder with the programs of a version that .ci/programs.sh installs from conda-forge. */
export function condaPrograms(version: string): string {
  const ownCache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const cache = process.getuid?.() === 0 ? '/var/cache' : ownCache;
  const folder = join(cache, 'nestjs-snowflake-id', version, 'bin');
  if (existsSync(folder)) return folder;
  throw new Error(`${version} is not installed in ${folder}. Install it with: .ci/run versions`);
}

/** The servers refuse to run as root, so root hands the folder to the server's own user. */
export function makeHome(user: string): Home {
  const folder = mkdtempSync(join(tmpdir(), `snowflake-${user}-`));
  if (process.getuid?.() !== 0) return { folder, options: { cwd: folder } };
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, user])));
  chownSync(folder, uid, gid);
  return { folder, options: { cwd: folder, uid, gid } };
}

export async function launch(plan: Launch): Promise<Server> {
  const { home, program, crashSignal = 'SIGKILL' } = plan;
  let child: ChildProcess | undefined;
  const signal = () => void child?.kill(crashSignal);

  function start(port: number, extraArgs: string[] = []): Promise<void> {
    const started = spawn(program, [...plan.args(port), ...extraArgs], {
      ...home.options,
      stdio: 'pipe',
    });
    child = started;
    let log = '';
    let timer: NodeJS.Timeout;
    return new Promise<void>((resolve, reject) => {
      const fail = (why: string) => reject(new Error(`${program} ${why}:\n${log}`));
      timer = setTimeout(fail, START_LIMIT_MS, 'did not start in time');
      started.on('error', reject).on('close', () => fail('exited'));
      for (const stream of [started.stdout, started.stderr]) {
        stream.on('data', (chunk) => {
          log = log.slice(-4000) + chunk;
          if (plan.ready.test(log)) resolve();
        });
      }
    }).finally(() => clearTimeout(timer));
  }

  async function kill(how = crashSignal): Promise<void> {
    if (child?.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    const exited = once(child, 'exit');
    child.kill(how);
    await exited;
  }

  async function stop(): Promise<void> {
    process.off('exit', signal);
    await kill();
    rmSync(home.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  process.on('exit', signal);
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    try {
      await start(port);
      return {
        url: plan.url(port),
        port,
        stop,
        kill: () => kill(),
        restart: (how, extraArgs) => kill(how).then(() => start(port, extraArgs)),
      };
    } catch (error) {
      // Another process can take the port between the probe and the server's own bind.
      if (attempt < 3 && /already in use/i.test(String(error))) continue;
      await stop();
      throw error;
    }
  }
}
