/* The state of the model. */

#define TIME(name) unsigned name : 6

typedef Fence {
  bit exists;
  bit hasLongLease;
  unsigned history : 3; /* 0 is none. */
  unsigned emptyFor : 3; /* For the fence of an empty store, the units left of F2's last case. */
  TIME(until);
  TIME(seenAt); /* With SKEW added, as R2 uses it. */
  TIME(raisedAt); /* With SKEW added, if `until` tells it and a clock can go back. Or 0. */
  TIME(follows) /* `seenAt` again if that is the end of the earlier fence, and otherwise 0. */
};

/* A token is known by what it means to its owner. */
#define ABSENT 0   /* There is no record. */
#define ORPHAN 1   /* No generator that is alive knows the token. */
#define RELEASED 2
#define EXCLUDED 3
#define LIFTED 4   /* An exclusion after its node was included again. */
#define SPAN 5     /* The token of the owner's span. */
#define LATEST 6   /* The token of the claim that the owner is making. */
#define EARLIER 7  /* The token of an earlier attempt. */

typedef Record {
  TIME(ceiling);
  unsigned token : 3;
  unsigned owner : 2;
  bit floorIsUnder;    /* Whether the token's floor, or earlier ceiling, is under the watched tick. */
  unsigned text : 4    /* Stands for the stored bytes, which compare-and-set compares. */
};
#define NEW_TEXT 15

typedef Write {
  Record record;
  bit node;
  unsigned expected : 4 /* A text, or 0 if there is no write. */
};

/* The identity record. A table's identity is the number of dumps that were loaded before it. */
typedef Identity {
  unsigned table : 2;
  TIME(outdated) /* One less than `least`. The first table has none. */
};

typedef Server {
  Fence fence;
  Identity identity;
  bit hasPins;
  bit hasStrictMark;
  bit hasOtherRecord; /* Of some node that is not in the model. */
  TIME(countedUntil); /* The record `counted`: the end of its fence, or 0, */
  bit countedIsUnder; /* and whether its value is under the watched one. */
  unsigned history : 3;
  unsigned lag : 3 /* How far its clock is behind NOW. */
};

/* What a generator does next. */
#define READ 0
#define WRITE_FENCE 1
#define WRITE_NODE 2
#define CHECK_FENCE 3
#define CHECK_HISTORY 4
#define CHECK_FENCE_LAST 5
#define READ_FOR_IDENTITY 6
#define WRITE_IDENTITY 7

typedef Holder {
  unsigned next : 3;
  bit server;
  bit isUnfenced;
  bit hasLongLease;
  bit isOperator;
  bit hasWatched;       /* It has been given the watched tick, and may have used it. */
  bit isStopped;
  bit stoppedAbove;     /* Its last tick is the watched one, or a later one. */
  bit lastFloorIsUnder; /* The floor of the latest attempt, or the other issuer's. */
  bit hasProof;         /* It knows of a loss that a fence ending at `outdated` does not cover. */
  TIME(outdated);

  bit hasSpan;
  bit node;
  TIME(ceiling);
  TIME(expiresAt);
  TIME(spanUntil);      /* The fence behind which the span was last written. */

  bit knowsLongLease;   /* Its last view had the long lease. */
  bit misreads;

  unsigned table : 2;         /* The identity that it last found in the identity record. */
  unsigned expectedTable : 2;
  Identity newIdentity;

  TIME(writeExpiresAt);
  Write write;
  Fence fence;          /* As it was last read. */
  Fence newFence
};

#define PRIMARY 0
#define OTHER 1 /* The replica. While two primaries overlap, it is the old primary. */

#define AT(s, n) ((s) * NODES + (n))

Server server[2];
#define primary server[PRIMARY]
#define replica server[OTHER]
Record stored[2 * NODES];
byte abandonedAt[2 * NODES]; /* After this, the record has expired or not changed for a lease. */
Holder holder[HOLDERS];
Write stray; /* A write that is on its way, although nobody waits for it. */

TIME(watched);            /* One tick on node 0. It can be any, so it stands for all. */
bit isGiven;              /* Whether somebody has been given it. */
bit knowsExclusion;       /* Some replica has seen an exclusion, */
bit knownIsUnder;         /* whose earlier ceiling is under the watched tick. */
bit isTooFar;             /* Whether a fence ends further ahead than F9 allows. */
TIME(commandUntil);       /* The fence of a `fence --above` that has yet to store its value, */
bit commandIsUnder;       /* and whether that value is under the watched one. */
unsigned commands : 2;
unsigned losses : 2;
unsigned overlapLeft : 4; /* One more than the units that the old primary has left, or 0. */

#define SAME_FENCE(a, b) \
  (a.exists == b.exists && a.history == b.history && a.until == b.until && \
   a.seenAt == b.seenAt && a.follows == b.follows && a.hasLongLease == b.hasLongLease)

inline copyFence(to, from) {
  to.exists = from.exists;
  to.hasLongLease = from.hasLongLease;
  to.history = from.history;
  to.emptyFor = from.emptyFor;
  to.until = from.until;
  to.seenAt = from.seenAt;
  to.raisedAt = from.raisedAt;
  to.follows = from.follows
}

inline copyRecord(to, from) {
  to.ceiling = from.ceiling;
  to.token = from.token;
  to.owner = from.owner;
  to.floorIsUnder = from.floorIsUnder;
  to.text = from.text
}

#define self (_pid - 1)
#define RENAME_IN(record, from, to) \
  record.token = (record.token == from && record.owner == self -> to : record.token)

/* One of this generator's tokens now means something else to it. */
inline renameToken(from, to) {
  for (i : 0 .. 2 * NODES - 1) {
    RENAME_IN(stored[i], from, to)
  }
  RENAME_IN(stray.record, from, to)
}
