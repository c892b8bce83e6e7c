/*
 * The protocol of docs/reviewers/protocol.md, for Spin. docs/reviewers/proof.md says what the model covers and leaves
 * out. This file lists every step that can happen; Spin tries them in every order.
 */

#include "settings.pml"
#include "state.pml"
#include "reduce.pml"
#include "generator.pml"
#include "operator.pml"
#include "store.pml"

/* A step is one indivisible move, which can happen whenever its condition holds. */
#define FINISH(text, action) d_step { printf(text, self); action; tidy() }
#define STEP(condition, text, action) d_step { condition; printf(text, self); action; tidy() }
#define SOME_NODE(test) if :: test(0) -> node = 0 :: NODES > 1 && test(NODES - 1) -> node = 1 fi

/* A generator that has nothing to lose gains nothing from a restart. */
#define OWNS(record) (record.token >= SPAN && record.owner == self)
#define IS_NEW \
  (SHORTCUTS && (!overlapLeft || me.server == OTHER) && \
   me.next == READ && !me.hasSpan && !me.isStopped && !OWNS(stray.record) && \
   !OWNS(stored[0]) && !OWNS(stored[1]) && !OWNS(stored[NODES]) && !OWNS(stored[2 * NODES - 1]))

#define MAY_END (ENDINGS && !IS_NEW && !me.isOperator)
#define MAY_READ_FENCE (me.next == READ && !me.isStopped && !SAME_FENCE(me.fence, store.fence))
#define MAY_WRITE (me.next == WRITE_NODE && WOULD_SUCCEED(me.server, me.write))
#define MAY_PREPARE_FENCE \
  (IS_RUNNING && MUST_WRITE_FENCE && !TABLE_CHANGED && !(NEWCOMERS_WAIT && losses && !me.hasProof))

/*
 * A check only reads, and the generator does nothing else meanwhile. So a check that passes later
 * would pass now, and one that fails later is like a lost reply. CHECKS_AT_ONCE makes use of that.
 * It does not hold with MOVE_BACK, where the check can reach another server than the write.
 */
inline acknowledge() {
  storeWrite();
  if
  :: LOSS == SYNCHRONOUS && KEEPS(I3) -> catchUp()
  :: else
  fi;
  afterWrite();
#if CHECKS_AT_ONCE
  if :: me.next == CHECK_FENCE -> checkFence() :: else fi;
  if :: me.next == CHECK_HISTORY -> checkHistory() :: else fi;
  if :: me.next == CHECK_FENCE_LAST -> checkFenceLast() :: else fi
#endif
}

inline setUp() {
  for (i : 0 .. 2 * NODES - 1) {
    stored[i].text = 1 + i % NODES;
    server[i / NODES].history = HAS_HISTORY
  }
  primary.fence.exists = LONG_LEASE_WIPED;
  primary.fence.hasLongLease = LONG_LEASE_WIPED;
  primary.fence.history = LONG_LEASE_WIPED * HAS_HISTORY;
  for (i : 0 .. HOLDERS - 1) {
    copyFence(holder[i].fence, primary.fence);
    holder[i].isUnfenced = i < UNFENCED;
    holder[i].hasProof = STRICT && !UPGRADE && !primary.fence.exists
  }
  primary.hasPins = UPGRADE;
  primary.hasOtherRecord = UPGRADE;
  watched = (WATCHED -> NOW + WATCHED : REACH);
  holder[0].hasLongLease = MIXED_LEASES;
  holder[0].misreads = MISREADS;
  holder[0].isOperator = OPERATOR
}

proctype generator() {
  byte i, node, choice; /* Scratch values, which are 0 between steps. */
  do
  :: STEP(MAY_READ_FENCE, "%d reads the fence record\n", readFence())
  :: STEP(MAY_PREPARE_FENCE, "%d reads, and prepares a new fence record\n", prepareFence())
  :: STEP(me.next == WRITE_FENCE, "%d writes the fence record\n", writeFence())
  :: STEP(PROVES_LOSS, "%d reads its record, which proves a loss\n", proveLoss(me.spanUntil))
  :: atomic {
      SOME_NODE(MAY_CLAIM);
      chooseCeiling(me.fence.until);
      FINISH("%d reads, and prepares a claim\n", prepareClaim())
    }
  :: atomic {
      MAY_RENEW;
      chooseCeiling(0);
      FINISH("%d reads, and prepares a renewal\n", prepareRenewal())
    }
  :: atomic {
      SOME_NODE(MAY_RELEASE);
      if :: choice = false :: watched < REACH && !me.isStopped -> choice = true fi;
      FINISH("%d stops, reads, and prepares a release\n", prepareRelease())
    }
  :: STEP(MAY_WRITE, "%d writes, and gets true\n", acknowledge())
  :: STEP(me.next == CHECK_FENCE, "%d checks the fence\n", checkFence())
  :: STEP(me.next == CHECK_HISTORY && !me.isOperator, "%d checks the history\n", checkHistory())
  :: STEP(me.next == CHECK_FENCE_LAST, "%d checks the fence\n", checkFenceLast())

  /* Faults. A refused write, an error and a timeout all end in giving up. */
  :: STEP(me.next != READ, "%d gives up\n", me.next = READ)
  :: STEP(MAY_WRITE, "%d writes, but the reply is lost\n", storeWrite(); me.next = READ)
  :: STEP(MAY_END, "%d ends, and a new process starts\n", restart())
#if STRAYS
  :: STEP(MAY_WRITE, "%d writes, gets no reply, and sends the write again\n", storeWrite())
  :: STEP(me.next == WRITE_NODE, "%d has a copy of its write held up\n", leaveStray())
#endif
#if TWO_PRIMARIES
  :: STEP(overlapLeft && me.server == OTHER, "%d moves to the new primary\n", me.server = PRIMARY)
  :: STEP(overlapLeft && MOVE_BACK, "%d moves back to the old primary\n", me.server = OTHER)
#endif
#if CHANGES_IDENTITY
  :: STEP(IS_RUNNING && TABLE_CHANGED, "%d reads the identity record\n", readIdentity())
  :: STEP(me.next == READ_FOR_IDENTITY, "%d prepares an identity record\n", prepareIdentity())
  :: STEP(me.next == WRITE_IDENTITY, "%d writes the identity record\n", writeIdentity())
#endif
#if AFTER_R6
  :: STEP(MAY_YIELD, "%d reads another holder's record\n", yield())
#endif
#if CLONE
  :: STEP(me.hasWatched, "%d is cloned\n", me.hasWatched = false; giveWatchedTick())
#endif

#if OPERATOR
  :: STEP(MAY_EXCLUDE, "%d reads, and prepares an exclusion\n", prepareExclusion())
  :: STEP(MAY_CONFIRM, "%d checks the fence\n", readFence(); me.next = CHECK_HISTORY)
  :: STEP(me.next == CHECK_HISTORY && me.isOperator, "%d checks the history\n", confirmExclusion())
  :: STEP(ISSUER_REACHES_WATCHED, "%d has the other issuer use the tick\n", giveWatchedTick())
  :: STEP(MAY_INCLUDE, "%d reads, and prepares an inclusion\n", prepareInclusion())
#endif
  od
}

#define EVENT(text, action) d_step { printf(text); action; tidy() }
#define EVENT_IF(condition, text, action) d_step { condition; printf(text); action; tidy() }
#define MAY_PIN (primary.hasStrictMark || !KEEPS(P2))

init {
  byte i, node, choice;
  atomic {
    d_step { setUp(); tidy() };
    for (i : 1 .. HOLDERS) {
      run generator()
    }
    i = 0
  }
  do
  :: atomic {
      if
      :: !WATCHED || watched > NOW + WATCHED - UNITS -> choice = true
      :: !WATCHED && watched == REACH
      fi;
      EVENT("One unit of time passes\n", passTime())
    }
  :: d_step {
      losses < LOSSES && LOSS != WIPE;
      printf("The replica catches up\n");
      catchUp();
      tidy()
    }
  :: atomic {
      MAY_LOSE;
      /* A loss extends the reach of ceilings, so a tick that was beyond it may now be in it. */
      do
      :: !WATCHED && watched >= REACH && watched < REACH_AFTER(losses + 1) -> watched++
      :: break
      od;
      do :: choice < CLOCK_BACK -> choice++ :: break od;
      EVENT("The store loses what the replica does not have\n", loseWrites())
    }
#if CLOCK_STEP
  :: EVENT_IF(MAY_STEP_BACK, "The store's clock goes back one unit\n", primary.lag++)
#endif
#if VALUES
  :: EVENT_IF(MAY_GIVE_VALUE, "The operator raises a fence for a value\n", fenceForValue())
  :: EVENT_IF(commandUntil, "The operator stores the value\n", storeValue())
#endif
#if UPGRADE
  :: EVENT_IF(losses, "A new process writes the mark\n", primary.hasStrictMark = true)
  :: EVENT_IF(MAY_PIN, "A new process writes the pins\n", primary.hasPins = true)
  :: EVENT_IF(losses, "A claim of another node arrives late\n", primary.hasOtherRecord = true)
#endif
#if OPERATOR
  :: EVENT_IF(MAY_REMEMBER, "A replica sees the exclusion\n", remember())
  :: EVENT_IF(MAY_WRITE_BACK, "A replica writes the exclusion back\n", writeBack())
#endif
#if STRAYS
  :: d_step {
      stray.expected && WOULD_SUCCEED(PRIMARY, stray);
      printf("The write that was held up arrives\n");
      storeStray();
      tidy()
    }
#endif
  od
}
