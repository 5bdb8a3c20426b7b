/* A hierarchical timing wheel: a priority queue on exact times, with constant-time insertion and
 * removal, and no allocation. Zeroed is empty.
 *
 * A time is a number in base 64. An entry lies at the level of the highest digit in which its time
 * differs from `base`, in the slot for its own digit. No entry is before `base`, so the first
 * occupied slot of the lowest occupied level holds the earliest. When that slot comes due, `base`
 * moves up to it, and its entries spread out over lower levels. */
#ifndef TREADLE_SCHED_WHEEL_H
#define TREADLE_SCHED_WHEEL_H

#include "os/list.h"

enum { WHEEL_DIGIT_BITS = 6, WHEEL_SLOTS = 1 << WHEEL_DIGIT_BITS, WHEEL_LEVELS = 11 };

struct wheel_entry {
    struct link link;
    int64_t when;
    uint8_t level, digit;
};

struct wheel_slot {
    struct list entries;
    int64_t earliest; /* of all that have been in it since it was empty */
};

struct wheel {
    int64_t base;
    size_t length;
    unsigned occupied_levels;
    uint64_t occupied_slots[WHEEL_LEVELS];
    struct wheel_slot slots[WHEEL_LEVELS][WHEEL_SLOTS];
};

ALWAYS_INLINE bool wheel_contains(const struct wheel_entry *entry) {
    return entry->link.next != NULL;
}

ALWAYS_INLINE void wheel_insert(struct wheel *wheel, struct wheel_entry *entry) {
    int64_t when = max_i64(entry->when, wheel->base);
    unsigned highest_bit = 63U - (unsigned)__builtin_clzll((uint64_t)(when ^ wheel->base) | 1U);
    unsigned level = highest_bit / WHEEL_DIGIT_BITS;
    unsigned digit = ((uint64_t)when >> (level * WHEEL_DIGIT_BITS)) % WHEEL_SLOTS;
    struct wheel_slot *slot = &wheel->slots[level][digit];
    if (list_is_empty(&slot->entries) || when < slot->earliest) {
        slot->earliest = when;
    }
    list_push_back(&slot->entries, &entry->link);
    wheel->length++;
    entry->level = (uint8_t)level;
    entry->digit = (uint8_t)digit;
    wheel->occupied_slots[level] |= UINT64_C(1) << digit;
    wheel->occupied_levels |= 1U << level;
}

ALWAYS_INLINE void wheel_mark_empty(struct wheel *wheel, unsigned level, unsigned digit) {
    wheel->occupied_slots[level] &= ~(UINT64_C(1) << digit);
    if (wheel->occupied_slots[level] == 0) {
        wheel->occupied_levels &= ~(1U << level);
    }
}

ALWAYS_INLINE void wheel_remove(struct wheel *wheel, struct wheel_entry *entry) {
    struct list *entries = &wheel->slots[entry->level][entry->digit].entries;
    list_remove(entries, &entry->link);
    wheel->length--;
    if (list_is_empty(entries)) {
        wheel_mark_empty(wheel, entry->level, entry->digit);
    }
}

ALWAYS_INLINE struct wheel_slot *wheel_first_slot(struct wheel *wheel) {
    unsigned level = (unsigned)__builtin_ctz(wheel->occupied_levels);
    return &wheel->slots[level][__builtin_ctzll(wheel->occupied_slots[level])];
}

/* No entry is due before this, though after removals none may be due at it. */
ALWAYS_INLINE int64_t wheel_earliest(struct wheel *wheel) {
    return wheel->occupied_levels ? wheel_first_slot(wheel)->earliest : NEVER;
}

/* The time of the earliest entry, of which there must be one. It may walk a slot. */
int64_t treadle__wheel_exact_earliest(struct wheel *wheel);

/* Removes the earliest entry, if it is due by `now`. Equal times come out in the order of entry. */
struct wheel_entry *treadle__wheel_pop(struct wheel *wheel, int64_t now);

#endif
