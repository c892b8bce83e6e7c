// Each search must find no duplicate. Each of its `breaks` changes it, and must then find one.
// With `finds: 'too-far'`, they must find a fence that ends too far ahead instead.
// settings.pml explains the settings. A search marked `full` runs only with --full.

/** One break for each of these rules, with that rule off. */
const without = (rules, settings) =>
  Object.fromEntries(rules.map((rule) => [rule, { BROKEN: rule, ...settings }]));
/** Narrows a search to one tick and a few units of time, so that it finds its duplicate sooner. */
const near = (tick, units) => ({ WATCHED: tick, UNITS: units });

const QUICK = { CHECKS_AT_ONCE: 1 };
const QUICKEST = { CHECKS_AT_ONCE: 1, SHORTCUTS: 1 };

export const searches = [
  {
    name: 'failover',
    settings: {},
    breaks: {
      ...without(['C2_FENCE', 'C5', 'F2_HISTORY', 'F3_LENGTH', 'S5_FIRST'], near(2, 0)),
      ...without(['R2', 'R4_HISTORY'], near(4, 3)),
      ...without(['C1'], near(3, 1)),
      ...without(['F4'], { SPARE_FENCES: 1, ...near(4, 0) }),
      restore: { LOSS: 'RESTORE', ...near(2, 0) },
      wipe: { LOSS: 'WIPE', ...near(2, 0) },
      'no-history': { HAS_HISTORY: 0, ...near(2, 0) },
      'fence-off': { UNFENCED: 1, ...near(2, 0) },
    },
  },
  {
    name: 'three-holders',
    settings: { HOLDERS: 3, SHORTCUTS: 1 },
    // This one keeps the shortcuts, to show that a search with them can fail.
    breaks: without(['R2'], { SHORTCUTS: 1, ...near(4, 3) }),
  },
  {
    name: 'two-failovers',
    settings: { LOSSES: 2, ...QUICKEST },
    breaks: without(['F3_STEP', 'S5_STANDING'], near(4, 0)),
  },
  {
    name: 'repeated-write',
    settings: { LOSSES: 2, STRAYS: 1, ENDINGS: 0, ...near(7, 3), ...QUICKEST },
    breaks: without(['F3_SEEN_AT']),
  },
  {
    name: 'any-clock',
    settings: { LOSSES: 0, LEASE: 3, UNFENCED: 2, ANY_CLOCK: 1 },
    breaks: {
      ...without(['I1', 'C2_CEILING', 'R1_TOKEN', 'R3', 'L1', 'L2_FLOOR', 'L2_TOKEN']),
      S1: { ATOMIC: 0 },
      clone: { CLONE: 1 },
    },
  },
  {
    name: 'two-nodes',
    settings: { LOSSES: 0, NODES: 2, UNFENCED: 2, ENDINGS: 0 },
    breaks: without(['C4_TOKEN']),
  },
  {
    name: 'synchronous',
    settings: { LOSS: 'SYNCHRONOUS', LOSSES: 2, UNFENCED: 2 },
    breaks: without(['I3']),
  },
  {
    name: 'clock-back',
    settings: { CLOCK_BACK: 1, SKEW: 1, ENDINGS: 0, ...QUICK },
    breaks: {
      'past-margin': { CLOCK_BACK: 2, SKEW: 2, ...near(2, 0) },
      'past-skew': { SKEW: 0, ...near(4, 3) },
    },
  },
  {
    name: 'clock-step',
    settings: { LOSSES: 2, CLOCK_STEP: 1, ENDINGS: 0, ...near(4, 3), ...QUICKEST },
    breaks: without(['R2_SECOND', 'R2_RAISED_AT']),
  },
  {
    name: 'many-fences',
    settings: { MISREADS: 1, SPARE_FENCES: 6, ENDINGS: 0, ...near(9, 1), ...QUICK },
    breaks: without(['F9']),
    finds: 'too-far',
  },
  {
    name: 'mixed-leases',
    settings: { MIXED_LEASES: 1, ENDINGS: 0, ...near(4, 2), ...QUICK },
    breaks: without(['F5', 'S5_LONGER'], near(4, 0)),
  },
  {
    name: 'strict-wipe',
    settings: { LOSS: 'WIPE', STRICT: 1, SPARE_FENCES: 1, ...QUICK },
    breaks: without(['S5_ON_ITS_WAY'], near(5, 4)),
  },
  {
    name: 'mixed-wipe',
    settings: {
      LOSS: 'WIPE',
      STRICT: 1,
      MIXED_LEASES: 1,
      LONG_LEASE_WIPED: 1,
      UNAWARE_WAIT: 1,
      SPARE_FENCES: 1,
      ENDINGS: 0,
      ...near(5, 7),
      ...QUICK,
    },
    breaks: {
      ...without(['F2_LONGER', 'F2_LONGER_END', 'F3_LONGEST']),
      'short-first': { UNAWARE_WAIT: 0 },
    },
  },
  {
    name: 'noticed-wipe',
    settings: { LOSS: 'WIPE', NEWCOMERS_WAIT: 1, ...QUICK },
    breaks: without(['F2_PROOF'], near(2, 0)),
  },
  {
    name: 'upgrade',
    settings: {
      LOSS: 'WIPE',
      STRICT: 1,
      UPGRADE: 1,
      HAS_HISTORY: 0,
      SPARE_FENCES: 1,
      ...near(4, 3),
      ...QUICK,
    },
    breaks: without(['P2'], near(2, 0)),
  },
  {
    name: 'taken-early',
    settings: { LOSS: 'WIPE', AFTER_R6: 1, ENDINGS: 0, SPARE_FENCES: 1, ...QUICK },
    breaks: without(['R6']),
  },
  {
    // With fewer units, no holder can renew past the fence while the other's lease still runs.
    name: 'taken-before-fence',
    settings: {
      LOSS: 'WIPE',
      AFTER_R6: 1,
      LEASE: 4,
      ENDINGS: 0,
      SPARE_FENCES: 1,
      ...near(4, 3),
      ...QUICK,
    },
    breaks: without(['R6_FENCE']),
  },
  {
    name: 'dump',
    settings: { LOSS: 'DUMP', SPARE_FENCES: 1, ENDINGS: 0, ...near(4, 3), ...QUICK },
    breaks: { ...without(['F8', 'F8_LEAST'], near(2, 0)), ...without(['R4_IDENTITY']) },
  },
  {
    name: 'moved-dump',
    settings: {
      LOSS: 'MOVED_DUMP',
      LOSSES: 2,
      SPARE_FENCES: 3,
      ENDINGS: 0,
      ...near(4, 3),
      ...QUICK,
    },
    // Either sign is enough, so each break turns off the rules for both.
    breaks: {
      'F8+F2_HISTORY': { BROKEN: 'F8', ALSO_BROKEN: 'F2_HISTORY', LOSSES: 1, ...near(2, 0) },
      'R4_IDENTITY+R4_HISTORY': { BROKEN: 'R4_IDENTITY', ALSO_BROKEN: 'R4_HISTORY', LOSSES: 1 },
    },
  },
  {
    name: 'counter',
    settings: { COUNTS: 1, ENDINGS: 0, ...QUICK },
    breaks: {
      B2: { BROKEN: 'F4', SPARE_FENCES: 1, ...near(4, 0) },
      B3: { BROKEN: 'C2_FENCE', ...near(2, 0) },
    },
  },
  {
    name: 'new-counter',
    settings: { COUNTS: 1, VALUES: 1, SPARE_FENCES: 1, ENDINGS: 0, ...near(2, 1), ...QUICK },
    breaks: without(['B4']),
  },
  {
    name: 'narrow-counter',
    settings: {
      COUNTS: 1,
      HAS_MARKS: 0,
      VALUES: 2,
      SPARE_FENCES: 3,
      ENDINGS: 0,
      ...near(1, 1),
      ...QUICK,
    },
    breaks: {
      ...without(['B3_NO_MARKS', 'B4'], { UNITS: 0 }),
      'low-value': { VALUE_TOO_LOW: 1, UNITS: 0 },
    },
  },
  {
    name: 'fence-by-hand',
    settings: { LOSS: 'RESTORE', FENCE_BY_HAND: 1, ENDINGS: 0, ...QUICK },
    breaks: without(['R4_FENCE'], near(4, 3)),
  },
  {
    name: 'exclusion',
    settings: { OPERATOR: 1, ...QUICK },
    breaks: {
      ...without(['X2', 'X3_FENCE', 'X3_HISTORY', 'X4', 'X6'], near(2, 1)),
      ...without(['S5_EXCLUSION'], near(4, 2)),
    },
  },
  {
    name: 'slow-issuer',
    settings: {
      OPERATOR: 1,
      ISSUER_LAG: 1,
      WRITES_BACK: 1,
      SPARE_FENCES: 1,
      ENDINGS: 0,
      ...near(3, 4),
      ...QUICK,
    },
    breaks: without(['X2_SKEW', 'X7']),
  },
  {
    name: 'write-back',
    settings: { OPERATOR: 1, WRITES_BACK: 1, SPARE_FENCES: 1, ...QUICK },
    breaks: without(['X7_FENCE'], near(4, 3)),
  },
  {
    name: 'inclusion',
    settings: { OPERATOR: 1, INCLUDE_IN_PAST: 1, LOSSES: 0, ...QUICK },
    breaks: without(['X4_EARLIER']),
  },
  {
    name: 'overlap',
    settings: { OVERLAP: 1, SKEW: 1, ENDINGS: 0, ...QUICKEST },
    breaks: {
      'past-margin': { OVERLAP: 2, SKEW: 2, ...near(4, 2) },
      'past-skew': { SKEW: 0, ...near(4, 3) },
      'move-back': { OVERLAP: 0, MOVE_BACK: 1, CHECKS_AT_ONCE: 0, ...near(4, 0) },
    },
  },

  { name: 'two-nodes-two-failovers', full: true, settings: { NODES: 2, LOSSES: 2, ...QUICKEST } },
  { name: 'dump-with-crashes', full: true, settings: { LOSS: 'DUMP', SPARE_FENCES: 1, ...QUICK } },
  { name: 'late-writes', full: true, settings: { STRAYS: 1, ...QUICKEST } },
  { name: 'finer-time', full: true, settings: { LEASE: 3, SHORTCUTS: 1 } },
  { name: 'overlap-with-crashes', full: true, settings: { OVERLAP: 1, SKEW: 1, ...QUICKEST } },
];
