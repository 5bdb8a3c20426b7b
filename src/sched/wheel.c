#include "sched/wheel.h"

struct wheel_entry *treadle__wheel_pop(struct wheel *wheel, int64_t now) {
    while (wheel->occupied_levels && wheel_earliest(wheel) <= now) {
        struct wheel_slot *slot = wheel_first_slot(wheel);
        wheel->base = slot->earliest;
        for (struct link *link; (link = list_first(&slot->entries));) {
            struct wheel_entry *entry = container_of(link, struct wheel_entry, link);
            wheel_remove(wheel, entry);
            if (entry->level == 0) { /* where a slot holds a single time */
                return entry;
            }
            wheel_insert(wheel, entry);
        }
    }
    return NULL;
}
