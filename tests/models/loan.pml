/* One M and one P, against sysmon, a thief, the preemption signal and a stop of the world.
 *
 * Mirrors, in src/sched: loan.[ch]; take_processor in retake.c; steal_by_seizing in steal.c; attach
 * and detach in idle.c; hand_off, dispossess and the lines in turns.c; preempt.c; world.c;
 * own_thread.c; the check of HALTED in dispatch.c. A stop is of the kind HALT_ALL.
 *
 * One thread at a time uses the P, and sees what the last one wrote. An M is queued at most once,
 * and never while it has a P. A goroutine that computes for ever without a P is stopped. Every stop
 * of the world completes. No call goes on once it is frozen, nor any goroutine once halted. */
#include "common.inc"

#define WITHOUT_MEMBARRIER MUTATION(1)
#define WITHOUT_OWN_FENCE_IN_ITS_PLACE MUTATION(2)
#define WITHOUT_LOOKING_INSIDE_AGAIN MUTATION(3)
#define WITHOUT_SEIZERS_CAS MUTATION(4)
#define WITHOUT_REFUSING MUTATION(5)
#define WITHOUT_WAITING_OUT_SEIZED MUTATION(6)
#define WITHOUT_ONE_SEIZER_AT_A_TIME MUTATION(7)
#define WITHOUT_RELEASE_AT_LEAVING MUTATION(8)
#define WITHOUT_AWAITING_TURN_AT_ENTRY MUTATION(9)
#define WITHOUT_POSTING_A_TURN MUTATION(10)
#define WITHOUT_ARMING MUTATION(11)
#define WITHOUT_REARMING MUTATION(12)
#define WITHOUT_HANDLER_HEEDING_SEIZED MUTATION(13)
#define WITHOUT_HANDLER_HEEDING_INSIDE MUTATION(14)
#define WITHOUT_FENCE_AFTER_REST MUTATION(15)
#define WITHOUT_RESTING_IN_LINE MUTATION(16)
#define WITHOUT_SIGNALLING MUTATION(17)
#define WITHOUT_HALTING_ON_OWN_STACK MUTATION(18)
#define WITHOUT_WAKING_AT_THAW MUTATION(19)
#define WITHOUT_FREEZERS_MEMBARRIER MUTATION(20)
#define WITHOUT_AWAITING_THOSE_INSIDE MUTATION(21)

#define CALLS 2
#define RETAKES 2

#define FORCED_TO_YIELD 1
#define SEIZING 2
#define SEIZED 4
#define LACKS_P 8
#define QUEUED 16
#define HALTED 32

mtype = { OUR_M, ANOTHER_M, IDLE };
mtype holder = OUR_M;
byte user;        /* the thread that is using the P */
byte buffered_by; /* the thread whose writes to the P may not be seen yet */

byte request, thaws;
Cell inside, resting;
bool has_p = true, has_seizer, is_in_line, is_posted;
bool sched_lock, has_membarrier = true, is_armed, is_signalled;
bool runs_user_code = true, stop_is_due, world_is_frozen, world_is_still;

#define LACKS_PROCESSOR (request & LACKS_P)

inline begin_use() {
    atomic {
        assert(user == 0 && (buffered_by == 0 || buffered_by == _pid));
        user = _pid;
        buffered_by = _pid
    }
}

inline release_writes() {
    buffered_by = (buffered_by == _pid -> 0 : buffered_by)
}

inline end_use() {
    atomic { assert(user == _pid); user = 0 }
}

inline attach() {
    assert(!has_p && !is_in_line);
    holder = OUR_M;
    has_p = true;
    request = request & ~(LACKS_P | QUEUED | FORCED_TO_YIELD)
}

inline attach_or_queue() {
    if
    :: holder == IDLE -> attach()
    :: else -> assert(!has_p && !is_in_line); request = request | QUEUED; is_in_line = true
    fi
}

inline hand_off(is_preempted) {
    begin_use();
    atomic {
        lock(sched_lock);
        end_use();
        release_writes();
        assert(has_p);
        has_p = false;
        request = request | LACKS_P;
        if
        :: holder = ANOTHER_M
        :: holder = IDLE
        fi
    }
    atomic {
        if
        :: is_preempted -> attach_or_queue()
        :: else
        fi;
        sched_lock = false
    }
}

inline rest() {
    store_now(resting, true)
}

inline end_rest() {
    do
    :: atomic {
           store(resting, false);
           fence_unless(WITHOUT_FENCE_AFTER_REST, resting)
       }
       thaws_before = thaws;
       if
       :: request & HALTED -> rest(); thaws != thaws_before
       :: else -> break
       fi
    od;
    thaws_before = 0
}

inline rest_while_halted() {
    if
    :: request & HALTED -> rest(); end_rest()
    :: else
    fi
}

inline await_turn() {
    do
    :: request & QUEUED ->
       if
       :: !WITHOUT_RESTING_IN_LINE -> rest()
       :: else
       fi;
       atomic { is_posted -> is_posted = false }
       end_rest()
    :: else -> break
    od
}

inline regain_processor() {
    atomic { !sched_lock -> attach_or_queue() }
    await_turn()
}

#define HEEDED (request & ((WITHOUT_REFUSING -> 0 : SEIZING) | \
                           (WITHOUT_WAITING_OUT_SEIZED -> 0 : SEIZED) | \
                           (WITHOUT_AWAITING_TURN_AT_ENTRY -> 0 : QUEUED) | HALTED))

/* While the M is SEIZED, no branch can be taken. */
inline settle() {
    do
    :: atomic { HEEDED & SEIZING -> request = request & ~SEIZING }
    :: (HEEDED & (SEIZING | SEIZED | HALTED)) == HALTED -> rest(); end_rest()
    :: HEEDED == QUEUED -> await_turn()
    :: atomic { HEEDED == 0 -> seen = request & FORCED_TO_YIELD; break }
    od
}

inline enter() {
    atomic {
        calls++;
        runs_user_code = false;
        store(inside, true);
        fence_unless((has_membarrier || WITHOUT_OWN_FENCE_IN_ITS_PLACE), inside)
    }
}

inline heed_requests() {
    settle();
    if
    :: atomic { seen & FORCED_TO_YIELD -> seen = 0; request = request & ~FORCED_TO_YIELD }
       if
       :: has_p -> hand_off(true); await_turn()
       :: has_p /* the request was for an earlier dispatch */
       :: else -> regain_processor()
       fi
    :: else
    fi
}

inline resume_user_code() {
    assert(!world_is_still);
    runs_user_code = true
}

inline leave() {
    atomic {
        if
        :: !WITHOUT_RELEASE_AT_LEAVING -> release_writes()
        :: else
        fi;
        assert(!world_is_frozen);
        store_now(inside, false);
        resume_user_code()
    }
}

inline await_processor() {
    do
    :: !LACKS_PROCESSOR -> break
    :: else ->
       seen = request;
       if
       :: (seen & (QUEUED | LACKS_P)) == LACKS_P ->
          if
          :: (seen & SEIZED) && !WITHOUT_HANDLER_HEEDING_SEIZED -> break
          :: else ->
             if
             :: atomic { !sched_lock -> attach_or_queue() }
             :: sched_lock -> break
             fi
          fi
       :: else
       fi;
       if
       :: atomic { LACKS_PROCESSOR -> seen = 0 }
          rest();
          if
          :: atomic { is_posted -> is_posted = false } end_rest()
          :: true -> end_rest(); break /* its patience has run out */
          fi
       :: else
       fi
    od;
    seen = 0
}

inline disarm_if_it_has_p() {
    if
    :: !LACKS_PROCESSOR ->
       is_armed = false;
       if
       :: LACKS_PROCESSOR && !WITHOUT_REARMING -> is_armed = true
       :: else
       fi
    :: else
    fi
}

inline signal_may_arrive_inside() {
    if
    :: is_armed && LACKS_PROCESSOR && WITHOUT_HANDLER_HEEDING_INSIDE -> await_processor()
    :: is_armed && LACKS_PROCESSOR -> request = request | FORCED_TO_YIELD
    :: is_armed && !LACKS_PROCESSOR -> disarm_if_it_has_p()
    :: is_signalled -> is_signalled = false
    :: true
    fi
}

inline body_of_call() {
    if
    :: has_p ->
       if
       :: begin_use(); signal_may_arrive_inside(); end_use()
       :: hand_off(false); is_armed = true /* treadle_blocking_enter */
       :: stop_is_due -> /* goroutines retry inside until the stop is over */
          do
          :: (request & HALTED) && !WITHOUT_HALTING_ON_OWN_STACK -> end_rest()
          :: !stop_is_due -> break
          od
       fi
    :: else ->
       signal_may_arrive_inside();
       if
       :: regain_processor() /* treadle_syscall_exit */
       :: assert(!(request & QUEUED)) /* or a P could come while it does without one */
       fi
    fi
}

proctype our_m() {
    byte seen, thaws_before, calls;
end:
    do
    :: atomic { calls < CALLS -> enter() } heed_requests(); body_of_call(); leave()
    :: atomic { calls < CALLS -> calls = CALLS } /* it computes for ever */
    :: atomic { is_signalled -> is_signalled = false; runs_user_code = false }
       rest_while_halted();
       atomic { resume_user_code() }
    :: atomic { is_armed -> runs_user_code = false }
       rest_while_halted();
       await_processor();
       disarm_if_it_has_p();
       atomic { resume_user_code() }
    od
}

/* Whoever got the P. It gives up the P when our M waits, or at any time before. */
proctype another_m() {
    bool must_post, waits_for_line;
end:
    do
    :: atomic { holder == ANOTHER_M && !waits_for_line -> waits_for_line = true }
    :: atomic {
           holder == ANOTHER_M && !sched_lock && !(request & HALTED) &&
               (is_in_line || !waits_for_line) ->
           waits_for_line = false;
           if
           :: is_in_line -> is_in_line = false; attach(); must_post = !WITHOUT_POSTING_A_TURN
           :: else -> holder = IDLE
           fi
       }
    :: atomic { must_post -> must_post = false; is_posted = true }
    od
}

inline unseize() {
    atomic {
        release_writes();
        request = request & ~(SEIZING | SEIZED);
        has_seizer = false;
        won = false
    }
}

/* The first look at `inside` is left out: it only saves time. */
inline seize() {
    atomic {
        !has_seizer || WITHOUT_ONE_SEIZER_AT_A_TIME ->
        has_seizer = true;
        request = request | SEIZING
    }
    atomic {
        if
        :: has_membarrier && !WITHOUT_MEMBARRIER -> drain(inside)
        :: else
        fi
    }
    seen = request;
    atomic {
        may_drain(inside);
        won = (seen & (SEIZING | LACKS_P)) == SEIZING &&
              (!SEEN(inside) || WITHOUT_LOOKING_INSIDE_AGAIN)
    }
    atomic {
        won = won && (request == seen || WITHOUT_SEIZERS_CAS);
        request = (won -> (request & ~SEIZING) | SEIZED : request);
        seen = 0
    }
}

proctype sysmon(byte retakes) {
    byte seen;
    bool won, preempts;
    do
    :: atomic {
           retakes > 0 ->
           retakes--;
           if
           :: preempts = true; request = request | FORCED_TO_YIELD
           :: true
           fi
       }
       seize();
       if
       :: won ->
          hand_off(preempts);
          if
          :: LACKS_PROCESSOR && !WITHOUT_ARMING -> is_armed = true
          :: else
          fi
       :: else
       fi;
       atomic { unseize(); preempts = false }
    :: break
    od
}

proctype thief() {
    byte seen;
    bool won;
    seize();
    if
    :: won -> begin_use(); end_use()
    :: else
    fi;
    unseize()
}

proctype stopper() {
    atomic { !sched_lock -> request = request | HALTED }
    atomic {
        if
        :: !WITHOUT_FREEZERS_MEMBARRIER -> drain(inside)
        :: else
        fi
    }
    !inside.memory || resting.memory || WITHOUT_AWAITING_THOSE_INSIDE;
    world_is_frozen = true;
    do
    :: atomic { resting.memory -> assert(!runs_user_code); world_is_still = true; break }
    :: atomic { resting.writer != 0 -> drain(resting) }
    :: atomic { !resting.memory && !is_signalled && !WITHOUT_SIGNALLING -> is_signalled = true }
    od;
    atomic {
        !sched_lock ->
        world_is_frozen = false;
        world_is_still = false;
        request = request & ~HALTED
    }
    atomic { thaws = thaws + !WITHOUT_WAKING_AT_THAW; stop_is_due = false }
}

init {
    atomic {
        choose_mutation();
        run our_m();
        run another_m();
        if
        :: has_membarrier = false; run sysmon(1)
        :: stop_is_due = true; run sysmon(1); run stopper()
        :: run sysmon(RETAKES)
        :: run sysmon(1); run thief()
        fi
    }
    timeout;
    assert(has_p && runs_user_code)
}
