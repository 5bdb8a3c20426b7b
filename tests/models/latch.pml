/* A latch's bias: earning it, using it, and two other threads that revoke it.
 *
 * Mirrors src/sched/latch.[ch], with a streak of one. The P stays with one M.
 *
 * One thread at a time holds the latch, and sees what the last one wrote. All get it in the end. */
#include "common.inc"

#define WITHOUT_MEMBARRIER MUTATION(1)
#define WITHOUT_AWAITING_THE_OWNER MUTATION(2)
#define WITHOUT_REMOVING_THE_BIAS MUTATION(3)
#define WITHOUT_COMPILER_FENCE MUTATION(4)
#define WITHOUT_WITHDRAWING_A_FAILED_TRY MUTATION(5)
#define WITHOUT_RELEASE_BY_THE_OWNER MUTATION(6)

#define OWNERS_TURNS 4

bool held, is_in_use;
Cell is_biased, holds, guarded;

inline use() {
    atomic {
        may_drain(guarded);
        assert(!is_in_use && SEEN(guarded) == guarded.latest);
        is_in_use = true;
        store(guarded, guarded.latest + 1)
    }
    is_in_use = false
}

inline release_spinlock() {
    atomic { fence(guarded); fence(is_biased); held = false }
}

inline look_at_bias() {
    atomic { may_drain(is_biased); has_bias = SEEN(is_biased) }
}

proctype owner() {
    byte turns;
    bool has_bias;
    do
    :: turns < OWNERS_TURNS ->
       turns++;
       if
       :: WITHOUT_COMPILER_FENCE -> look_at_bias(); store(holds, true)
       :: else -> store(holds, true); look_at_bias()
       fi;
       if
       :: has_bias ->
          use();
          atomic {
              fence_unless(WITHOUT_RELEASE_BY_THE_OWNER, guarded);
              store_now(holds, false)
          }
       :: else ->
          store_now(holds, WITHOUT_WITHDRAWING_A_FAILED_TRY);
          lock(held);
          store(is_biased, true);
          use();
          release_spinlock()
       fi
    :: else -> break
    od
}

proctype revoker() {
    lock(held);
    if
    :: SEEN(is_biased) ->
       store(is_biased, WITHOUT_REMOVING_THE_BIAS);
       fence(is_biased);
       if
       :: !WITHOUT_MEMBARRIER -> atomic { drain(holds) }
       :: else
       fi;
       !SEEN(holds) || WITHOUT_AWAITING_THE_OWNER
    :: else
    fi;
    use();
    release_spinlock()
}

init {
    atomic { choose_mutation(); run owner(); run revoker(); run revoker() }
}
