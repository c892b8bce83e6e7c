// The issuing processes of one store, and what they have reported.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { RunLedger } from './runs.js';

const ISSUER = fileURLToPath(new URL('issuer.js', import.meta.url));

export class Fleet {
  ledger = new RunLedger();
  counts = { processes: 0, kills: 0, pauses: 0, refusals: 0 };
  /** What went wrong, other than a duplicate. */
  faults = [];
  /** The processes that have been told to start and not to end, oldest first. */
  members = [];
  /** `<node> <ceiling> <pid>` for each reservation that a process knows to be stored. */
  acknowledged = new Set();
  #alive = new Set();

  constructor() {
    // A paused process would not notice that this one has gone.
    process.on('exit', () => this.#alive.forEach(({ child }) => child.kill('SIGKILL')));
  }

  /** A process that asks for no node until `start`. */
  load(plan) {
    const stdio = ['pipe', 'pipe', 'inherit'];
    const env = { ...process.env, NODE_ENV: 'production' };
    const child = spawn(process.execPath, [ISSUER, JSON.stringify(plan)], { stdio, env });
    const member = { child, received: 0, total: 0, lastId: -1n };
    createInterface(child.stdout).on('line', (line) => this.#read(member, line));
    member.ended = once(child, 'close').then(([status]) => this.#checkEnd(member, status));
    this.#alive.add(member);
    return member;
  }

  start(member) {
    member.child.stdin.destroy();
    this.members.push(member);
  }

  pause(member, ms) {
    this.counts.pauses++;
    member.child.kill('SIGSTOP');
    setTimeout(() => member.child.kill('SIGCONT'), ms).unref();
  }

  kill(member) {
    if (member.hasStarted) this.counts.kills++;
    this.#end(member, 'SIGUSR2');
  }

  close(member) {
    this.#end(member, 'SIGTERM');
  }

  /** Resolves when all that the processes reported has been read. */
  async stop() {
    for (const member of this.#alive) this.close(member);
    await Promise.all([...this.#alive].map(({ ended }) => ended));
  }

  #end(member, signal) {
    this.members = this.members.filter((other) => other !== member);
    member.child.kill(signal);
    member.child.kill('SIGCONT');
  }

  #read(member, line) {
    const [type, a, b] = line.split(' ');
    if (type === 'loaded') member.isLoaded = true;
    if (type === 'run') this.#addRun(member, BigInt(a), BigInt(b));
    if (type === 'reserved') this.acknowledged.add(`${a} ${b} ${member.child.pid}`);
    if (type === 'refused') this.counts.refusals++;
    if (type === 'total') member.total = Number(a);
    if (type === 'started') {
      member.hasStarted = true;
      this.counts.processes++;
    }
  }

  #addRun(member, first, last) {
    if (first <= member.lastId)
      this.faults.push(`A process issued ${first} after ${member.lastId}.`);
    member.lastId = last;
    member.received += Number(last - first + 1n);
    this.ledger.add(first, last);
  }

  #checkEnd(member, status) {
    this.#alive.delete(member);
    if (status || this.members.includes(member)) this.faults.push('A process failed by itself.');
    else if (member.received !== member.total) {
      this.faults.push(`A process issued ${member.total} IDs, but reported ${member.received}.`);
    }
  }
}
