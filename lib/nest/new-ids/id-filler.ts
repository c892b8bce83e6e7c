import { DEFAULT_NAME } from '../generator-name.js';
import { asType, type IdType } from '../id-type.js';
import { IdIssuer, refusePerId, type IdGenerator } from './id-issuer.js';

/** A place that should hold an ID: a property of an instance, a column of a row, a key of a document. */
export interface IdSlot {
  /** Names it in messages, as in `Order.id`. */
  readonly label: string;
  /** Its generator's name. Default: the one without. */
  readonly generator?: string;
  readonly as: IdType;
  get(): unknown;
  set(id: string | bigint): void;
}

/** @throws SnowflakeConfigError that names `user`, if there is no such generator. */
export type FindGenerator<G = IdGenerator> = (name: string, user: string) => G;

/** What every ORM adapter fills its rows with. An adapter only has to say where the slots are. */
export class IdFiller {
  private readonly issuers = new Map<string, IdIssuer>();

  constructor(private readonly find: FindGenerator) {}

  /**
   * Gives each empty slot an ID, in order: all of them, or none. It returns a promise only if it has
   * to wait, or to reject with a 503.
   */
  fill(slots: readonly IdSlot[]): void | Promise<void> {
    const groups = emptyByGenerator(slots, (name, user) => this.issuerOf(name, user));
    const taken = groups.map(([issuer, empty]) => issuer.many(empty[0].label, empty.length));
    const assign = (ids: string[][]): void =>
      groups.forEach(([, empty], i) => setIds(empty, ids[i]));
    if (taken.every((ids) => Array.isArray(ids))) return assign(taken);
    return Promise.all(taken.map(async (ids) => ids)).then(assign);
  }

  private issuerOf(name: string, user: string): IdIssuer {
    if (!this.issuers.has(name)) {
      this.issuers.set(name, new IdIssuer(findFor(this.find, name, user), name, 'rows'));
    }
    return this.issuers.get(name)!;
  }
}

/** As `IdFiller.fill`, but it never waits, and throws the generator's own error. */
export function fillNow(slots: readonly IdSlot[], find: FindGenerator): void {
  const groups = emptyByGenerator(slots, (name, user) => findFor(find, name, user));
  const taken = groups.map(([generator, empty]) => generator.nextIds(empty.length));
  groups.forEach(([, empty], i) => setIds(empty, taken[i]));
}

/** Asked only for an empty slot, and not at start-up: a row that comes with its ID is in order. */
function findFor(find: FindGenerator, name: string, user: string): IdGenerator {
  const generator = find(name, user);
  refusePerId(generator, user, 'Set it first, to');
  return generator;
}

export function isEmpty(slot: IdSlot): boolean {
  return (slot.get() ?? undefined) === undefined;
}

function emptyByGenerator<G>(slots: readonly IdSlot[], find: FindGenerator<G>): [G, IdSlot[]][] {
  const groups = new Map<string, [G, IdSlot[]]>();
  for (const slot of slots.filter(isEmpty)) {
    const name = slot.generator ?? DEFAULT_NAME;
    if (!groups.has(name)) groups.set(name, [find(name, slot.label), []]);
    groups.get(name)![1].push(slot);
  }
  return [...groups.values()];
}

function setIds(slots: readonly IdSlot[], ids: readonly string[]): void {
  slots.forEach((slot, i) => {
    // During a wait, a listener of the application's may have set one.
    if (isEmpty(slot)) slot.set(asType(ids[i], slot.as));
  });
}
