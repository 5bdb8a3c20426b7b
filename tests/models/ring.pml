/* A P's run queue: its owner against two thieves.
 *
 * Mirrors src/sched/ring.[ch]; enqueue_locally, share_everything and ready_next in ready.[ch];
 * processor_take in processor.h; steal_half and steal_by_seizing in steal.c. A seizure is a lock
 * here, which loan.pml justifies.
 *
 * Each goroutine is taken exactly once, and the ring never holds more than RING_SIZE. */
#include "common.inc"

#define WITHOUT_OWNERS_CAS MUTATION(1)
#define WITHOUT_THIEFS_CAS MUTATION(2)
#define WITHOUT_LENGTH_CHECK MUTATION(3)
#define WITHOUT_RELEASE_OF_TAIL MUTATION(4)
#define WITHOUT_SPILL MUTATION(5)
#define WITHOUT_COUNTING_THIEVES MUTATION(6)
#define WITHOUT_THIEFS_RECHECK MUTATION(7)
#define WITHOUT_CLOSERS_FENCE MUTATION(8)
#define WITHOUT_RELEASE_AT_OPENING MUTATION(9)
#define WITHOUT_SEIZING MUTATION(10)

#define RING_SIZE 4
#define GOROUTINES 6
#define ALREADY_QUEUED 3
#define CLOSINGS 1

Cell head, is_closed;
Cell slots[RING_SIZE];
byte tail, thieves, runnext;
bool is_held; /* the P */
byte were_taken;

inline take(g) {
    assert(g != 0 && !(were_taken & (1 << g)));
    were_taken = were_taken | (1 << g);
    g = 0
}

inline load_head() {
    atomic { may_drain(head); seen_head = SEEN(head) }
}

inline load_slot(index, g) {
    atomic { may_drain(slots[(index) % RING_SIZE]); g = SEEN(slots[(index) % RING_SIZE]) }
}

inline ring_take_half() {
    do
    :: load_head();
       count = tail - seen_head;
       if
       :: count > RING_SIZE && !WITHOUT_LENGTH_CHECK
       :: else ->
          atomic { count = count - count / 2; assert(count <= RING_SIZE / 2) }
          if
          :: count == 0 -> break
          :: count == 1 -> load_slot(seen_head, first)
          :: count == 2 -> load_slot(seen_head, first); load_slot(seen_head + 1, second)
          fi;
          atomic {
              may_drain(head);
              if
              :: SEEN(head) == seen_head || WITHOUT_THIEFS_CAS ->
                 store_now(head, seen_head + count);
                 take(first);
                 if
                 :: count == 2 -> take(second)
                 :: else
                 fi;
                 break
              :: else -> first = 0; second = 0
              fi
          }
       fi
    od;
    atomic { count = 0; seen_head = 0 }
}

inline enqueue_locally(g) {
    if
    :: tail - head.latest == RING_SIZE && !WITHOUT_SPILL -> ring_take_half()
    :: else
    fi;
    atomic { store(slots[tail % RING_SIZE], g); g = 0 }
    atomic {
        fence_unless(WITHOUT_RELEASE_OF_TAIL, slots[tail % RING_SIZE]);
        tail++;
        assert(tail - head.latest <= RING_SIZE)
    }
}

inline ring_pop() {
    do
    :: load_head();
       if
       :: seen_head == tail -> break
       :: else ->
          load_slot(seen_head, first);
          atomic {
              if
              :: SEEN(is_closed) || WITHOUT_OWNERS_CAS ->
                 store(head, seen_head + 1); take(first); break
              :: else ->
                 if
                 :: SEEN(head) == seen_head -> store_now(head, seen_head + 1); take(first); break
                 :: else -> first = 0
                 fi
              fi
          }
       fi
    od;
    seen_head = 0
}

inline ring_open() {
    atomic {
        if
        :: !WITHOUT_RELEASE_AT_OPENING -> drain(head)
        :: else
        fi;
        store_now(is_closed, false)
    }
}

inline ring_close() {
    atomic {
        store(is_closed, true);
        fence_unless(WITHOUT_CLOSERS_FENCE, is_closed)
    }
    if
    :: thieves > 0 && !WITHOUT_COUNTING_THIEVES -> ring_open()
    :: else
    fi
}

inline processor_take() {
    if
    :: runnext != 0 -> first = runnext; atomic { runnext = 0; take(first) }
    :: else -> ring_pop()
    fi
}

proctype owner() {
    byte seen_head, count, first, second, displaced;
    byte made = ALREADY_QUEUED, closings;
    do
    :: lock(is_held);
       if
       :: made < GOROUTINES ->
          atomic { made++; displaced = runnext; runnext = made }
          if
          :: displaced != 0 -> enqueue_locally(displaced)
          :: else
          fi
       :: runnext != 0 || tail != head.latest -> processor_take()
       :: closings < CLOSINGS -> closings++; ring_close()
       :: SEEN(is_closed) -> ring_open()
       :: made == GOROUTINES && runnext == 0 && tail == head.latest -> break
       fi;
       is_held = false
    od;
    atomic { assert(were_taken == (2 << GOROUTINES) - 2); is_held = false }
}

inline ring_steal_half() {
    atomic { may_drain(is_closed); was_closed = SEEN(is_closed) }
    if
    :: !was_closed ->
       thieves++;
       if
       :: WITHOUT_THIEFS_RECHECK
       :: else -> atomic { may_drain(is_closed); was_closed = SEEN(is_closed) }
       fi;
       if
       :: !was_closed -> ring_take_half()
       :: else
       fi;
       atomic { thieves--; was_closed = false }
    :: else -> was_closed = false
    fi
}

proctype thief(bool may_seize) {
    byte seen_head, count, first, second, displaced;
    bool was_closed;
    if
    :: may_seize ->
       atomic {
           !is_held || WITHOUT_SEIZING ->
           is_held = true;
           drain(head); /* by the membarrier */
           drain(is_closed)
       }
       displaced = runnext;
       if
       :: displaced != 0 -> runnext = 0; enqueue_locally(displaced)
       :: else
       fi;
       ring_open();
       is_held = false
    :: true
    fi;
    ring_steal_half()
}

init {
    atomic {
        choose_mutation();
        do
        :: tail < ALREADY_QUEUED -> store_now(slots[tail], tail + 1); tail++
        :: else -> break
        od;
        run owner();
        run thief(true);
        run thief(false)
    }
}
