/* Parking and waking Ms: two Ps, two or three Ms, a plain thread that makes work, and sysmon.
 *
 * Mirrors, in src/sched: idle.[ch]; find_work in dispatch.c; treadle__search in steal.c; share,
 * ready_next and ready_slowly in ready.[ch]; hand_off and place in turns.c. Queues are only their
 * lengths. Ms do not wait for turns, which is in loan.pml, or in the poller.
 *
 * A goroutine may keep its P for ever. When nothing more can happen, no goroutine is runnable
 * beside an idle P, no M sleeps with a P, no P is neglected, and no M is counted as a spinner. */
#include "common.inc"

#define WITHOUT_FENCE_AFTER_GLOBAL_PUSH MUTATION(1)
#define WITHOUT_FENCE_AFTER_RING_PUSH MUTATION(2)
#define WITHOUT_SLEEPERS_FENCE MUTATION(3)
#define WITHOUT_SLEEPERS_LOOK MUTATION(4)
#define WITHOUT_FINDERS_LOOK MUTATION(5)
#define WITHOUT_LOOK_AFTER_HAND_OFF MUTATION(6)
#define WITHOUT_WAKING_AS_A_SPINNER MUTATION(7)
#define WITHOUT_LIMIT_TO_A_NAP MUTATION(8)
#define WITHOUT_POSTING MUTATION(9)
#define WITHOUT_TAKING_THE_NEGLECTED MUTATION(10)
#define WITHOUT_SYSMONS_ANNOUNCEMENT MUTATION(11)

#define PROCS 2
#define WORKERS 3
#define NONE 255

byte goroutines_left; /* to make, beside those that run at first */
byte naps_left, blockings_left;

mtype = { RUNNING, IDLE, NEGLECTED };
mtype state[PROCS] = RUNNING;
byte keeper[PROCS] = NONE;
bool runnext[PROCS], is_hogged[PROCS];
Cell ring[PROCS];

byte p_of[WORKERS] = NONE;
bool is_spinning[WORKERS], is_spare[WORKERS], is_posted[WORKERS];

Cell idle_count, global;
byte spinners, napper = NONE;
bool sched_lock;

/* Sysmon would hide a lost wake-up, so here it acts only after the steps that count on it. */
bool counts_on_sysmon;

#define MINE p_of[m]
#define OTHER (1 - p_of[m])
#define HAS_WORK(p) (runnext[p] || SEEN(ring[p]) > 0)
#define ANY(wanted) (state[0] == wanted || state[1] == wanted)

inline lock_sched() {
    atomic { !sched_lock -> sched_lock = true; drain(idle_count) }
}

inline full_fence_unless(is_removed) {
    atomic {
        if
        :: !is_removed -> fence(idle_count); fence(global); fence(ring[0]); fence(ring[1])
        :: else
        fi
    }
}

inline unlock_and_summon() {
    atomic {
        sched_lock = false;
        if
        :: summoned != NONE && !WITHOUT_POSTING -> is_posted[summoned] = true
        :: else
        fi;
        summoned = NONE
    }
}

inline pick(wanted) {
    if
    :: state[0] == wanted -> p = 0
    :: state[1] == wanted -> p = 1
    fi
}

inline attach(machine) {
    assert(p_of[machine] == NONE);
    state[p] = RUNNING;
    p_of[machine] = p
}

inline add_idle_processor() {
    assert(!runnext[p] && ring[p].latest == 0);
    state[p] = IDLE;
    store(idle_count, idle_count.latest + 1)
}

/* Leaves its keeper in `summoned`. */
inline end_idleness() {
    store(idle_count, idle_count.latest - 1);
    state[p] = RUNNING;
    summoned = keeper[p];
    keeper[p] = NONE
}

inline staff_or_neglect() {
    if
    :: is_spare[0] -> summoned = 0
    :: is_spare[1] -> summoned = 1
    :: is_spare[2] -> summoned = 2
    :: else -> summoned = keeper[1 - p]; keeper[1 - p] = NONE /* dismiss_a_keeper */
    fi;
    if
    :: summoned != NONE -> is_spare[summoned] = false; attach(summoned)
    :: else -> state[p] = NEGLECTED
    fi
}

inline start_spinning(machine) {
    is_spinning[machine] = true;
    spinners++
}

inline wake_processor() {
    atomic {
        lock_sched();
        found = false;
        if
        :: ANY(IDLE) && spinners == 0 ->
           pick(IDLE);
           end_idleness();
           if
           :: summoned != NONE -> attach(summoned)
           :: else -> staff_or_neglect()
           fi;
           p = 0
        :: else
        fi
    }
    atomic {
        if
        :: summoned != NONE && !WITHOUT_WAKING_AS_A_SPINNER ->
           fence(idle_count);
           start_spinning(summoned)
        :: else
        fi;
        unlock_and_summon()
    }
}

inline wake_processor_if_found() {
    if
    :: found -> wake_processor()
    :: else
    fi
}

inline announce_work(is_pressing) {
    atomic {
        may_drain(idle_count);
        found = SEEN(idle_count) > 0 && spinners == 0 && (is_pressing || napper == NONE)
    }
    wake_processor_if_found()
}

inline look_at(cell) {
    atomic { may_drain(cell); found = found || SEEN(cell) > 0 }
}

/* No ring here is long enough to count while there is a napper. */
inline announce_visible_work_unless(is_left_out) {
    atomic {
        full_fence_unless(WITHOUT_SLEEPERS_FENCE);
        may_drain(idle_count);
        looks = SEEN(idle_count) > 0 && spinners == 0 && !is_left_out;
        looks_at_rings = looks && napper == NONE
    }
    if
    :: atomic {
           looks ->
           look_at(global);
           if
           :: looks_at_rings ->
              look_at(ring[0]);
              look_at(ring[1]);
              found = found || runnext[0] || runnext[1]
           :: else
           fi;
           looks = false;
           looks_at_rings = false
       }
    :: else
    fi;
    wake_processor_if_found()
}

inline push_to_ring() {
    store(ring[MINE], ring[MINE].latest + 1)
}

inline make_goroutine() {
    if
    :: atomic { !runnext[MINE] -> runnext[MINE] = true; counts_on_sysmon = true }
    :: atomic { ring[MINE].latest > 0 -> push_to_ring(); counts_on_sysmon = true }
    :: atomic {
           ring[MINE].latest == 0 ->
           push_to_ring();
           full_fence_unless(WITHOUT_FENCE_AFTER_RING_PUSH)
       }
    fi;
    announce_work(false)
}

inline hand_off() {
    atomic {
        store_now(ring[MINE], ring[MINE].latest + runnext[MINE]);
        runnext[MINE] = false
    }
    atomic { lock_sched(); p = MINE; MINE = NONE; look_at(global); found = found || HAS_WORK(p) }
    atomic {
        if
        :: found -> staff_or_neglect()
        :: else -> add_idle_processor()
        fi;
        found = false;
        p = 0;
        unlock_and_summon()
    }
    atomic {
        full_fence_unless(false);
        look_at(global);
        /* It does not look at the other Ps' rings. */
        counts_on_sysmon = counts_on_sysmon || ring[0].latest > 0 || ring[1].latest > 0
    }
    if
    :: found && !WITHOUT_LOOK_AFTER_HAND_OFF -> announce_work(true)
    :: else -> found = false
    fi
}

inline take_idle_processor() {
    if
    :: ANY(NEGLECTED) -> pick(NEGLECTED); attach(m)
    :: !ANY(NEGLECTED) && ANY(IDLE) ->
       pick(IDLE);
       end_idleness();
       if
       :: summoned != NONE -> is_spare[summoned] = true; summoned = NONE
       :: else
       fi;
       attach(m)
    :: else
    fi
}

inline lie_down() {
    was_spinning = is_spinning[m];
    is_spinning[m] = false;
    if
    :: MINE == NONE -> is_spare[m] = true
    :: else -> p = MINE; MINE = NONE; add_idle_processor(); keeper[p] = m; p = 0
    fi
}

/* The rest of lie_down, and of sleep_once up to its unlock. */
inline stop_looking_out() {
    atomic {
        if
        :: wants_nap && napper == NONE -> fence(idle_count); napper = m
        :: else
        fi;
        wants_nap = false;
        if
        :: was_spinning -> fence(idle_count); spinners--; was_spinning = false
        :: else
        fi;
        sched_lock = false
    }
}

inline get_up() {
    atomic {
        lock_sched();
        if
        :: keeper[0] == m || keeper[1] == m ->
           p = (keeper[0] == m -> 0 : 1);
           end_idleness();
           summoned = NONE;
           attach(m)
        :: is_spare[m] ->
           is_spare[m] = false;
           if
           :: napper == m -> take_idle_processor()
           :: else
           fi
        :: else
        fi;
        p = 0;
        sched_lock = (napper == m)
    }
    if
    :: atomic {
           napper == m ->
           fence(idle_count);
           if
           :: MINE != NONE && !is_spinning[m] -> start_spinning(m)
           :: else
           fi;
           napper = NONE;
           sched_lock = false
       }
    :: else
    fi
}

#define MUST_RELIEVE (ANY(NEGLECTED) && !WITHOUT_TAKING_THE_NEGLECTED)

proctype worker(byte m) {
    byte p, summoned = NONE;
    bool found, looks, looks_at_rings, was_spinning, wants_nap;
    if
    :: m == 0 || (m == 1 && blockings_left > 0) -> goto run_goroutine
    :: m == 1
    :: m == 2 -> goto idle /* a new thread */
    fi;

review:
    atomic {
        may_drain(global);
        if
        :: runnext[MINE] -> runnext[MINE] = false
        :: !runnext[MINE] && ring[MINE].latest > 0 -> store_now(ring[MINE], ring[MINE].latest - 1)
        :: SEEN(global) > 0 -> store_now(global, global.latest - 1)
        :: else -> goto search
        fi
    }
    if
    :: atomic { is_spinning[m] -> is_spinning[m] = false; fence(idle_count); spinners-- }
       announce_visible_work_unless(WITHOUT_FINDERS_LOOK)
    :: else
    fi;

run_goroutine:
    do
    :: atomic { goroutines_left > 0 -> goroutines_left-- } make_goroutine()
    :: goto review
    :: atomic { is_hogged[MINE] = true; full_fence_unless(false); goto gone }
    :: atomic { blockings_left > 0 -> blockings_left-- } hand_off(); goto gone
    od;

search:
    if
    :: is_spinning[m]
    :: atomic { !is_spinning[m] -> fence(idle_count); start_spinning(m) }
    :: !is_spinning[m] -> goto idle /* may_spin said no */
    fi;
    atomic {
        may_drain(ring[OTHER]);
        if
        :: ring[OTHER].memory > 0 ->
           ring[OTHER].memory--; ring[OTHER].latest--; push_to_ring(); goto review
        :: runnext[OTHER] -> runnext[OTHER] = false; push_to_ring(); goto review
        :: !HAS_WORK(OTHER)
        :: naps_left > 0 -> naps_left--; wants_nap = true /* it left some, or saw bustle */
        fi
    }
    atomic {
        may_drain(global);
        if
        :: SEEN(global) > 0 -> wants_nap = false; goto review
        :: else
        fi
    }

idle:
    if
    :: atomic {
           !sched_lock && MUST_RELIEVE ->
           drain(idle_count);
           if
           :: MINE != NONE -> p = MINE; MINE = NONE; add_idle_processor()
           :: else
           fi;
           take_idle_processor();
           p = 0;
           wants_nap = false
       }
    :: atomic { !sched_lock && !MUST_RELIEVE -> lock_sched(); lie_down() }
       stop_looking_out();
       announce_visible_work_unless(WITHOUT_SLEEPERS_LOOK);
       if
       :: MINE == NONE ->
end_asleep:
          atomic {
              is_posted[m] || (napper == m && !WITHOUT_LIMIT_TO_A_NAP) -> is_posted[m] = false
          }
       :: else
       fi;
       get_up()
    fi;
    if
    :: MINE == NONE -> goto idle
    :: else -> goto review
    fi;

gone:
    skip
}

proctype plain_thread() {
    byte p, summoned = NONE;
    bool found;
end:
    do
    :: atomic {
           goroutines_left > 0 ->
           goroutines_left--;
           store(global, global.latest + 1);
           full_fence_unless(WITHOUT_FENCE_AFTER_GLOBAL_PUSH)
       }
       announce_work(true)
    od
}

#define IS_HELD_UP(p) (is_hogged[p] && (runnext[p] || ring[p].latest > 0))
#define IS_SETTLED(p) (state[p] == IDLE || is_hogged[p])

proctype sysmon() {
    byte p, summoned = NONE;
    bool found;
    do
    :: timeout ->
       if
       :: counts_on_sysmon && !WITHOUT_SYSMONS_ANNOUNCEMENT && ANY(IDLE) && spinners == 0 &&
              (IS_HELD_UP(0) || IS_HELD_UP(1)) ->
          announce_work(true)
       :: else -> break
       fi
    od;
    assert(IS_SETTLED(0) && IS_SETTLED(1) && spinners == 0);
    assert(!ANY(IDLE) || (global.latest == 0 && !IS_HELD_UP(0) && !IS_HELD_UP(1)))
}

init {
    atomic {
        choose_mutation();
        p_of[0] = 0;
        p_of[1] = 1;
        run sysmon();
        run worker(0);
        run worker(1);
        run plain_thread();
        if
        :: goroutines_left = 2; naps_left = 1
        :: goroutines_left = 1; blockings_left = 1; run worker(2)
        fi
    }
}
