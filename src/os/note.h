/* A note wakes one particular thread. A post is remembered until that thread's next wait, and
 * several posts count as one. Zeroed is empty. */
#ifndef TREADLE_OS_NOTE_H
#define TREADLE_OS_NOTE_H

#include "os/base.h"

struct note {
    _Atomic uint32_t state;
    bool last_wait_was_short; /* the waiter's own */
};

/* Its last access to the note is the one that the waiter sees, so the note may then vanish. */
void treadle__note_post(struct note *note);

/* For inspection. */
bool treadle__note_is_posted(const struct note *note);
bool treadle__note_has_sleeper(const struct note *note); /* and no post */

/* Returns whether there was a post before `until`, a time on the kernel's clock. */
bool treadle__note_wait(struct note *note, int64_t until);

/* The same, but it spins for a moment first if the last such wait was short: waking a thread
 * takes longer than many replies do. */
bool treadle__note_wait_eagerly(struct note *note, int64_t until);

#endif
