/* What happens to the store: time passes, the replica catches up, and writes are lost. */

inline catchUp() {
  copyFence(replica.fence, primary.fence);
  replica.identity.table = primary.identity.table;
  replica.identity.outdated = primary.identity.outdated;
  replica.countedUntil = primary.countedUntil;
  replica.countedIsUnder = primary.countedIsUnder;
  for (i : 0 .. NODES - 1) {
    copyRecord(stored[AT(OTHER, i)], stored[AT(PRIMARY, i)])
  }
}

#define ANY_HOLDER(test) (test(holder[0]) || test(holder[1]) || test(holder[HOLDERS - 1]))
#define IS_WRITING_FENCE(h) (h.next == WRITE_FENCE || UPGRADE && !h.fence.exists && !h.hasProof)
#define IS_ISSUER(h) (h.isOperator && h.hasSpan)

/* S5. A wipe takes every record, so only a fence that stands or is on its way is in question. */
#define SPARES_FENCE \
  (SAME_FENCE(primary.fence, replica.fence) || \
   (primary.fence.until < NOW - primary.lag || !KEEPS(S5_STANDING)) && \
   (replica.fence.exists || LOSS == WIPE || !KEEPS(S5_FIRST)) && \
   (primary.fence.hasLongLease == replica.fence.hasLongLease || LONG_LEASE_WIPED || \
    !KEEPS(S5_LONGER)))
#define SPARES_FENCE_WRITE (LOSS != WIPE || !ANY_HOLDER(IS_WRITING_FENCE) || !KEEPS(S5_ON_ITS_WAY))
#define SPARES_EXCLUSION \
  (!ANY_HOLDER(IS_ISSUER) || !KEEPS(S5_EXCLUSION) || \
   stored[AT(PRIMARY, 0)].text == stored[AT(OTHER, 0)].text)

/* In these searches, a loss before the first fence record would be one more case of S5_FIRST. */
#define NEEDS_FIRST_FENCE (TWO_PRIMARIES || OPERATOR)

#define MAY_LOSE \
  (losses < LOSSES && \
   (LOSS == SYNCHRONOUS || SPARES_FENCE && SPARES_FENCE_WRITE && SPARES_EXCLUSION) && \
   (replica.fence.exists || !NEEDS_FIRST_FENCE))

c_code {
  static void swapServers(void) {
    SWAP(now.server[PRIMARY], now.server[OTHER]);
    for (int n = 0; n < NODES; n++) {
      SWAP(now.stored[AT(PRIMARY, n)], now.stored[AT(OTHER, n)]);
      SWAP(now.abandonedAt[AT(PRIMARY, n)], now.abandonedAt[AT(OTHER, n)]);
    }
  }
}

/* S3, S4 and S6. The replica becomes the primary, with a clock that is `choice` units behind. */
inline loseWrites() {
  losses++;
  replica.history = primary.history + (CHANGES_HISTORY && HAS_HISTORY);
  replica.lag = primary.lag + choice;
  c_code { swapServers(); };
  for (i : 0 .. NODES - 1) {
    restartWatch()
  }
  if
  :: TWO_PRIMARIES ->
    overlapLeft = OVERLAP + 1;
    for (i : 0 .. HOLDERS - 1) {
      holder[i].server = OTHER
    }
  :: !TWO_PRIMARIES -> catchUp()
  fi;
  if
  :: FENCE_BY_HAND -> fenceByHand()
  :: else
  fi
}

#define MAY_STEP_BACK \
  (losses == LOSSES && primary.fence.history == primary.history && primary.lag < CLOCK_STEP)

/* `choice` is whether the watched tick comes closer. It may wait out of reach for any time. */
inline passTime() {
  if
  :: choice -> c_code { passTime(1); }
  :: else -> c_code { passTime(0); }
  fi;
  overlapLeft = (overlapLeft -> overlapLeft - 1 : 0);
  for (i : 0 .. HOLDERS - 1) {
    holder[i].server = (overlapLeft -> holder[i].server : PRIMARY)
  }
}

inline storeStray() {
  i = AT(PRIMARY, stray.node);
  copyRecord(stored[i], stray.record);
  restartWatch()
}
