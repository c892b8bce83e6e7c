import { DEFAULT_NAME } from '../generator-name.js';
import { asType, type IdType } from '../id-type.js';
import { IdIssuer, refusePerId, type IdGenerator } from './id-issuer.js';

/** A place that should hold an ID: a property of an instance, a column of a row, a key of a document. */
export interface IdSlot {
  /** The slot's name in messages, as in `Order.id`. */
  readonly label: string;
  /** The name of the slot's generator. If it is absent, the default generator is used. */
  readonly generator?: string;
  readonly as: IdType;
  get(): unknown;
  set(id: string | bigint): void;
}

/** @throws SnowflakeConfigError that names `user`, if there is no such generator. */
export type FindGenerator<G = IdGenerator> = (name: string, user: string) => G;

/** Fills the IDs of new rows for every ORM adapter. An adapter only has to say where the slots are. */
export class IdFiller {
  private readonly issuers = new Map<string, IdIssuer>();

  constructor(private readonly find: FindGenerator) {}

  /**
   * Gives each empty slot an ID, in order. If it rejects, with a 503, it has filled no slot. Promises
   * would slow every insert, so for the usual single ID it returns none.
   */
  fill(slots: readonly IdSlot[]): Promise<void> | undefined {
    const empty = slots.length === 1 && isEmpty(slots[0]) ? slots : slots.filter(isEmpty);
    if (empty.length === 0) return undefined;
    const slot = empty[0];
    const id =
      empty.length === 1 && this.issuers.get(slot.generator ?? DEFAULT_NAME)?.forRowAtOnce();
    if (!id) return this.fillAsync(empty);
    slot.set(asType(id, slot.as));
    return undefined;
  }

  private async fillAsync(slots: readonly IdSlot[]): Promise<void> {
    const groups = emptyByGenerator(slots, (name, user) => this.issuerOf(name, user));
    const taking = groups.map(([issuer, empty]) => issuer.forRows(empty[0].label, empty.length));
    const taken = await Promise.all(taking);
    groups.forEach(([, empty], i) => setIds(empty, taken[i]));
  }

  private issuerOf(name: string, user: string): IdIssuer {
    if (!this.issuers.has(name)) {
      this.issuers.set(name, new IdIssuer(findUsable(this.find, name, user), name));
    }
    return this.issuers.get(name)!;
  }
}

/** As `IdFiller.fill`, but it never waits, and throws the generator's own error. */
export function fillNow(slots: readonly IdSlot[], find: FindGenerator): void {
  const groups = emptyByGenerator(slots, (name, user) => findUsable(find, name, user));
  const taken = groups.map(([generator, empty]) => generator.nextIds(empty.length));
  groups.forEach(([, empty], i) => setIds(empty, taken[i]));
}

/** The layout is checked here and not at start-up, because any layout suits a row that has its ID already. */
function findUsable(find: FindGenerator, name: string, user: string): IdGenerator {
  const generator = find(name, user);
  refusePerId(generator, user, 'Set the property yourself, to');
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
    // The application may have set an ID while the generator was waiting.
    if (isEmpty(slot)) slot.set(asType(ids[i], slot.as));
  });
}
