import { fork } from 'node:child_process';
import { once } from 'node:events';
import {
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  existsSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startDirectory } from '../../support/store-homes.js';
import { until } from '../../support/until.js';

const SCRIPT = fileURLToPath(new URL('replica.js', import.meta.url));

function findFaketime() {
  const found = readdirSync('/usr/lib')
    .map((folder) => join('/usr/lib', folder, 'faketime/libfaketimeMT.so.1'))
    .find(existsSync);
  if (found) return found;
  throw new Error('libfaketime is not installed. Install it with: apt-get install faketime');
}

/** A process with a wall clock of its own. */
export class Replica {
  readonly events = [];
  readonly refusals: string[] = [];
  readonly failures: string[] = [];
  /** The latest `status()`, and the clock's reading with it. */
  status;
  readonly child;
  readonly exited;

  constructor(
    private readonly output: string,
    plan: object,
    offsetSeconds: number,
  ) {
    writeFileSync(output, '');
    this.setClock(offsetSeconds);
    this.child = fork(SCRIPT, [JSON.stringify({ ...plan, output })], {
      execArgv: [],
      env: {
        ...process.env,
        LD_PRELOAD: findFaketime(),
        FAKETIME_TIMESTAMP_FILE: `${output}.clock`,
        FAKETIME_NO_CACHE: '1',
        FAKETIME_DONT_FAKE_MONOTONIC: '1',
      },
    });
    this.exited = once(this.child, 'close').then(() => {
      // libfaketime leaves these behind when its process is killed.
      for (const name of ['faketime_shm', 'sem.faketime_sem']) {
        rmSync(`/dev/shm/${name}_${this.child.pid}`, { force: true });
      }
    });
    this.child.on('message', ({ event, refusal, failure, status }) => {
      if (event) this.events.push(event);
      if (refusal) this.refusals.push(refusal);
      if (failure) this.failures.push(failure);
      if (status) this.status = status;
    });
  }

  get count() {
    return Math.floor(statSync(this.output).size / 8);
  }

  get state() {
    return this.status?.lease.state;
  }

  ids() {
    return new BigUint64Array(new Uint8Array(readFileSync(this.output)).buffer, 0, this.count);
  }

  setClock(offsetSeconds: number) {
    writeFileSync(`${this.output}.next`, `${offsetSeconds < 0 ? '' : '+'}${offsetSeconds}\n`);
    renameSync(`${this.output}.next`, `${this.output}.clock`);
  }

  async issuesMore(count = 5000) {
    const goal = this.count + count;
    await until(`a replica issues ${count} more IDs`, () => this.count >= goal);
  }

  async end(signal: 'SIGTERM' | 'SIGKILL') {
    this.child.kill(signal);
    await this.exited;
  }
}

export async function startFleet(plan: object) {
  const folder = await startDirectory();
  const replicas: Replica[] = [];
  return {
    replicas,
    add(offsetSeconds = 0, changes = {}) {
      const output = join(folder.url, `${replicas.length}`);
      replicas.push(new Replica(output, { ...plan, ...changes }, offsetSeconds));
      return replicas.at(-1);
    },
    count: () => replicas.reduce((sum, { count }) => sum + count, 0),

    /** What is wrong with all that the replicas issued. They must have ended. */
    audit() {
      const all = new BigUint64Array(this.count());
      let [filled, outOfOrder, duplicates] = [0, 0, 0];
      for (const ids of replicas.map((replica) => replica.ids())) {
        for (let i = 1; i < ids.length; i++) if (ids[i] <= ids[i - 1]) outOfOrder++;
        all.set(ids, filled);
        filled += ids.length;
      }
      all.sort();
      for (let i = 1; i < all.length; i++) if (all[i] === all[i - 1]) duplicates++;
      return { duplicates, outOfOrder, failures: replicas.flatMap(({ failures }) => failures) };
    },

    async stop() {
      await Promise.all(replicas.map((replica) => replica.end('SIGKILL')));
      await folder.stop();
    },
  };
}
