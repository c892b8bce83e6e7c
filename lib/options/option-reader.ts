import type { AnyLayout, Layout } from '../layout/layout.js';
import { layouts, type LayoutName } from '../layout/presets.js';
import { Problems } from '../problems.js';
import { showTime } from '../show.js';
import { ROWS, type Option, type ValueOf } from './option-table.js';
import { givenFor, type Given, type Options } from './settings.js';

/** Reads options through their rows of the table, and gathers what is wrong. Read each option once. */
export class OptionReader {
  constructor(
    readonly options: Options,
    readonly problems = new Problems(),
  ) {}

  given(option: Option): Given {
    return givenFor(this.options, option);
  }

  /** The checked value, or `undefined` if it is not set or is wrong. */
  read<O extends Option>(option: O): ValueOf<O> | undefined {
    const { name, value, faults } = this.given(option);
    if (value === undefined) return undefined;
    return this.problems.attempt(() => {
      faults?.throwIfAny();
      return ROWS[option].check(name, value, this.problems) as ValueOf<O>;
    });
  }

  /** The layout with its epoch, or `undefined` if the layout is wrong. */
  layout(): AnyLayout | undefined {
    const given = this.given('layout');
    const base = given.value === undefined ? layouts.twitter : this.read('layout');
    const epochMs = this.read('epoch');
    if (!base || epochMs === undefined) return base;
    const epoch = this.given('epoch');
    const presetEpoch = layouts[base.name as LayoutName]?.epoch;
    // A preset comes with an epoch, which is not the code's choice.
    if (epoch.isSetting && !given.isSetting && base.epoch !== undefined) {
      if (base.epoch !== epochMs && base.epoch !== presetEpoch) {
        this.problems.add(
          `${epoch.name} is ${showTime(epochMs)}, but the layout in your code has the epoch ${showTime(base.epoch)}. ` +
            "If this service has already run with both, it used the setting's, so give the layout that epoch. Otherwise, remove the setting.",
        );
      }
    }
    return this.problems.attempt(() => (base as Layout).withEpoch(new Date(epochMs))) ?? base;
  }
}
