/*
 * Keeps the number of states small. After every step, `tidy` rewrites the state into one standard
 * form, so that Spin does not search two states that differ only in what no rule can read.
 */

c_code {
  extern int readtrail; /* Set by Spin while it replays a trace. */
  typedef struct Holder Holder;
  typedef struct Record Record;
  typedef unsigned long long Times; /* A set of times, one bit for each. */

  static void swap(char *a, char *b, size_t size) {
    char first[size];
    memcpy(first, a, size);
    memcpy(a, b, size);
    memcpy(b, first, size);
  }

  static int hasReplica(void) { return now.losses < LOSSES || now.overlapLeft; }
}

#define CLEAR(part) memset(&(part), 0, sizeof(part))
#define SWAP(a, b) swap((char *)&(a), (char *)&(b), sizeof(a))
#define EACH_HOLDER for (Holder *h = now.holder; h < now.holder + HOLDERS; h++)
#define EACH_SERVER for (struct Server *s = now.server; s < now.server + 2; s++)
#define EACH_PLACE for (int p = 0; p < 2 * NODES; p++)
#define EACH_STORED(statement) \
  { EACH_PLACE { Record *r = &now.stored[p]; int n = p % NODES; statement; } \
    { Record *r = &now.stray.record; int n = now.stray.node; statement; } }

#define EACH_UNTIL(f) \
  EACH_SERVER { f(s->fence.until); f(s->fence.follows); f(s->identity.outdated); } \
  EACH_HOLDER { f(h->fence.until); f(h->fence.follows); f(h->spanUntil); f(h->outdated); } \
  EACH_HOLDER { f(h->newFence.until); f(h->newFence.follows); f(h->newIdentity.outdated); } \
  EACH_SERVER { f(s->countedUntil); } \
  f(now.commandUntil);
#define EACH_SEEN_AT(f) \
  EACH_SERVER { f(s->fence.seenAt); f(s->fence.raisedAt); } \
  EACH_HOLDER { f(h->fence.seenAt); f(h->newFence.seenAt); } \
  EACH_HOLDER { f(h->fence.raisedAt); f(h->newFence.raisedAt); }
#define EACH_EXPIRY(f) EACH_HOLDER { f(h->expiresAt); f(h->writeExpiresAt); }

/* One unit passes. Zero stays zero, and a time that is already old needs no change. */
#define AGE(t) t -= (t >= OLDEST && t != FOREVER)
#define COUNT_DOWN(fence) fence.emptyFor -= fence.emptyFor > 0
c_code {
  static void passTime(int watchedToo) {
    EACH_UNTIL(AGE) EACH_SEEN_AT(AGE) EACH_EXPIRY(AGE)
    EACH_STORED(AGE(r->ceiling))
    EACH_HOLDER { AGE(h->ceiling); AGE(h->write.record.ceiling); }
    EACH_PLACE AGE(now.abandonedAt[p]);
    EACH_SERVER COUNT_DOWN(s->fence);
    EACH_HOLDER { COUNT_DOWN(h->fence); COUNT_DOWN(h->newFence); }
    if (watchedToo) AGE(now.watched);
  }
}

/*
 * An old time is only ever compared. So each becomes the number of old landmarks at or before it,
 * which keeps every comparison with a landmark exact. The landmarks for an expiry are the `seenAt`
 * times. For the rest they are the watched tick and the `until` times.
 *
 * An old ceiling keeps only its side of the watched tick. Two old ceilings can then look equal, so
 * that R1 lets a renewal through which the code would stop. That only adds behaviour.
 */
#define MARK(t) marks |= 1ULL << t
#define RANK(t) t = rankOf(t, marks)
#define SIDE(t, node) if (t < OLDEST) t = node == 0 && t >= watchedBefore ? now.watched : 0
c_code {
  static int rankOf(int time, Times marks) {
    if (time == 0 || time >= OLDEST) return time;
    int rank = __builtin_popcountll(marks & ((2ULL << time) - 2));
    if (rank >= OLDEST - 1) abort(); /* OLDEST leaves too little room. */
    return rank;
  }

  static void forgetThePast(void) {
    int watchedBefore = now.watched;
    Times marks = 0;
    MARK(now.watched); EACH_UNTIL(MARK)
    RANK(now.watched); EACH_UNTIL(RANK)
    EACH_STORED(SIDE(r->ceiling, n))
    EACH_HOLDER { SIDE(h->ceiling, h->node); SIDE(h->write.record.ceiling, h->write.node); }

    marks = 0;
    EACH_SEEN_AT(MARK)
    EACH_SEEN_AT(RANK) EACH_EXPIRY(RANK)
  }
}

/* Texts are numbered in a fixed order. A write that expects a text that is gone for good fails. */
#define NUMBER(r) if ((r)->text) (r)->text = number[(r)->text] ?: (number[(r)->text] = ++count)
c_code {
  static void numberTexts(void) {
    unsigned char number[NEW_TEXT + 1] = {0}, count = 0;
    EACH_STORED(NUMBER(r))
    EACH_HOLDER if (h->next == WRITE_NODE) NUMBER(&h->write.record); else h->write.record.text = 0;

    now.stray.expected = number[now.stray.expected];
    if (!now.stray.expected) CLEAR(now.stray);
    EACH_HOLDER {
      h->write.expected = h->next == WRITE_NODE ? number[h->write.expected] : 0;
      if (h->next == WRITE_NODE && !h->write.expected && ATOMIC) h->next = READ;
    }
  }
}

/* Clears each value that will be written before it is read again. */
c_code {
  static void clearUnused(void) {
    if (!hasReplica()) CLEAR(now.server[OTHER]);
    if (!now.overlapLeft) now.server[OTHER].history = now.server[OTHER].lag = 0;
    EACH_PLACE {
      int isReplica = p >= NODES && !now.overlapLeft;
      if (isReplica || now.abandonedAt[p] < NOW) now.abandonedAt[p] = 0;
    }

    EACH_HOLDER {
      /* With no loss to come, a write that expects an earlier fence record fails. */
      int isRefused = !hasReplica() && !SAME_FENCE(h->fence, now.server[PRIMARY].fence);
      if (h->next == WRITE_FENCE && isRefused) h->next = READ;
      if (h->next != WRITE_FENCE) CLEAR(h->newFence);
      if (h->next < READ_FOR_IDENTITY) { CLEAR(h->newIdentity); h->expectedTable = 0; }
      if (h->next == READ) { CLEAR(h->write); h->writeExpiresAt = 0; }
      if (h->next != WRITE_NODE) h->write.record.owner = 0;
      if (h->fence.until > h->outdated) h->hasProof = 0;
      if (h->isStopped) { h->hasSpan = h->hasProof = 0; CLEAR(h->fence); }
      if (!h->hasProof) h->outdated = 0;
      if (!h->hasSpan) h->node = h->ceiling = h->expiresAt = h->spanUntil = 0;
    }

    EACH_STORED({
      if (r->token == LATEST && now.holder[r->owner].next == READ) r->token = EARLIER;
      if (r->token < SPAN) r->owner = 0;
      if (r->token < EXCLUDED) r->floorIsUnder = 0;
    })
  }
}

/*
 * Where every loss changes the history, some steps have a result that is known in advance, and some
 * values cannot matter. This relies on the rules, so it is an option.
 */
c_code {
  /* Node 1 has no watched tick, so every write to it may succeed. */
  static void mergeTextsOfNode1(void) {
    EACH_STORED(if (n && r->text) r->text = NEW_TEXT - 1)
    EACH_HOLDER if (h->write.node) h->write.expected = NEW_TEXT - 1;
  }

  static void takeShortcuts(void) {
    int tokens[HOLDERS] = {0};
    EACH_STORED(if (n && r->text && r->token != SPAN && r->token != LATEST) r->token = ORPHAN)
    EACH_STORED(if (r->token >= SPAN) tokens[r->owner] |= 1 << r->token)

    EACH_HOLDER {
      struct Server *s = &now.server[h->server];
      int mine = tokens[h - now.holder];
      Record *written = &h->write.record;
      int isChecking = h->next == CHECK_FENCE || h->next == CHECK_HISTORY;
      int isOutdated = h->fence.history != s->history;
      int isFenced = s->fence.history == s->history;

      /* A check fails once the history has changed. */
      if (isOutdated && isChecking) h->next = READ;
      if (isOutdated) h->writeExpiresAt = 0;
      /* A span is of no use if its token is gone for good, unless it has the watched tick. */
      int givesWatched = written->floorIsUnder && now.watched <= written->ceiling;
      if (isChecking && !(mine >> written->token & 1) && !givesWatched) h->next = READ;
      int mayRenew = mine >> SPAN & 1 || (h->next != READ && written->token == SPAN);
      /* A generator with no such span counts as a new one, which makes the test stricter. */
      if (!mayRenew) h->hasSpan = h->hasWatched = 0;

      /* A generator whose next view must fail reads the fence record again. So does a new one. */
      int isDone = h->isStopped && !mine && h->next == READ;
      if (isDone) h->isStopped = h->stoppedAbove = 0;
      if (isDone || (h->next == READ && !h->isStopped && isOutdated && isFenced)) {
        memcpy(&h->fence, &s->fence, sizeof h->fence);
      }

      /* Node 1 needs no times either: it may always be claimed or renewed. */
      if (h->node) {
        h->ceiling = h->expiresAt = 0;
        h->spanUntil = h->fence.until;
      }
      if (h->write.node) h->writeExpiresAt = written->ceiling = 0;

      /* After the last fence, R2 cannot stop a span that was written behind it. */
      if (now.losses == LOSSES && h->server == PRIMARY && !isOutdated) {
        h->writeExpiresAt = 0;
        if (h->spanUntil == h->fence.until) h->expiresAt = 0;
      }
    }
  }
}

/* For a trace. Times are in units from now. */
c_code {
  static void printTime(const char *label, int time) {
    if (time == FOREVER) printf("%s never", label);
    else if (time < OLDEST) printf("%s past", label);
    else printf("%s %+d", label, time - NOW);
  }

  static void printState(void) {
    const char *tokens[] = {
      "none", "orphan", "released", "excluded", "lifted", "span", "claim", "attempt"
    };
    printTime("      watched tick", now.watched);
    printTime(", fence", now.server[PRIMARY].fence.until);
    EACH_PLACE {
      Record *r = &now.stored[p];
      if (!r->text) continue;
      printTime(p < NODES ? "; primary: ceiling" : "; other server: ceiling", r->ceiling);
      printf(", token %s", tokens[r->token]);
      if (r->token >= SPAN) printf(" of %d", r->owner);
    }
    printf("\n");
  }
}

/* Generators that swap places behave the same, so they are kept sorted. */
c_code {
  static void sortHolders(void) {
    int owned[HOLDERS] = {0}, place = 1;
    EACH_STORED({ if (r->token >= SPAN) owned[r->owner] |= place; place *= 2; })

    for (int end = HOLDERS - 1; end > 0; end--) {
      for (int a = 0, b = 1; a < end; a++, b++) {
        int order = owned[a] - owned[b] ?: memcmp(&now.holder[a], &now.holder[b], sizeof(Holder));
        if (order <= 0) continue;
        SWAP(now.holder[a], now.holder[b]);
        SWAP(owned[a], owned[b]);
        EACH_STORED(if (r->token >= SPAN && (r->owner == a || r->owner == b)) r->owner ^= a ^ b)
      }
    }
  }

  static void tidyState(void) {
    if (!hasReplica()) for (int n = 0; n < NODES; n++) CLEAR(now.stored[AT(OTHER, n)]);
    if (SHORTCUTS && NODES > 1) mergeTextsOfNode1();
    numberTexts();
    if (SHORTCUTS) takeShortcuts();
    clearUnused();
    forgetThePast();
    if (!TRACE) sortHolders();
    if (TRACE && readtrail) printState();
  }
}

inline tidy() {
  i = 0;
  node = 0;
  choice = 0;
  c_code { tidyState(); }
}
