#include "sched/wheel.h"

/* Each link of a long list is a cache miss that waits for the last. So a scout comes from the other
 * end meanwhile, and the second half is in the cache by its turn. */
static void spread_out(struct wheel *wheel, struct wheel_slot *slot) {
    struct link *link = list_first(&slot->entries);
    struct link *last = link->previous;
    const struct wheel_entry *first = container_of(link, struct wheel_entry, link);
    store_relaxed(&slot->entries.first, NULL);
    wheel_mark_empty(wheel, first->level, first->digit);

    for (struct link *scout = last, *next; link; link = next) {
        next = link == last ? NULL : link->next;
        scout = !scout || scout == link || scout == next ? NULL : scout->previous;
        __builtin_prefetch(scout, 1);
        wheel->length--;
        wheel_insert(wheel, container_of(link, struct wheel_entry, link));
    }
}

int64_t treadle__wheel_exact_earliest(struct wheel *wheel) {
    struct wheel_slot *slot = wheel_first_slot(wheel);
    int64_t earliest = NEVER;
    for (struct link *link = list_first(&slot->entries); link && earliest > slot->earliest;
         link = list_next(&slot->entries, link)) {
        earliest = min_i64(earliest, container_of(link, struct wheel_entry, link)->when);
    }
    slot->earliest = max_i64(slot->earliest, earliest);
    return slot->earliest;
}

struct wheel_entry *treadle__wheel_pop(struct wheel *wheel, int64_t now) {
    while (wheel->occupied_levels && wheel_earliest(wheel) <= now) {
        struct wheel_slot *slot = wheel_first_slot(wheel);
        struct link *first = list_first(&slot->entries);
        struct wheel_entry *entry = container_of(first, struct wheel_entry, link);
        wheel->base = slot->earliest;
        /* A slot of level 0 holds a single time. */
        if (entry->level == 0 || (first->next == first && entry->when <= wheel->base)) {
            wheel_remove(wheel, entry);
            return entry;
        }
        spread_out(wheel, slot);
    }
    return NULL;
}
