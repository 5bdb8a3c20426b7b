#include "peer.h"

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t not_empty;
    pthread_cond_t not_full;
    size_t capacity;
    size_t oldest;
    size_t length;
    uint64_t values[];
};

queue *queue_new(size_t capacity) {
    queue *line = allocate(1, sizeof *line + capacity * sizeof line->values[0]);
    pthread_mutex_init(&line->lock, NULL);
    pthread_cond_init(&line->not_empty, NULL);
    pthread_cond_init(&line->not_full, NULL);
    line->capacity = capacity;
    return line;
}

/* Signals come after the unlock, so that the woken thread finds the lock free. */
void queue_put(queue *line, uint64_t value) {
    pthread_mutex_lock(&line->lock);
    while (line->length == line->capacity) {
        pthread_cond_wait(&line->not_full, &line->lock);
    }
    line->values[(line->oldest + line->length++) % line->capacity] = value;
    pthread_mutex_unlock(&line->lock);
    pthread_cond_signal(&line->not_empty);
}

uint64_t queue_take_by(queue *line, const struct timespec *deadline) {
    pthread_mutex_lock(&line->lock);
    while (line->length == 0) {
        if (!deadline) {
            pthread_cond_wait(&line->not_empty, &line->lock);
        } else if (pthread_cond_clockwait(&line->not_empty, &line->lock, CLOCK_MONOTONIC,
                                          deadline) != 0) {
            die("queue_take_by", "timed out");
        }
    }
    uint64_t value = line->values[line->oldest];
    line->oldest = (line->oldest + 1) % line->capacity;
    line->length--;
    pthread_mutex_unlock(&line->lock);
    pthread_cond_signal(&line->not_full);
    return value;
}

uint64_t queue_take(queue *line) {
    return queue_take_by(line, NULL);
}
