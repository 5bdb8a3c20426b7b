#include "inspect/digest.h"

#include <inttypes.h>
#include <string.h>

#include "inspect/symbols.h"
#include "os/memory.h"

enum { BUCKETS = 1 << 14, CHUNK_SIZE = 256 * 1024, NAMES_SHOWN = 100, IDS_SHOWN = 10 };

struct chunk {
    struct chunk *next;
    size_t used;
};

/* The members of a group that share a name. */
struct namesakes {
    struct namesakes *next;
    size_t count;
    uint64_t ids[IDS_SHOWN]; /* the lowest, in order */
    int64_t shortest_wait, longest_wait;
    char name[NAME_SIZE];
};

struct group {
    struct group *next, *next_in_bucket;
    size_t count;
    struct namesakes *names;
    struct namesakes other_names; /* beyond NAMES_SHOWN */
    uint64_t looks;               /* once the groups are merged */
    struct likeness likeness;
};

static void *allocate(struct digest *digest, size_t size) {
    if (!digest->chunks || digest->chunks->used + size > CHUNK_SIZE) {
        struct chunk *chunk = treadle__os_map(CHUNK_SIZE);
        if (!chunk) {
            digest->lacks_memory = true;
            return NULL;
        }
        *chunk = (struct chunk){digest->chunks, sizeof *chunk};
        digest->chunks = chunk;
    }
    digest->chunks->used += size;
    return (char *)digest->chunks + digest->chunks->used - size;
}

void treadle__digest_free(struct digest *digest) {
    for (struct chunk *next; digest->chunks; digest->chunks = next) {
        next = digest->chunks->next;
        treadle__os_unmap(digest->chunks, CHUNK_SIZE);
    }
}

static size_t bucket_of(const struct likeness *likeness) {
    uint64_t hash = likeness->spawned_at ^ likeness->will_run;
    for (unsigned i = 0; i <= likeness->trace.count; i++) {
        hash ^= i < likeness->trace.count ? likeness->trace.pcs[i] : 0;
        hash *= UINT64_C(0x9E3779B97F4A7C15);
    }
    return (size_t)(hash >> 32) % BUCKETS;
}

static bool have_one_heading(const struct likeness *a, const struct likeness *b) {
    return strcmp(a->state, b->state) == 0 && a->is_locked == b->is_locked &&
           a->is_plain_thread == b->is_plain_thread && a->will_run == b->will_run;
}

static bool are_alike(const struct likeness *a, const struct likeness *b) {
    return have_one_heading(a, b) && a->spawned_at == b->spawned_at &&
           a->trace.count == b->trace.count &&
           memcmp(a->trace.pcs, b->trace.pcs, a->trace.count * sizeof *a->trace.pcs) == 0;
}

static struct group *group_for(struct digest *digest, const struct likeness *likeness) {
    if (!digest->buckets && !(digest->buckets = allocate(digest, BUCKETS * sizeof(void *)))) {
        return NULL;
    }
    struct group **link = &digest->buckets[bucket_of(likeness)];
    while (*link && !are_alike(&(*link)->likeness, likeness)) {
        link = &(*link)->next_in_bucket;
    }
    if (!*link && (*link = allocate(digest, sizeof **link))) {
        (*link)->likeness = *likeness;
        *(digest->last ? &digest->last->next : &digest->first) = *link;
        digest->last = *link;
    }
    return *link;
}

static struct namesakes *namesakes_for(struct digest *digest, struct group *group,
                                       const char *name) {
    struct namesakes **link = &group->names;
    int seen = 0;
    for (; *link && strcmp((*link)->name, name) != 0; seen++) {
        link = &(*link)->next;
    }
    if (!*link && seen < NAMES_SHOWN && (*link = allocate(digest, sizeof **link))) {
        memcpy((*link)->name, name, strlen(name));
    }
    return *link ? *link : &group->other_names;
}

static void keep_if_low(struct namesakes *some, size_t seen, uint64_t id) {
    size_t at = seen < IDS_SHOWN ? seen : IDS_SHOWN;
    for (; at > 0 && some->ids[at - 1] > id; at--) {
        if (at < IDS_SHOWN) {
            some->ids[at] = some->ids[at - 1];
        }
    }
    if (at < IDS_SHOWN) {
        some->ids[at] = id;
    }
}

static void absorb(struct namesakes *some, const struct namesakes *more) {
    if (more->count == 0) {
        return;
    }
    for (size_t i = 0; i < more->count && i < IDS_SHOWN; i++) {
        keep_if_low(some, some->count + i, more->ids[i]);
    }
    some->shortest_wait =
        some->count ? min_i64(some->shortest_wait, more->shortest_wait) : more->shortest_wait;
    some->longest_wait = max_i64(some->longest_wait, more->longest_wait);
    some->count += more->count;
}

void treadle__digest_add(struct digest *digest, const struct likeness *likeness, uint64_t id,
                         const char *name, int64_t waited) {
    digest->goroutines += !likeness->is_plain_thread;
    struct group *group = group_for(digest, likeness);
    if (group) {
        absorb(namesakes_for(digest, group, name),
               &(struct namesakes){
                   .count = 1, .ids = {id}, .shortest_wait = waited, .longest_wait = waited});
        group->count++;
    }
}

static void merge(struct digest *digest, struct group *group, struct group *other) {
    for (const struct namesakes *some = other->names; some; some = some->next) {
        absorb(namesakes_for(digest, group, some->name), some);
    }
    absorb(&group->other_names, &other->other_names);
    group->count += other->count;
    other->count = 0;
}

/* Stacks at different addresses may print the same: the runtime's frames are hidden, and a line of
 * source is many instructions. Addresses cannot be named any earlier, while the world is frozen. */
static void merge_lookalikes(struct digest *digest) {
    if (!digest->buckets) {
        return;
    }
    memset((void *)digest->buckets, 0, BUCKETS * sizeof(void *));
    for (struct group *group = digest->first; group; group = group->next) {
        const struct likeness *likeness = &group->likeness;
        group->looks = treadle__looks_of(&likeness->trace,
                                         likeness->spawned_at ? likeness->spawned_at - 1 : 0);
        group->next_in_bucket = NULL;
        struct group **link = &digest->buckets[group->looks % BUCKETS];
        while (*link && !((*link)->looks == group->looks &&
                          have_one_heading(&(*link)->likeness, likeness))) {
            link = &(*link)->next_in_bucket;
        }
        if (*link) {
            merge(digest, *link, group);
        } else {
            *link = group;
        }
    }
}

/* Not %f, which follows the locale. */
static void print_duration(struct text *text, int64_t ns) {
    int64_t ms = max_i64(ns, 0) / TREADLE_MS;
    treadle__print(text, "%" PRId64 ".%03d s", ms / 1000, (int)(ms % 1000));
}

static void print_wait(struct text *text, const struct group *group, const struct namesakes *some) {
    if (group->likeness.is_waiting) {
        treadle__put(text, ", for ");
        if (some->shortest_wait / TREADLE_MS != some->longest_wait / TREADLE_MS) {
            print_duration(text, some->shortest_wait);
            treadle__put(text, " to ");
        }
        print_duration(text, some->longest_wait);
    }
}

static void print_identity(struct text *text, const struct group *group,
                           const struct namesakes *some) {
    treadle__put(text, group->likeness.is_plain_thread ? "plain thread" : "goroutine");
    treadle__put(text, some->count > 1 ? "s" : "");
    for (size_t i = 0; i < some->count && i < IDS_SHOWN; i++) {
        treadle__print(text, "%s %" PRIu64, i > 0 ? "," : "", some->ids[i]);
    }
    if (some->count > IDS_SHOWN) {
        treadle__print(text, " and %zu more", some->count - IDS_SHOWN);
    }
    if (some == &group->other_names) {
        treadle__put(text, " with other names");
    } else if (some->name[0]) {
        treadle__put(text, " ");
        treadle__put_quoted(text, some->name);
    }
}

static void print_namesakes(struct text *text, const struct group *group,
                            const struct namesakes *some) {
    if (some->count > 0) {
        treadle__put(text, "  ");
        print_identity(text, group, some);
        print_wait(text, group, some);
        treadle__put(text, "\n");
    }
}

static void print_group(struct text *text, const struct group *group) {
    const struct likeness *likeness = &group->likeness;
    const struct namesakes *only = group->count == 1 ? group->names : NULL;
    if (only) {
        print_identity(text, group, only);
    } else {
        treadle__print(text, "%zu %s", group->count,
                       likeness->is_plain_thread ? "plain threads" : "goroutines");
    }
    treadle__print(text, " [%s", likeness->state);
    if (only) {
        print_wait(text, group, only);
    }
    treadle__put(text, likeness->is_locked ? ", locked to thread]:\n" : "]:\n");
    for (const struct namesakes *some = group->names; some && !only; some = some->next) {
        print_namesakes(text, group, some);
    }
    print_namesakes(text, group, &group->other_names);

    treadle__print_backtrace(text, &likeness->trace);
    if (likeness->will_run) {
        treadle__print_place(text, "    will run ", likeness->will_run);
    }
    if (likeness->spawned_at) {
        treadle__print_place(text, "    started by ", likeness->spawned_at - 1);
    }
}

void treadle__digest_print(struct digest *digest, struct text *text) {
    merge_lookalikes(digest);
    for (const struct group *group = digest->first; group; group = group->next) {
        if (group->count > 0) {
            treadle__put(text, "\n");
            print_group(text, group);
        }
    }
    if (digest->lacks_memory) {
        treadle__put(text, "\nSome are left out, for lack of memory.\n");
    }
}
