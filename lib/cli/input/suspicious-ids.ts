import type { IdStructure } from '../../layout/id-structure.js';
import { layouts } from '../../layout/presets.js';
import { showTime } from '../../show.js';
import type { Terminal } from '../terminal.js';
import { Rounding } from './rounding.js';

/** An ID that is dated further ahead than this probably has another layout. No clock is so fast. */
export const PLAUSIBLE_LEAD_MS = 86_400_000;
/** A number that is no ID, such as a row count or a Unix time, decodes to the first hour after the epoch. */
const FIRST_HOUR_MS = 3_600_000;

const ROUNDED = {
  'a spreadsheet':
    'Every ID ends in zeros after 15 digits. If a spreadsheet rounded them, only their times can be trusted: export them again, with the column as text.',
  JavaScript:
    'Every ID has only the digits that a JavaScript number keeps. If JavaScript or jq rounded them, only their times can be trusted: export them again, as strings.',
};

const LINKS = [
  ['discord', /\bdiscord(?:app)?\.com\/channels\//i],
  ['twitter', /\b(?:twitter|x)\.com\/[\w/]{1,40}\/status/i],
  ['mastodon', /:\/\/[\w.-]{1,64}\/@[\w.@-]{1,99}\/\d{17}/],
] as const;

/** Warns of IDs that decode without an error, but probably to the wrong answer. It warns once of each cause. */
export class SuspiciousIds {
  private hasWarnedOfLayout = false;
  private readonly rounding = new Rounding();

  constructor(
    private readonly structure: IdStructure,
    private readonly terminal: Terminal,
  ) {}

  checkLinks(text: string): void {
    for (const [name, link] of LINKS) {
      if (this.structure.epoch === layouts[name].epoch || !link.test(text)) continue;
      this.warnOfLayout(`The input has a link to ${name}`, `Add --layout ${name}.`);
    }
  }

  checkId(id: string, timestamp: number | undefined): void {
    this.rounding.add(id);
    if (timestamp === undefined) return;
    const [now, { epoch }] = [Date.now(), this.structure];
    const isEarly = timestamp < epoch + FIRST_HOUR_MS && now > epoch + PLAUSIBLE_LEAD_MS;
    if (!isEarly && timestamp <= now + PLAUSIBLE_LEAD_MS) return;
    this.warnOfLayout(
      `${id} is dated ${showTime(timestamp)}, ${isEarly ? 'just after the epoch' : 'in the future'}`,
      'Check --layout and --epoch, and that it is a Snowflake ID.',
    );
  }

  end(): void {
    const { rounder } = this.rounding;
    if (rounder) this.terminal.note(ROUNDED[rounder]);
  }

  private warnOfLayout(cause: string, advice: string): void {
    if (this.hasWarnedOfLayout) return;
    this.hasWarnedOfLayout = true;
    this.terminal.note(`${cause}, so layout "${this.structure.name}" may not fit. ${advice}`);
  }
}
