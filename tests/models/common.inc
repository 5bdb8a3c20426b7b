/* What every model shares: mutations, and store buffers. */

/* The step that this run leaves out, or 0. It is chosen at run time, so that one build serves. */
byte mutation;
#define MUTATION(number) (mutation == number)

inline choose_mutation() {
    c_code { now.mutation = getenv("MUTATION") ? atoi(getenv("MUTATION")) : 0; }
}

/* A variable whose last store may still be in its writer's buffer. Each drains by itself, so
 * stores to different cells can pass each other, as on AArch64. Draining is put off until a reader
 * looks, which allows the same outcomes with fewer states. */
typedef Cell {
    byte memory;
    byte latest;
    byte writer /* 0 once drained; init, whose _pid is 0, stores nothing */
}

#define SEEN(cell) (cell.writer == _pid -> cell.latest : cell.memory)

inline drain(cell) {
    cell.memory = cell.latest;
    cell.writer = 0
}

/* Goes before SEEN(), in one atomic step with it. */
inline may_drain(cell) {
    if
    :: cell.writer != 0 && cell.writer != _pid -> drain(cell)
    :: true
    fi
}

/* Writers take turns under a lock, whose release drained the earlier one's store. */
inline store(cell, value) {
    atomic {
        cell.memory = (cell.writer == _pid -> cell.memory : cell.latest);
        cell.latest = value;
        cell.writer = (cell.memory == cell.latest -> 0 : _pid)
    }
}

/* A store that is seen at once, or a read-modify-write. */
inline store_now(cell, value) {
    atomic { cell.latest = value; drain(cell) }
}

/* A fence or a release: the caller's own store to the cell is seen before what follows. */
inline fence(cell) {
    atomic {
        if
        :: cell.writer == _pid -> drain(cell)
        :: else
        fi
    }
}

/* The same, unless a mutation has removed it. */
inline fence_unless(is_removed, cell) {
    atomic {
        if
        :: !is_removed -> fence(cell)
        :: else
        fi
    }
}

inline lock(held) {
    atomic { !held -> held = true }
}
