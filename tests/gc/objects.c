#include "objects.h"

#include <stdatomic.h>
#include <string.h>

struct object {
    GC_hidden_pointer self; /* 0 once it has been finalized */
    char filler[40];
};

static atomic_int made, finalized;

static void finalize(void *it, void *unused) {
    (void)unused;
    ((object *)it)->self = 0;
    finalized++;
}

__attribute__((noinline)) object *new_object(void) {
    object *it = GC_MALLOC(sizeof *it);
    assert_non_null(it);
    it->self = GC_HIDE_POINTER(it);
    GC_REGISTER_FINALIZER(it, finalize, NULL, NULL, NULL);
    made++;
    return it;
}

__attribute__((noinline)) void check_object(const object *it) {
    assert_true(it->self == GC_HIDE_POINTER(it));
}

int objects_made(void) {
    return made;
}

int objects_finalized(void) {
    return finalized;
}

__attribute__((noinline)) void wipe_dead_stack(void) {
    char dead[32 * 1024];
    explicit_bzero(dead, sizeof dead);
}

void collect_and_churn(void) {
    GC_gcollect();
    GC_invoke_finalizers();
    for (int i = 0; i < 200; i++)
        assert_non_null(GC_MALLOC(sizeof(object)));
}
