/* Two selects over the same two channels, against a deadline, a close and a cancellation.
 *
 * Mirrors src/sync/select.c; chan_try_send and chan_try_recv in chan.h; treadle__chan_close in
 * chan.c; mark in cancel.c; src/sched/wait.[ch]; timer_stop and fire_one in src/sched/timer.c.
 *
 * A wait has one winner and one wake. Each value that was sent is received or buffered, once. A
 * select leaves no waiter or alarm behind, and stays parked only while nothing could end it. */
#include "common.inc"

#define WITHOUT_CAS MUTATION(1)
#define WITHOUT_HEEDING_A_LOST_CLAIM MUTATION(2)
#define WITHOUT_RECHECK_UNDER_LATCH MUTATION(3)
#define WITHOUT_WITHDRAWING MUTATION(4)
#define WITHOUT_PARKING_ONCE_DECIDED MUTATION(5)
#define WITHOUT_RETRACTING MUTATION(6)
#define WITHOUT_CLOSE_CLAIMING MUTATION(7)
#define WITHOUT_STOPPING_THE_ALARM MUTATION(8)
#define WITHOUT_AWAITING_THE_CALLBACK MUTATION(9)
#define WITHOUT_RECHECK_OF_CANCELLED MUTATION(10)
#define WITHOUT_FENCE_BEFORE_RECHECK MUTATION(11)

#define CHANNELS 2
#define RECEIVER 0 /* only it has a deadline or a group */
#define SENDER 1

/* Outcomes, and then further results. */
#define CLAIMED 0
#define TIMED_OUT 1
#define CANCELLED 2
#define OPEN 4
#define CANCELLABLE 5
#define NOT_CHOSEN 0
#define SUCCESS 6
#define EPIPE 7

typedef Channel {
    bool latch, closed;
    byte capacity, length;
    bool is_queued[2]; /* each side has one goroutine */
    byte result[2]     /* of that one's waiter */
}
Channel channel[CHANNELS];

Cell outcome[2];
byte wakes[2], results[2];
bool is_parked[2];
byte received; /* values copied to the receiver */
bool has_deadline, has_group, cancelled;
bool wheel_latch, alarm_is_pending, alarm_is_in_memory;

#define PARTNER (1 - g)
#define IS_READY(c, g) (channel[c].closed || channel[c].is_queued[1 - g] || \
                        channel[c].length != (g == SENDER -> channel[c].capacity : 0))

inline wake(whom) {
    atomic { assert(wakes[whom] == 0 && results[whom] == NOT_CHOSEN); wakes[whom]++ }
}

/* The caller has taken a latch since the wait began, or is the one who waits. */
inline decide(whom, how) {
    atomic { drain(outcome[whom]); seen = outcome[whom].memory }
    atomic {
        won = seen >= OPEN && (outcome[whom].latest == seen || WITHOUT_CAS);
        seen = 0;
        if
        :: won -> store_now(outcome[whom], how)
        :: else
        fi
    }
}

inline claim_first(whom, how) {
    if
    :: channel[c].is_queued[whom] ->
       channel[c].is_queued[whom] = false;
       decide(whom, CLAIMED);
       won = won || WITHOUT_HEEDING_A_LOST_CLAIM;
       if
       :: won -> channel[c].result[whom] = how
       :: else
       fi
    :: else -> won = false
    fi
}

/* With one sender of one value, no sender waits at a full buffer. */
inline try_case() {
    lock(channel[c].latch);
    if
    :: g == SENDER && channel[c].closed -> result = EPIPE; won = false
    :: else ->
       claim_first(PARTNER, SUCCESS);
       atomic {
           if
           :: won -> received++; result = SUCCESS
           :: !won && g == SENDER && channel[c].length < channel[c].capacity ->
              channel[c].length++; result = SUCCESS
           :: !won && g == RECEIVER && channel[c].length > 0 ->
              channel[c].length--; received++; result = SUCCESS
           :: !won && g == RECEIVER && channel[c].length == 0 && channel[c].closed -> result = EPIPE
           :: else
           fi
       }
    fi;
    channel[c].latch = false;
    if
    :: won -> wake(PARTNER)
    :: else
    fi
}

inline join_queues() {
    joined = 0;
    do
    :: atomic {
           joined < CHANNELS && !channel[joined].latch ->
           channel[joined].result[g] = NOT_CHOSEN;
           if
           :: IS_READY(joined, g) && !WITHOUT_RECHECK_UNDER_LATCH -> break
           :: else -> channel[joined].is_queued[g] = true; joined++
           fi
       }
    :: joined == CHANNELS -> break
    od
}

inline park_until() {
    if
    :: g == RECEIVER && has_deadline ->
       atomic { !wheel_latch -> alarm_is_in_memory = true; alarm_is_pending = true }
    :: else
    fi;
    is_parked[g] = true;
end_parked:
    atomic { wakes[g] > 0 -> wakes[g]--; is_parked[g] = false }
    if
    :: g == RECEIVER && has_deadline ->
       atomic {
           !wheel_latch || WITHOUT_AWAITING_THE_CALLBACK ->
           alarm_is_pending = alarm_is_pending && WITHOUT_STOPPING_THE_ALARM;
           alarm_is_in_memory = false
       }
    :: else
    fi
}

inline finish() {
    won = false;
    if
    :: g == RECEIVER && has_group && !WITHOUT_RECHECK_OF_CANCELLED ->
       fence_unless(WITHOUT_FENCE_BEFORE_RECHECK, outcome[g]);
       if
       :: cancelled -> decide(g, CANCELLED)
       :: else
       fi
    :: else
    fi;
    if
    :: !won -> park_until()
    :: else
    fi;
    result = outcome[g].latest
}

inline wait_for_any() {
    store(outcome[g], (g == RECEIVER && has_group -> CANCELLABLE : OPEN));
    join_queues();
    if
    :: joined < CHANNELS && WITHOUT_WITHDRAWING -> won = true
    :: joined < CHANNELS && !WITHOUT_WITHDRAWING ->
       decide(g, CLAIMED);
       won = won || WITHOUT_PARKING_ONCE_DECIDED
    :: else -> won = false
    fi;
    if
    :: !won -> finish()
    :: else
    fi;
    c = 0;
    do
    :: c < joined ->
       if
       :: channel[c].result[g] != NOT_CHOSEN ->
          assert(result == NOT_CHOSEN);
          result = channel[c].result[g]
       :: else ->
          atomic {
              !channel[c].latch ->
              channel[c].is_queued[g] = channel[c].is_queued[g] && WITHOUT_RETRACTING
          }
       fi;
       c++
    :: else -> break
    od;
    atomic {
        assert(!channel[0].is_queued[g] && !channel[1].is_queued[g] && wakes[g] == 0);
        joined = 0
    }
}

/* The survey takes no latch, and may be stale by the time of the try. */
proctype selector(byte g) {
    byte c, joined, seen, result;
    bool won, first_is_ready, second_is_ready;
    do
    :: result == NOT_CHOSEN ->
       atomic { c = 0; won = false; first_is_ready = IS_READY(0, g) }
       second_is_ready = IS_READY(1, g);
       if
       :: g == RECEIVER && cancelled -> result = CANCELLED
       :: else ->
          if
          :: first_is_ready || second_is_ready ->
             if
             :: first_is_ready -> c = 0
             :: second_is_ready -> c = 1
             fi;
             try_case()
          :: else -> wait_for_any()
          fi
       fi
    :: else -> break
    od;
    atomic {
        assert(wakes[g] == 0 && (result != EPIPE || channel[0].closed || channel[1].closed));
        results[g] = result
    }
}

proctype closer(byte c) {
    byte seen;
    bool won, has_won_receiver;
    lock(channel[c].latch);
    channel[c].closed = true;
    if
    :: !WITHOUT_CLOSE_CLAIMING ->
       claim_first(RECEIVER, EPIPE);
       has_won_receiver = won;
       claim_first(SENDER, EPIPE)
    :: else
    fi;
    channel[c].latch = false;
    if
    :: has_won_receiver -> wake(RECEIVER)
    :: else
    fi;
    if
    :: won -> wake(SENDER)
    :: else
    fi
}

proctype wheel() {
    byte seen;
    bool won;
end:
    do
    :: atomic { alarm_is_pending -> wheel_latch = true; alarm_is_pending = false }
       decide(RECEIVER, TIMED_OUT);
       atomic { assert(alarm_is_in_memory); wheel_latch = false }
       if
       :: won -> won = false; wake(RECEIVER)
       :: else
       fi
    od
}

proctype canceller() {
    byte seen;
    bool won;
    cancelled = true;
    atomic { may_drain(outcome[RECEIVER]); won = SEEN(outcome[RECEIVER]) == CANCELLABLE }
    if
    :: won -> decide(RECEIVER, CANCELLED)
    :: else
    fi;
    if
    :: won -> wake(RECEIVER)
    :: else
    fi
}

init {
    atomic {
        choose_mutation();
        run selector(RECEIVER);
        if :: channel[1].capacity = 1 :: true fi;
        if :: run selector(SENDER) :: true fi;
        if :: run closer(0) :: run closer(1) :: true fi;
        if :: has_deadline = true; run wheel() :: true fi;
        if :: has_group = true; run canceller() :: true fi
    }
    timeout;
    assert(!is_parked[RECEIVER] ||
           !(IS_READY(0, RECEIVER) || IS_READY(1, RECEIVER) || has_deadline || cancelled));
    assert(!is_parked[SENDER] || !(IS_READY(0, SENDER) || IS_READY(1, SENDER)));
    assert((results[SENDER] == SUCCESS) == received + channel[1].length);
    assert((results[RECEIVER] == SUCCESS) == received)
}
