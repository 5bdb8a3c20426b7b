/* A circular, doubly linked list of embedded links. Zeroed is empty, and it is one pointer big. */
#ifndef TREADLE_OS_LIST_H
#define TREADLE_OS_LIST_H

#include "os/base.h"

struct link {
    struct link *next; /* NULL while in no list */
    struct link *previous;
};

struct list {
    struct link *_Atomic first; /* atomic so that emptiness can be read without the list's lock */
};

ALWAYS_INLINE struct link *list_first(const struct list *list) {
    return load_relaxed(&list->first);
}

ALWAYS_INLINE bool list_is_empty(const struct list *list) {
    return !list_first(list);
}

ALWAYS_INLINE struct link *list_next(const struct list *list, const struct link *link) {
    return link->next == list_first(list) ? NULL : link->next;
}

ALWAYS_INLINE void list_push_back(struct list *list, struct link *link) {
    struct link *first = list_first(list);
    if (!first) {
        link->next = link->previous = link;
        store_relaxed(&list->first, link);
        return;
    }
    link->next = first;
    link->previous = first->previous;
    first->previous->next = link;
    first->previous = link;
}

ALWAYS_INLINE void list_push_front(struct list *list, struct link *link) {
    list_push_back(list, link);
    store_relaxed(&list->first, link);
}

ALWAYS_INLINE void list_remove(struct list *list, struct link *link) {
    struct link *next = link->next;
    if (next == link) {
        store_relaxed(&list->first, NULL);
    } else {
        next->previous = link->previous;
        link->previous->next = next;
        if (list_first(list) == link) {
            store_relaxed(&list->first, next);
        }
    }
    link->next = NULL;
}

ALWAYS_INLINE struct link *list_pop_front(struct list *list) {
    struct link *first = list_first(list);
    if (first) {
        list_remove(list, first);
    }
    return first;
}

#endif
