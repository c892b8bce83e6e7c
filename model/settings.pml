/* What a search can choose, with -DNAME=VALUE. searches.js has the choices that are run. */

/* ---- The size ---- */

#ifndef HOLDERS
#define HOLDERS 2 /* Generators alive at one time: 2 or 3. A new one replaces each that ends. */
#endif
#ifndef NODES
#define NODES 1 /* 1 or 2. */
#endif
#ifndef LOSSES
#define LOSSES 1 /* How often the store can lose writes. */
#endif
#ifndef LEASE
#define LEASE 2 /* Units of time in a lease. */
#endif

/* ---- The store ---- */

#define FAILOVER 0    /* Back to an earlier state, with a new history. */
#define RESTORE 1     /* Back to an earlier state, with the same history. */
#define WIPE 2        /* Back to empty, with the same history. */
#define SYNCHRONOUS 3 /* To a replica that has every acknowledged write, with the same history. */
#define DUMP 4        /* Back to an earlier state, with the same history and a new identity. */
#define MOVED_DUMP 5  /* Back to an earlier state, with a new history and a new identity. */
#ifndef LOSS
#define LOSS FAILOVER
#endif
#define CHANGES_HISTORY (LOSS == FAILOVER || LOSS == MOVED_DUMP)
#define CHANGES_IDENTITY (LOSS == DUMP || LOSS == MOVED_DUMP)
#ifndef ATOMIC
#define ATOMIC 1 /* 0 breaks S1: a write succeeds whatever the record is. */
#endif
#ifndef HAS_HISTORY
#define HAS_HISTORY 1
#endif
#ifndef CLOCK_BACK
#define CLOCK_BACK 0 /* A loss can set the store's clock back by this many units. */
#endif
#ifndef CLOCK_STEP
#define CLOCK_STEP 0 /* Once the last loss has its fence, the clock can go back this many units. */
#endif
#ifndef ANY_CLOCK
#define ANY_CLOCK 0 /* The store's clock is so wrong that any node can look free. */
#endif
#ifndef OVERLAP
#define OVERLAP (-1) /* The old primary takes writes for this many more units. Needs LOSSES=1. */
#endif
#define TWO_PRIMARIES (OVERLAP >= 0)
#ifndef MOVE_BACK
#define MOVE_BACK 0 /* A generator can return from the new primary to the old one. */
#endif
#ifndef STRAYS
#define STRAYS 0 /* A write can arrive after its sender has gone on, or arrive twice. */
#endif

/* ---- The generators ---- */

#ifndef ENDINGS
#define ENDINGS 1 /* They can crash, and release their nodes. */
#endif
#ifndef SKEW
#define SKEW 0 /* lease.maxSkewMs. A larger one only stops more renewals. */
#endif
#ifndef STRICT
#define STRICT 0 /* lease.fence is 'strict'. */
#endif
#ifndef UNFENCED
#define UNFENCED 0 /* This many have lease.fence 'off'. */
#endif
#ifndef MIXED_LEASES
#define MIXED_LEASES 0 /* One has a lease twice as long. */
#endif
#ifndef LONG_LEASE_WIPED
#define LONG_LEASE_WIPED 0 /* A wipe takes a fence record that has the long lease. */
#endif
#ifndef UNAWARE_WAIT
#define UNAWARE_WAIT 0 /* One that does not know of the long lease may fence, but not claim. */
#endif
#ifndef MISREADS
#define MISREADS 0 /* One reads another history than the rest, so fences pile up. */
#endif
#ifndef NEWCOMERS_WAIT
#define NEWCOMERS_WAIT 0 /* After a wipe, one that knew the fence record acts first. */
#endif
#ifndef UPGRADE
#define UPGRADE 0 /* The namespace starts with pins and node records, but no fence record. */
#endif
#ifndef COUNTS
#define COUNTS 0 /* The layout has no timestamp. A time then stands for its mark (B2). */
#endif
#ifndef HAS_MARKS
#define HAS_MARKS 1 /* With 0, the sequence is too narrow for marks. Needs COUNTS and WATCHED. */
#endif
#ifndef AFTER_R6
#define AFTER_R6 0 /* Ask only whether a holder that has applied R6 still shares a future tick. */
#endif
#ifndef CLONE
#define CLONE 0 /* A running one can be copied. */
#endif

/* ---- The operator ---- */

#ifndef FENCE_BY_HAND
#define FENCE_BY_HAND 0 /* The fence command runs after a loss, before any generator's call. */
#endif
#ifndef VALUES
#define VALUES 0 /* How often the operator can run `fence --above`: up to 3 times. */
#endif
#ifndef VALUE_TOO_LOW
#define VALUE_TOO_LOW 0 /* The operator gives a value under one that is in use. */
#endif
#ifndef OPERATOR
#define OPERATOR 0 /* One of the holders is an operator, who excludes and includes node 0. */
#endif
#ifndef WRITES_BACK
#define WRITES_BACK 0 /* Replicas write exclusions back. */
#endif
#ifndef ISSUER_LAG
#define ISSUER_LAG 0 /* The other issuer's clock can be this many units behind the store's. */
#endif
#ifndef INCLUDE_IN_PAST
#define INCLUDE_IN_PAST 0 /* The clocks are far behind at an inclusion, and no other issuer runs. */
#endif

/* ---- The switches: -DBROKEN=R2 turns rule R2 of docs/reviewers/protocol.md off ---- */

mtype = {
  S5_FIRST, S5_STANDING, S5_LONGER, S5_ON_ITS_WAY, S5_EXCLUSION,
  P2, I1, I3,
  C1, C2_CEILING, C2_FENCE, C4_TOKEN, C5,
  R1_TOKEN, R2, R2_SECOND, R2_RAISED_AT, R3, R4_HISTORY, R4_FENCE, R4_IDENTITY, R6, R6_FENCE,
  L1, L2_FLOOR, L2_TOKEN,
  F2_HISTORY, F2_PROOF, F2_LONGER, F2_LONGER_END, F3_LENGTH, F3_LONGEST, F3_STEP, F3_SEEN_AT,
  F4, F5, F8, F8_LEAST, F9,
  X2, X2_SKEW, X3_FENCE, X3_HISTORY, X4, X4_EARLIER, X6, X7, X7_FENCE,
  B3_NO_MARKS, B4
};
#ifdef ALSO_BROKEN /* For two rules of which either is enough. */
#define KEEPS(rule) (BROKEN != rule && ALSO_BROKEN != rule)
#elif defined(BROKEN)
#define KEEPS(rule) (BROKEN != rule)
#else
#define KEEPS(rule) true
#endif

/* ---- The search ---- */

#ifndef SHORTCUTS
#define SHORTCUTS 0 /* See takeShortcuts in reduce.pml. Only for failovers, with no rule off. */
#endif
#ifndef CHECKS_AT_ONCE
#define CHECKS_AT_ONCE 0 /* Nothing comes between a write and its check. See `acknowledge`. */
#endif
#ifndef SPARE_FENCES
#define SPARE_FENCES 0 /* Room for more fences than one for each loss. */
#endif
#ifndef SEEKS_DUPLICATE
#define SEEKS_DUPLICATE 0 /* Leave out a fence that has no room, instead of failing the search. */
#endif
#ifndef WATCHED
#define WATCHED 0 /* To find a duplicate sooner, watch only the tick this far from the start, */
#define UNITS 0   /* and let only this many units pass. */
#endif
#ifndef TRACE
#define TRACE 0 /* Print the records after each step, and keep each generator's number. */
#endif

/* ---- What follows from these ---- */

#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define MIN(a, b) ((a) < (b) -> (a) : (b))

/* As leaseTiming() rounds them. */
#define HEADROOM(lease) (((lease) + 2) / 3)
#define MAX_LEAD(lease) ((lease) * 4 / 3)
#define PAST_FENCE(lease) ((lease) / 2)
#define FENCE_LENGTH(lease) (KEEPS(F3_LENGTH) -> ((lease) * 3 + 1) / 2 : MAX_LEAD(lease) - 1)
#define MAX_FENCE(lease) ((lease) * 4)

#define LONG_LEASE (LEASE + MIXED_LEASES * LEASE)
#define LEASE_OF(x) (LEASE + x.hasLongLease * LEASE)

/* Time is relative: the present is always NOW, and every other time moves down. */
#define OLDEST 10 /* Under this, a time keeps only its order. 0 is before everything. */
#define NOW (OLDEST + CLOCK_BACK * LOSSES + CLOCK_STEP + ISSUER_LAG)
#define FOREVER 63

/* The first time that no ceiling or fence can have reached. Assertions check that none has. */
#define PAST_FENCES(count) (NOW + FENCE_LENGTH(LONG_LEASE) + (count) * PAST_FENCE(LONG_LEASE) + 1)
#define REACH_AFTER(lost) \
  (SPARE_FENCES -> PAST_FENCES(LOSSES + SPARE_FENCES) : \
   ((lost) -> PAST_FENCES(lost) : NOW + MAX_LEAD(LONG_LEASE) + 1))
#define REACH REACH_AFTER(losses)
