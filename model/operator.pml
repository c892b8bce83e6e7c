/* An operator, who raises fences by hand and keeps node 0 for an issuer that takes no lease. */

/* ---- The fence command ---- */

/* F7 */
inline fenceByHand() {
  primary.fence.exists = true;
  primary.fence.history = primary.history;
  raiseFence(primary.fence, NOW - primary.lag, 0)
}

/* B4. The value is true when the fence is raised. Generators may run before it is stored. */
#define MAY_GIVE_VALUE \
  (commands < VALUES && (!HAS_MARKS || !isGiven && stored[AT(PRIMARY, 0)].token == ABSENT))

inline fenceForValue() {
  commands++;
  fenceByHand();
  commandUntil = primary.fence.until;
  commandIsUnder = !isGiven || VALUE_TOO_LOW
}

inline storeValue() {
  primary.countedUntil = commandUntil;
  primary.countedIsUnder = commandIsUnder;
  commandUntil = 0;
  commandIsUnder = false
}

/* ---- Exclusions ---- */

#define IS_AT_PROMPT (me.isOperator && me.next == READ)

/* X2: the earliest tick that the other issuer can use, as far as the command allows for. */
#define ISSUER_CLOCK (CLOCK - (KEEPS(X2_SKEW) -> ISSUER_LAG : 0))

/* X3 */
#define SEES_NO_LOSS \
  ((me.fence.until < ISSUER_CLOCK || !KEEPS(X3_FENCE)) && (!HISTORY_CHANGED || !KEEPS(X3_HISTORY)))

/* X2. An inclusion can be undone at once. */
#define MAY_EXCLUDE \
  (IS_AT_PROMPT && !me.hasSpan && SEES_NO_LOSS && \
   (found(0).ceiling < CLOCK || found(0).token == LIFTED || !KEEPS(X2)))

inline prepareExclusion() {
  me.write.record.floorIsUnder =
    (found(0).token == LIFTED -> found(0).floorIsUnder : found(0).ceiling < watched || !KEEPS(X2));
  prepareWrite(FOREVER, EXCLUDED)
}

/* X6, the first read: after the write, or when the command is run again. */
#define MAY_CONFIRM (IS_AT_PROMPT && !me.hasSpan && found(0).token == EXCLUDED)

/* X6, the second read, and the wait of X2. From here on, the other issuer may run. */
inline confirmExclusion() {
  me.hasSpan = found(0).token == EXCLUDED && (SEES_NO_LOSS || !KEEPS(X6)) &&
    (found(0).floorIsUnder || watched < ISSUER_CLOCK);
  me.lastFloorIsUnder = me.hasSpan && watched >= CLOCK - ISSUER_LAG;
  me.next = READ
}

/* The other issuer's clock may be as much as a lease ahead. */
#define ISSUER_REACHES_WATCHED \
  (IS_AT_PROMPT && me.hasSpan && me.lastFloorIsUnder && watched <= CLOCK + LEASE && !INCLUDE_IN_PAST)

/* X4. The other issuer has stopped. */
#define MAY_INCLUDE (IS_AT_PROMPT && found(0).token == EXCLUDED)

inline prepareInclusion() {
  me.hasSpan = false;
  me.lastFloorIsUnder = false;
  me.write.record.floorIsUnder = found(0).floorIsUnder;
  choice = (INCLUDE_IN_PAST -> 0 : CLOCK + (KEEPS(X4) -> LEASE : 0));
  choice = (found(0).floorIsUnder || !KEEPS(X4_EARLIER) -> choice : MAX(choice, watched));
  prepareWrite(choice, LIFTED)
}

/*
 * X7. Some replica remembers an exclusion, and writes it back at any later time. The model has no
 * copies, and lets it do so even after an inclusion. That only adds behaviour.
 */
#define watchedRecord stored[AT(PRIMARY, 0)]
#define MAY_REMEMBER (WRITES_BACK && !knowsExclusion && watchedRecord.token == EXCLUDED)
#define IS_FROM_BEFORE \
  (watchedRecord.token == LIFTED -> watchedRecord.floorIsUnder || !knownIsUnder : \
   watchedRecord.ceiling < (knownIsUnder -> MIN(watched, NOW) : NOW))
#define IS_BEHIND_FENCE \
  (watchedRecord.ceiling <= primary.fence.until + (!KEEPS(X7_FENCE) && primary.fence.until >= NOW))
#define MAY_WRITE_BACK \
  (knowsExclusion && watchedRecord.token != EXCLUDED && \
   (IS_FROM_BEFORE || IS_BEHIND_FENCE || !KEEPS(X7)))

inline remember() {
  knowsExclusion = true;
  knownIsUnder = watchedRecord.floorIsUnder
}

inline writeBack() {
  watchedRecord.ceiling = FOREVER;
  watchedRecord.token = EXCLUDED;
  watchedRecord.floorIsUnder = knownIsUnder;
  watchedRecord.text = NEW_TEXT
}
