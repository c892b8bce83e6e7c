// Prisma asks for a default value without waiting, but a generator may have to wait: for its next
// tick, or for its store. Prisma does wait for a codec, so such an ID travels there as a `LateId`.
import { SnowflakeError } from '../../errors.js';
import { DEFAULT_NAME } from '../../nest/generator-name.js';
import { AWAIT_RENEWAL, IdIssuer, type Generator } from '../../nest/new-ids/id-issuer.js';

export class LateId {
  /** `id` rejects with a 503 if no ID can be issued. */
  constructor(readonly id: Promise<string>) {}
}

export class NewIds {
  private readonly issuer: IdIssuer;
  private waiting = 0;

  constructor(private readonly generator: Generator) {
    this.issuer = new IdIssuer(generator, DEFAULT_NAME);
  }

  next(): string | LateId {
    try {
      // A later row must not get a smaller ID than a row that is still waiting.
      if (this.waiting === 0 && !this.generator[AWAIT_RENEWAL]?.()) return this.generator.nextId();
    } catch (error) {
      if (!(error instanceof SnowflakeError)) throw error;
    }
    this.waiting++;
    const id = this.issuer.forRows('A new Prisma row', 1).then(([first]) => first);
    // This also handles the rejection, in case Prisma never runs the query.
    const done = (): number => this.waiting--;
    id.then(done, done);
    return new LateId(id);
  }
}
