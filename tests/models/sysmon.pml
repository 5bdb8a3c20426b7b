/* Sysmon going to sleep for good, against a plain thread that starts a timer or adds the poller's
 * first descriptor, while the last M goes idle.
 *
 * Mirrors, in src/sched: sysmon.c; unlock_timers in timer.c; treadle__poller_add in poller.c;
 * lie_down and treadle__wake_processor in idle.c. A sleep with a time limit may end at any moment.
 *
 * When nothing more can happen, the timer has fired and an M waits in the poller. */
#include "common.inc"

#define WITHOUT_SETTERS_FENCE MUTATION(1)
#define WITHOUT_SYSMONS_FENCE MUTATION(2)
#define WITHOUT_NEVER_DURING_A_PASS MUTATION(3)
#define WITHOUT_ANNOUNCING_THE_DESCRIPTOR MUTATION(4)
#define WITHOUT_RECHECK_OF_THE_POLLER MUTATION(5)

#define NEVER 0
#define SOON 1 /* no later than the timer */

Cell earliest, wakes_at;
bool is_posted, sysmon_is_asleep;
bool sched_lock, p_is_idle, m_spins = true, m_polls, has_descriptor;

#define IS_UNWATCHED (has_descriptor && !m_polls)

inline announce_work() {
    if
    :: p_is_idle && !m_spins ->
       atomic {
           !sched_lock ->
           if
           :: p_is_idle ->
              p_is_idle = false;
              m_spins = true;
              m_polls = false;
              is_posted = is_posted || sysmon_is_asleep;
              sysmon_is_asleep = false
           :: else
           fi
       }
    :: else
    fi
}

proctype worker() {
end:
    do
    :: m_spins ->
       lock(sched_lock);
       m_polls = has_descriptor;
       p_is_idle = true;
       m_spins = false;
       sched_lock = false
    od
}

proctype plain_thread() {
    if
    :: store(earliest, SOON);
       fence_unless(WITHOUT_SETTERS_FENCE, earliest);
       atomic { may_drain(wakes_at); is_posted = is_posted || SEEN(wakes_at) == NEVER }
    :: has_descriptor = true;
       if
       :: !WITHOUT_ANNOUNCING_THE_DESCRIPTOR -> announce_work()
       :: else
       fi
    fi
}

inline sleep_until(limit) {
    atomic { may_drain(earliest); wake_time = (limit == SOON -> SOON : SEEN(earliest)) }
    store(wakes_at, wake_time);
    atomic { drain(wakes_at) } /* by the note's CAS */
    if
    :: wake_time == NEVER ->
end_asleep:
       is_posted
    :: else
    fi;
    is_posted = false;
    atomic {
        if
        :: !WITHOUT_NEVER_DURING_A_PASS -> store(wakes_at, NEVER)
        :: else
        fi;
        fence_unless(WITHOUT_SYSMONS_FENCE, wakes_at)
    }
}

proctype sysmon() {
    byte wake_time;
    bool is_quiet;
    do
    :: atomic {
           may_drain(earliest);
           if
           :: SEEN(earliest) == SOON -> store_now(earliest, NEVER)
           :: else
           fi
       }
       if
       :: IS_UNWATCHED -> announce_work()
       :: else
       fi;
       is_quiet = p_is_idle;
       is_quiet = is_quiet && !IS_UNWATCHED;
       if
       :: is_quiet ->
          atomic {
              !sched_lock ->
              is_quiet = p_is_idle && (!IS_UNWATCHED || WITHOUT_RECHECK_OF_THE_POLLER);
              sysmon_is_asleep = is_quiet
          }
          if
          :: is_quiet -> sleep_until(NEVER)
          :: else
          fi;
          atomic { !sched_lock -> sysmon_is_asleep = false }
       :: sleep_until(SOON)
       fi
    od
}

init {
    atomic { choose_mutation(); run worker(); run plain_thread(); run sysmon() }
    timeout;
    assert(earliest.latest == NEVER && !IS_UNWATCHED)
}
