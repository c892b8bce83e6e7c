/*
 * A generator. Each inline is one step: at most one call to the store, with what the code does
 * before its next call. Anything can happen between two steps, for any length of time, which covers
 * pauses, slow requests and late replies. The names of rules are those of docs/reviewers/protocol.md.
 */

#define me holder[self]
#define store server[me.server]
#define found(n) stored[AT(me.server, n)]
#define CLOCK (NOW - store.lag)

/* ---- Views ---- */

#define HISTORY (store.history + 4 * me.misreads)
#define HISTORY_CHANGED (store.history && me.fence.history && HISTORY != me.fence.history)
#define KNOWS_LONG_LEASE (me.hasLongLease || me.knowsLongLease)
#define FENCE_IS_TOO_SHORT (me.fence.emptyFor && !me.fence.hasLongLease && KNOWS_LONG_LEASE)
#define SEES_LOSS \
  (KEEPS(F2_PROOF) && me.hasProof || KEEPS(F2_HISTORY) && HISTORY_CHANGED || \
   KEEPS(F2_LONGER) && FENCE_IS_TOO_SHORT)
#define FENCE_IS_BEHIND \
  ((store.history || UPGRADE) && !me.fence.exists || \
   KEEPS(F5) && me.fence.exists && me.hasLongLease && !me.fence.hasLongLease)
#define MUST_WRITE_FENCE (!me.isUnfenced && (SEES_LOSS || FENCE_IS_BEHIND))
#define IS_RUNNING (me.next == READ && !me.isStopped && !me.isOperator)
#define TABLE (CHANGES_IDENTITY -> losses : 0)
#define TABLE_CHANGED (me.table != TABLE && KEEPS(F8))
#define HAS_VIEW (IS_RUNNING && !MUST_WRITE_FENCE && !TABLE_CHANGED)

/* F4 */
#define LIMIT \
  (MAX(CLOCK + MAX_LEAD(LEASE_OF(me)), me.fence.until + PAST_FENCE(LEASE_OF(me))))

inline proveLoss(known) {
  me.outdated = MAX(me.outdated, known);
  me.hasProof = !me.isUnfenced
}

/* P2 */
#define LOOKS_UPGRADED (store.hasPins && store.hasOtherRecord && !store.hasStrictMark)
#define MUST_HAVE_FENCE (me.fence.exists || STRICT && !LOOKS_UPGRADED)

/* F1, the first read, and F2. */
inline readFence() {
  if
  :: me.isUnfenced
  :: else ->
    if
    :: store.fence.until < me.fence.until || !store.fence.exists && MUST_HAVE_FENCE ->
      proveLoss(me.fence.until)
    :: else
    fi;
    copyFence(me.fence, store.fence)
  fi
}

/* F8, the first read. A generator that has a span also notices the change by itself (F2). */
inline readIdentity() {
  if
  :: me.hasSpan -> proveLoss(me.spanUntil)
  :: else
  fi;
  if
  :: store.identity.table == TABLE ->
    me.table = TABLE;
    if
    :: KEEPS(F8_LEAST) -> proveLoss(store.identity.outdated)
    :: else
    fi;
    readFence()
  :: else ->
    me.expectedTable = store.identity.table;
    me.newIdentity.table = TABLE;
    me.next = READ_FOR_IDENTITY
  fi
}

/* F8, the second read. */
inline prepareIdentity() {
  me.newIdentity.outdated = store.fence.until;
  me.next = WRITE_IDENTITY
}

inline writeIdentity() {
  if
  :: store.identity.table == me.expectedTable ->
    store.identity.table = me.newIdentity.table;
    store.identity.outdated = me.newIdentity.outdated
  :: else
  fi;
  me.next = READ
}

/* F3 */
inline raiseFence(raised, clock, known) {
  i = MAX(raised.until, known);
  raised.follows = (KEEPS(F3_SEEN_AT) && i >= clock -> i : 0);
  raised.seenAt = MAX(clock, raised.follows) + SKEW;
  raised.until =
    MAX(clock + FENCE_LENGTH(LEASE_OF(raised)), i + KEEPS(F3_STEP) * PAST_FENCE(LEASE_OF(raised)));
  i = raised.until > MAX(clock, i) + PAST_FENCE(LEASE_OF(raised));
  raised.raisedAt = ((CLOCK_BACK || CLOCK_STEP) && i && KEEPS(R2_RAISED_AT) -> clock + SKEW : 0)
}

/* Only a generator that has had no view marks a fence as that of an empty store. */
#define FENCES_EMPTY_STORE (LONG_LEASE_WIPED && !me.fence.exists && !KNOWS_LONG_LEASE)
#define EMPTY_FOR FENCE_LENGTH((KEEPS(F2_LONGER_END) -> LONG_LEASE : LEASE))
#define ENDS_TOO_FAR(f) (f.until > CLOCK + MAX_FENCE(LEASE_OF(f)))

/* F1, the second read, when it calls for a new fence record: F3, F5 and F9. */
inline prepareFence() {
  copyFence(me.newFence, me.fence);
  me.newFence.exists = true;
  me.newFence.history = HISTORY;
  me.newFence.hasLongLease = me.fence.hasLongLease || KEEPS(F5) && me.hasLongLease;
  if
  :: SEES_LOSS ->
    me.newFence.hasLongLease = me.newFence.hasLongLease || KEEPS(F3_LONGEST) && me.knowsLongLease;
    me.newFence.emptyFor = (FENCES_EMPTY_STORE -> EMPTY_FOR : 0);
    raiseFence(me.newFence, CLOCK, me.outdated)
  :: else
  fi;
  me.next = (KEEPS(F9) && ENDS_TOO_FAR(me.newFence) -> READ : WRITE_FENCE);
  if
  :: me.next == WRITE_FENCE && me.newFence.until + PAST_FENCE(LONG_LEASE) >= REACH ->
    assert(SEEKS_DUPLICATE);
    me.next = READ
  :: else
  fi
}

inline writeFence() {
  if
  :: SAME_FENCE(store.fence, me.fence) -> copyFence(store.fence, me.newFence)
  :: else
  fi;
  isTooFar = ENDS_TOO_FAR(store.fence);
  assert(!isTooFar);
  me.next = READ
}

/* ---- Claim and renewal ---- */

#define IS_MINE(n) (found(n).token >= SPAN && found(n).owner == self)
#define IS_MY_SPAN(n) (IS_MINE(n) && found(n).token == SPAN)
#define IS_MY_ATTEMPT(n) (IS_MINE(n) && found(n).token != SPAN)

/* R5. This holds whenever R1 or R2 could have stopped a renewal, and in some more cases. */
#define WANTS_NODE \
  (COUNTS || !me.hasSpan || !IS_MY_SPAN(me.node) || HAS_FALLEN || me.fence.until != me.spanUntil || \
   SHORTCUTS && me.node == 1 || !SHORTCUTS && me.expiresAt < CLOCK)

/* B3 and B4. With a timestamp, the fence's floor is always `until`. */
#define HAS_VALUE (store.countedUntil && (store.countedUntil == me.fence.until || !KEEPS(B4)))
#define KNOWS_FLOOR (HAS_MARKS || !me.fence.until || HAS_VALUE || !KEEPS(B3_NO_MARKS))
#define FENCE_IS_UNDER (HAS_VALUE -> store.countedIsUnder : !HAS_MARKS || me.fence.until < watched)

#define WAITS_FOR_LONG_LEASE (UNAWARE_WAIT && !KNOWS_LONG_LEASE && !me.fence.hasLongLease)

/* C1 and C6 */
#define IS_FREE(n) \
  (found(n).ceiling < CLOCK || !HAS_MARKS || found(n).ceiling < LIMIT && \
   (found(n).token == RELEASED || abandonedAt[AT(me.server, n)] < NOW || \
    ANY_CLOCK || COUNTS || !KEEPS(C1)))
#define MAY_CLAIM(n) \
  (HAS_VIEW && WANTS_NODE && KNOWS_FLOOR && !WAITS_FOR_LONG_LEASE && (IS_FREE(n) || IS_MINE(n)))

/* C3 and R3. Instead of following the IDs used, take any ceiling that they could call for. */
inline chooseCeiling(knownFloor) {
  choice = MIN(MAX(CLOCK + LEASE_OF(me), knownFloor + HEADROOM(LEASE_OF(me))), LIMIT);
  do
  :: !AFTER_R6 && choice < (KEEPS(F4) -> LIMIT : REACH - 1) -> choice++
  :: break
  od;
#if !HAS_MARKS
  /* Without marks there is no limit, and only the side of the watched value matters. */
  if :: choice = watched :: choice = 0 fi;
#elif COUNTS
  /* B2. A block may also end far under the limit. */
  if :: watched < choice -> choice = watched :: choice = 0 :: skip fi;
#endif
  assert(choice < REACH)
}

inline prepareWrite(newCeiling, newToken) {
  me.write.node = node;
  me.write.expected = found(node).text;
  me.write.record.ceiling = newCeiling;
  me.write.record.token = newToken;
  me.next = WRITE_NODE
}

/* C2 to C4, and C6. At first, `i` is whether the record's floor is under the watched tick. */
inline prepareClaim() {
  if
  :: IS_MY_ATTEMPT(node) -> i = (KEEPS(C4_TOKEN) -> found(node).floorIsUnder : me.lastFloorIsUnder)
  :: else -> i = found(node).ceiling < watched || !KEEPS(C2_CEILING)
  fi;
  me.write.record.floorIsUnder = i && (FENCE_IS_UNDER || !KEEPS(C2_FENCE));
  me.lastFloorIsUnder = !KEEPS(C4_TOKEN) && me.write.record.floorIsUnder;
  me.write.record.floorIsUnder = me.write.record.floorIsUnder && node == 0;
  /* A ceiling is never under its floor. */
  i = (IS_MY_ATTEMPT(node) && !COUNTS -> (node == 0 && !i -> watched : 0) : found(node).ceiling);
  choice = MAX(choice, i);
  prepareWrite(choice, LATEST);
  me.knowsLongLease = LONG_LEASE_WIPED && me.fence.hasLongLease;
  me.writeExpiresAt = CLOCK + LEASE_OF(me)
}

/* R1 and R2. A released ceiling is known only by its side of the watched tick. */
#define own found(me.node)
#define HAS_FALLEN \
  (own.token == RELEASED -> \
    me.node == 0 && own.ceiling < watched && watched <= me.ceiling : own.ceiling < me.ceiling)
#define PROVES_LOSS \
  (HAS_VIEW && me.hasSpan && !(SHORTCUTS && me.node == 1) && me.fence.until <= me.spanUntil && \
   (own.token == ABSENT || HAS_FALLEN || !IS_MY_SPAN(me.node) && CLOCK < me.expiresAt && !COUNTS))
#define MISSED_NO_FENCE (me.fence.follows && me.fence.follows == me.spanUntil)
#define HAS_LAPSED \
  (me.fence.until != me.spanUntil && (KEEPS(R2_SECOND) || !MISSED_NO_FENCE) && \
   me.expiresAt < (MISSED_NO_FENCE -> MAX(CLOCK + SKEW, me.fence.raisedAt) : me.fence.seenAt))
#define MAY_RENEW \
  (HAS_VIEW && me.hasSpan && !COUNTS && \
   (IS_MY_SPAN(me.node) || !KEEPS(R1_TOKEN) && own.token != ABSENT) && \
   !HAS_FALLEN && !(KEEPS(R2) && HAS_LAPSED))

/* R3 */
inline prepareRenewal() {
  me.write.record.floorIsUnder = own.floorIsUnder;
  node = me.node;
  choice = (KEEPS(R3) -> MAX(choice, own.ceiling) : choice);
  prepareWrite(choice, SPAN);
  me.writeExpiresAt = CLOCK + LEASE_OF(me)
}

/* R6, by its rows. It answers only for a tick to come, and for the span that the record shows. */
#define MAY_YIELD \
  (HAS_VIEW && me.hasWatched && watched > CLOCK && own.token == SPAN && !IS_MINE(me.node))
/* The holder's floor and the clock are both under the watched tick, so this allows for either. */
#define IS_EARLIER_HOLDER (own.ceiling < me.ceiling && own.ceiling < watched)
#define WAS_TAKEN_FAIRLY (own.ceiling >= me.ceiling && CLOCK >= me.expiresAt)
#define STARTED_PAST_FENCE \
  (me.fence.until > me.spanUntil && own.ceiling > me.fence.until && \
   (own.ceiling > CLOCK + LEASE || !KEEPS(R6_FENCE)))

inline yield() {
  me.hasWatched = IS_EARLIER_HOLDER || WAS_TAKEN_FAIRLY ||
    STARTED_PAST_FENCE && watched <= me.fence.until || !KEEPS(R6);
  assert(!isGiven || !(holder[0].hasWatched && holder[1].hasWatched))
}

/* F2's last case ends once all that the wipe took has passed, so it guards no past tick. */
#define IS_EXEMPT (AFTER_R6 || LONG_LEASE_WIPED && watched < CLOCK)

/* The promise. Whoever is given the watched tick may use it at once, or at any later time. */
inline giveWatchedTick() {
  assert(!isGiven || me.hasWatched || IS_EXEMPT);
  isGiven = true;
  me.hasWatched = true
}

/* I1 and I4: the span that was written is now this generator's. */
inline hold() {
  if
  :: me.write.record.token == LATEST ->
    renameToken(SPAN, ORPHAN);
    renameToken(LATEST, SPAN);
    me.hasWatched = me.hasWatched && !AFTER_R6
  :: else
  fi;
  renameToken(EARLIER, ORPHAN);
  me.hasSpan = true;
  me.node = me.write.node;
  me.ceiling = me.write.record.ceiling;
  me.expiresAt = me.writeExpiresAt;
  me.spanUntil = me.fence.until;
  if
  :: me.write.record.floorIsUnder && watched <= me.ceiling + !KEEPS(I1) -> giveWatchedTick()
  :: else
  fi;
  me.next = READ
}

/* C5, the first read. */
inline checkFence() {
  i = me.fence.until;
  readFence();
  me.next = (me.fence.until == i -> CHECK_HISTORY : READ)
}

#define IS_CLAIM (me.write.record.token == LATEST)
#define CHECK_FAILS \
  (IS_CLAIM -> MUST_WRITE_FENCE || TABLE_CHANGED : \
   HISTORY_CHANGED && KEEPS(R4_HISTORY) || TABLE_CHANGED && KEEPS(R4_IDENTITY))
/* The shortcut leaves this read out. That can only let more renewals count. */
#define NEEDS_LAST_CHECK (!IS_CLAIM && me.expiresAt < CLOCK + SKEW && KEEPS(R4_FENCE) && !SHORTCUTS)

/* C5, the second read, and R4, the first. */
inline checkHistory() {
  if
  :: CHECK_FAILS -> me.next = READ
  :: !CHECK_FAILS && NEEDS_LAST_CHECK -> me.next = CHECK_FENCE_LAST
  :: else -> hold()
  fi
}

/* R4, the second read. */
inline checkFenceLast() {
  if
  :: store.fence.until == me.fence.until -> hold()
  :: else -> me.next = READ
  fi
}

/* ---- Release ---- */

#define MAY_RELEASE(n) \
  (ENDINGS && me.next == READ && !me.isOperator && !COUNTS && \
   (IS_MINE(n) || !KEEPS(L2_TOKEN) && me.hasSpan && me.node == n))

/* L1 to L3. `choice` is whether the last tick is at or after the watched one. */
inline prepareRelease() {
  if
  :: !me.isStopped ->
    me.isStopped = true;
    me.stoppedAbove = choice;
    isGiven = isGiven && !(me.hasWatched && !me.stoppedAbove && KEEPS(L1));
    me.hasWatched = false
  :: else
  fi;
  i = me.stoppedAbove || KEEPS(L2_FLOOR) && IS_MINE(node) && !found(node).floorIsUnder;
  choice = (node == 0 && i -> watched : 0);
  prepareWrite(choice, RELEASED)
}

/* ---- Writing a node record ---- */

#define WOULD_SUCCEED(s, w) (stored[AT(s, w.node)].text == w.expected || !ATOMIC)

/* Record `i` is new, so a generator that waits for a fixed node starts to count again (C1). */
inline restartWatch() {
  abandonedAt[i] =
    MIN(stored[i].ceiling + server[i / NODES].lag, NOW + LEASE_OF(server[i / NODES].fence))
}

/* A write differs from every other. Only its own copies have the same text. */
inline nameText() {
  me.write.record.text = (me.write.record.text -> me.write.record.text : NEW_TEXT)
}

inline storeWrite() {
  nameText();
  i = AT(me.server, me.write.node);
  copyRecord(stored[i], me.write.record);
  stored[i].owner = self;
  restartWatch()
}

/* I3: the write returned true, so its check comes next. */
inline afterWrite() {
  if
  :: me.isStopped || me.isOperator -> me.next = READ
  :: me.write.record.token == LATEST && !me.isUnfenced && KEEPS(C5) -> me.next = CHECK_FENCE
  :: me.write.record.token == SPAN && !me.isUnfenced -> me.next = CHECK_HISTORY
  :: else -> hold()
  fi
}

/* A copy of the write stays in the network. */
inline leaveStray() {
  nameText();
  copyRecord(stray.record, me.write.record);
  stray.record.owner = self;
  stray.node = me.write.node;
  stray.expected = me.write.expected
}

/* The process ends, at any point. A new one takes its place, and reads the fence record. */
inline restart() {
  renameToken(SPAN, ORPHAN);
  renameToken(LATEST, ORPHAN);
  renameToken(EARLIER, ORPHAN);
  me.next = READ;
  me.hasSpan = false;
  me.hasWatched = false;
  me.isStopped = false;
  me.stoppedAbove = false;
  me.lastFloorIsUnder = false;
  me.hasProof = false;
  me.outdated = 0;
  me.table = 0;
  me.knowsLongLease = false;
  me.fence.exists = false;
  me.fence.until = 0;
  me.server = (overlapLeft -> OTHER : PRIMARY);
  readFence()
}
