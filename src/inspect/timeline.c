/* Ps are the "threads" of one "process", and Ms those of another, where a goroutine shows while it
 * is in a system call or preempted. A slice is written when it ends, so that a dropped event leaves
 * none open. */
#include "inspect/timeline.h"

#include <inttypes.h>

#include "inspect/symbols.h"
#include "os/clock.h"

enum process { OF_PS = 1, OF_MS = 2 };

static const uint64_t SIXTEEN_DIGITS = UINT64_C(10000000000000000);

struct lane {
    enum process process;
    unsigned id;
};

static void put_field(struct text *text, const char *before, uint64_t number) {
    treadle__put(text, before);
    treadle__put_number(text, number);
}

static void put_microseconds(struct text *text, const char *before, int64_t ns) {
    put_field(text, before, (uint64_t)ns / 1000);
    int rest = (int)(ns % 1000);
    treadle__put(text, (const char[]){'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10),
                                      (char)('0' + rest % 10), '\0'});
}

/* Leaves the object open. */
static void begin_event(struct text *text, const char *phase, const char *name, struct lane lane,
                        int64_t at) {
    treadle__put(text, ",\n{\"ph\":\"");
    treadle__put(text, phase);
    treadle__put(text, "\",\"name\":");
    treadle__put_quoted(text, name);
    put_field(text, ",\"pid\":", lane.process);
    /* Viewers take 0 for the kernel's idle task, and a tid to be unique among processes. */
    put_field(text, ",\"tid\":", 1 + lane.id + (lane.process == OF_MS ? TRACKS : 0));
    put_microseconds(text, ",\"ts\":", at);
}

static void begin_slice(struct text *text, const char *category, const char *name, struct lane lane,
                        int64_t from, int64_t to) {
    begin_event(text, "X", name, lane, from);
    put_microseconds(text, ",\"dur\":", max_i64(to - from, 0));
    treadle__put(text, ",\"cat\":");
    treadle__put_quoted(text, category);
}

static void begin_mark(struct text *text, const char *name, struct lane lane, int64_t at) {
    begin_event(text, "i", name, lane, at);
    treadle__put(text, ",\"s\":\"t\",\"cat\":\"scheduler\"");
}

static void name_lane(struct text *text, struct lane lane) {
    begin_event(text, "M", "thread_name", lane, 0);
    if (lane.process == OF_PS && lane.id == TRACK_WITHOUT_P) {
        treadle__put(text, ",\"args\":{\"name\":\"no P\"}}");
    } else {
        treadle__print(text, ",\"args\":{\"name\":\"%c%u\"}}", lane.process == OF_PS ? 'P' : 'M',
                       lane.id);
    }
}

static const char *label_of(struct timeline *timeline, const struct event *run) {
    if (run->text[0]) {
        return run->text;
    }
    size_t slot = (uintptr_t)run->fn / 16 % KNOWN_FUNCTIONS;
    if (timeline->functions[slot].fn != run->fn) {
        timeline->functions[slot].fn = run->fn;
        timeline->functions[slot].name = treadle__function_name((uintptr_t)run->fn);
    }
    return timeline->functions[slot].name ? timeline->functions[slot].name : "goroutine";
}

/* One end of an arrow. A goroutine and the time of its waking identify it. Perfetto reads the id
 * as hexadecimal, and drops the arrow unless that fits in 64 bits. */
static void put_arrow(struct text *text, const char *phase, struct lane lane,
                      const struct event *event, int64_t woken_at) {
    begin_event(text, phase, "wake", lane, event->at);
    uint64_t id = event->goroutine * UINT64_C(0x9E3779B97F4A7C15) + (uint64_t)woken_at;
    put_field(text, ",\"cat\":\"wake\",\"bp\":\"e\",\"id\":\"", id % SIXTEEN_DIGITS);
    treadle__put(text, "\"}");
}

static void end_run(struct timeline *timeline, struct lane lane, int64_t at, const char *cause) {
    struct track *track = &timeline->tracks[lane.id];
    struct text *text = &timeline->text;
    const struct event *run = &track->run;
    if (!track->is_running) {
        return;
    }
    track->is_running = false;
    begin_slice(text, "goroutine", label_of(timeline, run), lane, run->at, at);
    put_field(text, ",\"args\":{\"goroutine\":", run->goroutine);
    put_field(text, ",\"thread\":", run->thread);
    treadle__put(text, ",\"then\":");
    treadle__put_quoted(text, cause);
    treadle__put(text, "}}");
    if (run->since >= timeline->began) {
        put_arrow(text, "f", lane, run, run->since);
    }
}

static void add_wake(struct timeline *timeline, struct lane lane, const struct event *event) {
    struct text *text = &timeline->text;
    if (!timeline->tracks[lane.id].is_running) { /* an arrow must start in a slice */
        begin_slice(text, "scheduler", "wake", lane, event->at, event->at + 1);
        treadle__put(text, "}");
    }
    put_arrow(text, "s", lane, event, event->at);
}

static void add_absence(struct timeline *timeline, const struct event *event) {
    struct text *text = &timeline->text;
    struct lane lane = {OF_MS, event->thread};
    uint64_t *word = &timeline->named_threads[lane.id / 64 % count_of(timeline->named_threads)];
    if (!(*word >> lane.id % 64 & 1U)) {
        *word |= UINT64_C(1) << lane.id % 64;
        name_lane(text, lane);
    }
    begin_slice(text, "thread", event->cause, lane, max_i64(event->since, timeline->began),
                event->at);
    put_field(text, ",\"args\":{\"goroutine\":", event->goroutine);
    treadle__put(text, "}}");
}

void treadle__timeline_add(struct timeline *timeline, int track, const struct event *event) {
    struct text *text = &timeline->text;
    struct lane lane = {OF_PS, (unsigned)track};
    if (event->at < timeline->began) {
        return;
    }
    if (!timeline->tracks[track].is_named) {
        timeline->tracks[track].is_named = true;
        name_lane(text, lane);
    }
    switch (event->kind) {
    case EVENT_RUN:
        timeline->tracks[track].is_running = true;
        timeline->tracks[track].run = *event;
        break;
    case EVENT_STOP:
        end_run(timeline, lane, event->at, event->cause);
        break;
    case EVENT_WAKE:
        add_wake(timeline, lane, event);
        break;
    case EVENT_STEAL:
        begin_mark(text, "steal", lane, event->at);
        treadle__print(text, ",\"args\":{\"from\":\"P%u\",\"goroutines\":%" PRId64 "}}",
                       event->victim, event->count);
        break;
    case EVENT_HANDOFF:
        begin_mark(text, "handoff", lane, event->at);
        treadle__print(text, ",\"args\":{\"goroutine\":%" PRIu64 ",\"thread\":%u}}",
                       event->goroutine, event->thread);
        break;
    case EVENT_PREEMPTION:
        begin_mark(text, "preemption", lane, event->at);
        treadle__print(text, ",\"args\":{\"goroutine\":%" PRIu64 ",\"where\":\"%s\"}}",
                       event->goroutine, event->cause);
        break;
    case EVENT_ABSENCE:
        add_absence(timeline, event);
        break;
    case EVENT_GAP:
        end_run(timeline, lane, event->at, "unknown");
        begin_mark(text, "events dropped", lane, event->at);
        treadle__put(text, "}");
        break;
    case EVENT_COLLECTION:
        begin_slice(text, "collector", "collection", lane, event->since, event->at);
        treadle__put(text, "}");
        break;
    }
}

void treadle__timeline_open(struct timeline *timeline) {
    treadle__print(
        &timeline->text,
        "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
        "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"Ps\"}},\n"
        "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"Ms\"}}",
        OF_PS, OF_MS);
}

int64_t treadle__timeline_close(struct timeline *timeline, uint64_t dropped) {
    struct text *text = &timeline->text;
    int64_t now = treadle__os_now();
    for (unsigned track = 0; track < TRACKS; track++) {
        end_run(timeline, (struct lane){OF_PS, track}, now, "still running");
    }
    int64_t end_of_events = text->flushed + (int64_t)text->length;
    treadle__print(text, "\n],\"otherData\":{\"dropped_events\":%" PRIu64 "}}\n", dropped);
    return end_of_events;
}
