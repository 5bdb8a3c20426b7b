#include "inspect/trace.h"

#include <limits.h>
#include <string.h>

#include "inspect/symbols.h"
#include "inspect/timeline.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/keep_errno.h"
#include "os/memory.h"
#include "os/report.h"
#include "os/thread.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/scheduler.h"
#include "sched/service.h"
#include "sched/settings.h"

enum { BUFFER_SIZE = 64 * 1024, EVENTS_PER_RELEASE = 256 };

static const int64_t WRITING_PERIOD = 100 * TREADLE_MS;

struct trace {
    struct timeline timeline;
    bool is_from_environment;
    char buffer[BUFFER_SIZE];
};

/* Under `control`. While there is a trace, the runtime runs or has not finished ending. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
static struct trace *trace;
static struct service writer;

/* So that after a shutdown the next start adds to the same file. */
static struct {
    char path[PATH_MAX];
    int64_t end_of_events, size;
    uint64_t dropped;
} earlier;

static _Atomic pid_t tracing_process; /* a child of fork has neither the thread nor the right */

static void drain(struct event_ring *ring, int track) {
    uint64_t tail = ring ? load_acquire(&ring->tail) : 0;
    for (uint64_t head = ring ? load_relaxed(&ring->head) : 0; head < tail;) {
        treadle__timeline_add(&trace->timeline, track, &ring->events[head++ % EVENT_RING_SIZE]);
        if (head == tail || head % EVENTS_PER_RELEASE == 0) {
            store_release(&ring->head, head);
        }
    }
}

/* A late producer may still write, so the ring stays mapped, and its counts stay. What is zeroed
 * under it reads as an event from before the next trace. */
static void release_pages(struct event_ring *ring, int track) {
    (void)track;
    size_t page = treadle__os_page_size();
    if (ring) {
        treadle__os_discard((char *)ring + page, sizeof *ring - page);
    }
}

static void for_each_ring(void (*visit)(struct event_ring *ring, int track)) {
    for (int id = 0; id < processors_allocated(); id++) {
        visit(load_acquire(&treadle__sched.processors[id]->events), id);
    }
    visit(load_acquire(&treadle__recorder.shared), TRACK_WITHOUT_P);
}

static void writer_main(void) {
    treadle__os_thread_prepare("treadle-trace");
    for (bool is_last = false, was_filling = false; !is_last;) {
        if (!was_filling) { /* a ring that stays over the mark posts no more */
            treadle__note_wait(&writer.note, treadle__os_now() + WRITING_PERIOD);
        }
        is_last = !atomic_load(&treadle__recorder.is_on);
        int64_t flushed = trace->timeline.text.flushed;
        for_each_ring(drain);
        was_filling = trace->timeline.text.flushed - flushed > BUFFER_SIZE;
        treadle__flush(&trace->timeline.text);
    }
    for_each_ring(release_pages);
    /* Here too, since a reader that has gone raises SIGPIPE, which this thread blocks. */
    uint64_t dropped = atomic_load(&treadle__recorder.dropped);
    int64_t end_of_events = treadle__timeline_close(&trace->timeline, dropped);
    if (treadle__flush(&trace->timeline.text) == 0 && trace->is_from_environment) {
        earlier.end_of_events = end_of_events;
        earlier.size = trace->timeline.text.flushed;
        earlier.dropped = dropped;
    }
}

static int stop(void) {
    if (!trace) {
        return -ENOENT;
    }
    atomic_store(&treadle__recorder.is_on, false);
    treadle__service_stop(&writer);
    int error = trace->timeline.text.error;
    treadle__os_close(trace->timeline.text.fd);
    treadle__os_unmap(trace, sizeof *trace);
    trace = NULL;
    return error;
}

int treadle_trace_stop(void) {
    if (atomic_load(&tracing_process) != treadle__os_process_id()) {
        return -ENOENT;
    }
    KEEP_ERRNO;
    pthread_mutex_lock(&control);
    int error = stop();
    pthread_mutex_unlock(&control);
    return error;
}

/* At exit too, after the program's own handlers, which may start the runtime again. */
__attribute__((destructor(101))) void treadle__trace_finish(void) {
    int error = treadle_trace_stop();
    if (error && error != -ENOENT) {
        treadle__warn("the trace is incomplete: %s", strerror(-error));
    }
}

/* If the size differs, another process has written the file since. A longer file is cut. */
static bool has_size(int fd, int64_t size) {
    return !treadle__os_cut_at(fd, size + 1) && treadle__os_cut_at(fd, size);
}

static void open_or_continue(const char *path) {
    struct text *text = &trace->timeline.text;
    bool continues = trace->is_from_environment && earlier.end_of_events > 0 &&
                     strcmp(path, earlier.path) == 0 && has_size(text->fd, earlier.size) &&
                     treadle__os_cut_at(text->fd, earlier.end_of_events);
    atomic_store(&treadle__recorder.dropped, continues ? earlier.dropped : 0);
    if (continues) {
        text->flushed = earlier.end_of_events;
    } else {
        (void)treadle__os_cut_at(text->fd, 0);
        treadle__timeline_open(&trace->timeline);
    }
    if (trace->is_from_environment || strcmp(path, earlier.path) == 0) {
        (void)snprintf(earlier.path, sizeof earlier.path, "%s", path);
        earlier.end_of_events = 0;
    }
}

static int start(const char *path, bool is_from_environment) {
    if (trace) {
        return -EBUSY;
    }
    int fd = treadle__os_open_exclusively(path);
    if (fd < 0) {
        return fd;
    }
    trace = treadle__os_map(sizeof *trace);
    if (!trace) {
        treadle__os_close(fd);
        return -ENOMEM;
    }
    trace->is_from_environment = is_from_environment;
    trace->timeline.text =
        (struct text){.fd = fd, .buffer = trace->buffer, .capacity = BUFFER_SIZE};
    /* The first name takes so long that the rings would overflow if the writer waited for it. */
    (void)treadle__function_name((uintptr_t)writer_main);
    trace->timeline.began = treadle__os_now();
    open_or_continue(path);

    atomic_store(&tracing_process, treadle__os_process_id());
    atomic_store(&treadle__recorder.began, trace->timeline.began);
    atomic_store(&treadle__recorder.filling, &writer.note);
    atomic_store(&treadle__recorder.is_on, true);
    int error = treadle__service_start(&writer, writer_main);
    if (error) {
        (void)stop();
    }
    return error;
}

static int start_under_lock(const char *path, bool is_from_environment) {
    KEEP_ERRNO;
    pthread_mutex_lock(&control);
    int error = start(path, is_from_environment);
    pthread_mutex_unlock(&control);
    return error;
}

int treadle_trace_start(const char *path) {
    struct machine *m = treadle__machine();
    int error = path ? begin_visit(m) : -EINVAL;
    if (!error) {
        error = start_under_lock(path, false);
        end_visit(m);
    }
    if (!error && m->is_worker) { /* or the caller would not show until its next switch */
        treadle__enter(ENTRY_STAYING);
        if (m->p) {
            treadle__record_run(m->p, m, m->g);
            processor_review_next(m->p);
        }
        leave(m);
    }
    return error;
}

int treadle__trace_begin(void) {
    const char *path = treadle__settings.trace_path;
    int error = path[0] ? start_under_lock(path, true) : 0;
    if (error == -EBUSY) { /* as when a child inherits the setting */
        treadle__warn("TREADLE_TRACE: another process is writing %s, so this one is not traced",
                      path);
        return 0;
    }
    if (error && error != -ENOMEM && error != -EAGAIN) {
        treadle__refuse("TREADLE_TRACE: cannot write %s: %s", path, strerror(-error));
    }
    return error;
}

void treadle__trace_end(void) {
    treadle__trace_finish();
    treadle__events_free(&treadle__recorder.shared);
}
