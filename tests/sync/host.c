/* A program with threads, signal handlers and an event loop of its own. It is not linked with
 * Treadle, but loads and unloads a plugin that is. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "plugin.h"

#define require(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

enum { THREADS = 3, QUESTIONS = 100 };

static const plugin_calls *calls;
static pthread_barrier_t loaded;
static atomic_int signals_seen[NSIG];

static void count_signal(int number) {
    signals_seen[number]++;
}

/* These threads are older than the library, and so than its thread-locals. */
static void *ask_questions(void *unused) {
    pthread_barrier_wait(&loaded);
    for (int i = 1; i <= QUESTIONS; i++)
        require(calls->ask(i) == 0);
    return unused;
}

static int collect_answers(int fd) {
    int sum = 0;
    for (int left = THREADS * QUESTIONS, square = 0; left > 0;) {
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        require(ready == 1 || errno == EINTR);
        for (; ready == 1 && calls->answer(&square) == 0; left--)
            sum += square;
    }
    return sum;
}

static void use_plugin(const char *path) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, ask_questions, NULL) == 0);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    require(library || !fprintf(stderr, "%s\n", dlerror()));
    calls = dlsym(library, "plugin");
    int fd = calls->open();
    require(fd >= 0);
    pthread_barrier_wait(&loaded);

    require(collect_answers(fd) == THREADS * QUESTIONS * (QUESTIONS + 1) * (2 * QUESTIONS + 1) / 6);
    require(raise(SIGURG) == 0);
    for (int i = 0; i < THREADS; i++)
        require(pthread_join(threads[i], NULL) == 0);
    require(calls->close() == 0);
    require(library && dlclose(library) == 0);
    require(raise(SIGURG) == 0);
}

static int lowest_free_descriptor(void) {
    int fd = dup(STDERR_FILENO);
    require(close(fd) == 0);
    return fd;
}

int main(int argc, char **argv) {
    require(argc == 2);
    struct sigaction action = {.sa_handler = count_signal}; /* No SA_RESTART. */
    require(sigaction(SIGURG, &action, NULL) == 0 && sigaction(SIGALRM, &action, NULL) == 0);
    require(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
    require(pthread_barrier_init(&loaded, NULL, THREADS + 1) == 0);
    int first_free = lowest_free_descriptor();

    use_plugin(argv[1]);
    use_plugin(argv[1]);
    require(signals_seen[SIGURG] == 4); /* Its own, and none of the runtime's. */
    require(signals_seen[SIGALRM] > 0);
    require(lowest_free_descriptor() == first_free);
    return 0;
}
