import type { IdStructure } from '../layout/id-structure.js';
import { layouts } from '../layout/presets.js';
import { showTime } from '../show.js';
import type { Terminal } from './terminal.js';

/** An ID dated further ahead than this is more likely of another layout than from a fast clock. */
export const PLAUSIBLE_LEAD_MS = 86_400_000;
/** A plain count, or a Unix time in ms, decodes to within this long after the epoch. */
const FIRST_HOUR_MS = 3_600_000;

const LINKS = [
  ['discord', /\bdiscord(?:app)?\.com\/channels\//i],
  ['twitter', /\b(?:twitter|x)\.com\/[\w/]{1,40}\/status/i],
  ['mastodon', /:\/\/[\w.-]{1,64}\/@[\w.@-]{1,99}\/\d{17}/],
] as const;

/** Notes on IDs that decode without an error, but probably to the wrong answer. Each is made once. */
export class Doubts {
  private hasDoubtedLayout = false;
  /** How many digits the IDs have had after the 15 that a spreadsheet keeps, while all were zeros. */
  private zeros = 0;

  constructor(
    private readonly structure: IdStructure,
    private readonly terminal: Terminal,
  ) {}

  checkLinks(text: string): void {
    for (const [name, link] of LINKS) {
      if (this.structure.epoch === layouts[name].epoch || !link.test(text)) continue;
      this.doubtLayout(`The input has a link to ${name}`, `Add --layout ${name}.`);
    }
  }

  checkId(id: string, timestamp: number | undefined): void {
    const lastDigits = id.slice(15);
    this.zeros += Number(lastDigits) === 0 ? lastDigits.length : -Infinity;
    if (timestamp === undefined) return;
    const [now, { epoch }] = [Date.now(), this.structure];
    const isEarly = timestamp < epoch + FIRST_HOUR_MS && now > epoch + PLAUSIBLE_LEAD_MS;
    if (!isEarly && timestamp <= now + PLAUSIBLE_LEAD_MS) return;
    this.doubtLayout(
      `${id} is dated ${showTime(timestamp)}, ${isEarly ? 'just after the epoch' : 'in the future'}`,
      'Check --layout and --epoch, and that it is a Snowflake ID.',
    );
  }

  end(): void {
    if (this.zeros < 3) return;
    this.terminal.note(
      'Every ID ends in zeros after 15 digits. If a spreadsheet rounded them, only their times can be trusted: export them again, with the column as text.',
    );
  }

  private doubtLayout(cause: string, advice: string): void {
    if (this.hasDoubtedLayout) return;
    this.hasDoubtedLayout = true;
    this.terminal.note(`${cause}, so layout "${this.structure.name}" may not fit. ${advice}`);
  }
}
