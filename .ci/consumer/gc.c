/* A user's program on treadle-gc: an object that only a goroutine's stack reaches survives. */
#include <stdio.h>

#include <treadle.h>
#include <treadle/gc.h>

static int keep_an_object(void *unused) {
    (void)unused;
    int *object = GC_NEW(int);
    *object = 42;
    GC_gcollect();
    return *object;
}

int main(void) {
    if (treadle_gc_init() < 0)
        return 1;
    puts(treadle_run(keep_an_object, NULL) == 42 ? "ok" : "lost");
    return 0;
}
