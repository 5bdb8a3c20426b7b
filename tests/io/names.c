/* Looking names up. This program has a getaddrinfo of its own, so nothing asks a name server. */
#include <netdb.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "connections.h"

enum { MOST_LOOK_UPS = 16, MOCK_SERVICE_PORT = 4321 };

static const char *mock_answers[4]; /* ends with NULL */
static int mock_error;
static sem_t slow_answers; /* the name "slow" waits here */
static atomic_int in_progress, started;

typedef struct {
    struct addrinfo info;
    treadle_address address;
} answer;

static int make_answers(const char *service, struct addrinfo **link) {
    for (const char **host = mock_answers; *host; host++) {
        char text[64];
        snprintf(text, sizeof text, "%s:%d", *host, service ? MOCK_SERVICE_PORT : 0);
        answer *entry = calloc(1, sizeof *entry);
        assert_non_null(entry);
        assert_ok(treadle_address_parse(&entry->address, "tcp", text));
        entry->info.ai_addr = (struct sockaddr *)&entry->address.storage;
        entry->info.ai_addrlen = entry->address.size;
        *link = &entry->info;
        link = &entry->info.ai_next;
    }
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    (void)hints;
    started++;
    assert_at_most(++in_progress, MOST_LOOK_UPS);
    while (host && strcmp(host, "slow") == 0 && sem_wait(&slow_answers) != 0)
        continue;
    in_progress--;
    if (service && strcmp(service, "mock") != 0)
        return EAI_SERVICE;
    return mock_error ? mock_error : make_answers(service, found);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void freeaddrinfo(struct addrinfo *first) {
    for (struct addrinfo *next; first; first = next) {
        next = first->ai_next;
        free(first);
    }
}

static void answer_with(const char *first, const char *second, const char *third) {
    mock_answers[0] = first;
    mock_answers[1] = second;
    mock_answers[2] = third;
}

static void check_resolved(const char *text, size_t capacity, const char *expected) {
    treadle_address found[4];
    int count = treadle_resolve(found, capacity, "tcp", text, PATIENTLY);
    char all[512] = "";
    for (int i = 0, size = 0; i < count; i++)
        size += sprintf(all + size, "%s ", treadle_address_format(&found[i], (spelling){0}.text));
    assert_string_equal(all, expected);
}

TEST(a_name_gives_its_addresses_once_each) {
    answer_with("[::1]", "127.0.0.2", "127.0.0.2");
    check_resolved("name:80", 4, "[::1]:80 127.0.0.2:80 ");
    check_resolved("name:80", 1, "[::1]:80 ");
    check_resolved("name:mock", 4, "[::1]:4321 127.0.0.2:4321 ");
    check_resolved("127.0.0.9:mock", 4, "127.0.0.9:4321 ");
    check_resolved(":mock", 4, "127.0.0.1:4321 [::1]:4321 ");
}

TEST(a_numeric_address_needs_no_look_up) {
    check_resolved("127.0.0.9:80", 4, "127.0.0.9:80 ");
    assert_int_equal(started, 0);
}

GO_TEST(a_failed_look_up_names_its_cause) {
    treadle_io io;
    assert_result(treadle_dial(&io, "tcp", "127.0.0.1:80x", PATIENTLY), -EINVAL);
    mock_error = EAI_NONAME;
    assert_result(treadle_dial(&io, "tcp", "name:80", PATIENTLY), -ENXIO);
    assert_result(treadle_listen(&io, "tcp", "name:0"), -ENXIO);
    mock_error = EAI_AGAIN;
    assert_result(treadle_dial(&io, "tcp", "name:80", PATIENTLY), -EAGAIN);
}

GO_TEST(a_listener_prefers_ipv4) {
    answer_with("[::1]", "127.0.0.2", NULL);
    treadle_io listener = listen_on("tcp", "name:0");
    assert_contains(address_of(listener).text, "127.0.0.2:");
    assert_ok(treadle_close(listener));
}

static spelling with_port_of(const char *host, treadle_io listener) {
    spelling address;
    snprintf(address.text, sizeof address.text, "%s%s", host,
             strchr(address_of(listener).text, ':'));
    return address;
}

GO_TEST(a_dial_tries_each_address) {
    connection deaf = make_deaf_listener("tcp", "127.0.0.2:0");
    treadle_io listener = listen_on("tcp", with_port_of("127.0.0.4", deaf.reader).text);
    spelling name = with_port_of("name", listener);
    treadle_io io;
    answer_with("127.0.0.3", "127.0.0.2", "127.0.0.4"); /* refused, unanswered, accepted */
    assert_ok(treadle_dial(&io, "tcp", name.text, treadle_after(TREADLE_SEC)));
    close_both((connection){io, listener});

    answer_with("127.0.0.2", "127.0.0.3", NULL);
    assert_result(treadle_dial(&io, "tcp", name.text, treadle_after(400 * TREADLE_MS)),
                  -ECONNREFUSED);
    close_both(deaf);
}

static int resolve_slowly(void *unused) {
    (void)unused;
    return treadle_resolve(&(treadle_address){0}, 1, "tcp", "slow:80", TREADLE_FOREVER);
}

static void resolve_in_the_end(void *unused) {
    assert_result(resolve_slowly(unused), 1);
}

static void allow_slow_answers(int count) {
    while (count--)
        assert_ok(sem_post(&slow_answers));
}

GO_TEST(a_slow_look_up_can_be_abandoned, .procs = 1) {
    assert_ok(sem_init(&slow_answers, 0, 0));
    answer_with("127.0.0.1", NULL, NULL);
    assert_result(treadle_resolve(&(treadle_address){0}, 1, "tcp", "slow:80", BRIEFLY), -ETIMEDOUT);
    run_and_cancel(resolve_slowly, NULL);
    check_resolved("quick:80", 1, "127.0.0.1:80 ");
    allow_slow_answers(2);
}

GO_TEST(look_ups_hold_a_bounded_number_of_threads, .procs = 2) {
    enum { CALLERS = 300 };
    assert_ok(sem_init(&slow_answers, 0, 0));
    answer_with("127.0.0.1", NULL, NULL);
    spawn_many(CALLERS, resolve_in_the_end);
    assert_eventually(in_progress == MOST_LOOK_UPS);
    assert_result(treadle_resolve(&(treadle_address){0}, 1, "tcp", "queued:80", BRIEFLY),
                  -ETIMEDOUT);
    assert_at_most(count_threads(), CALLERS / 4);
    allow_slow_answers(CALLERS);
    join_all();
    assert_int_equal(started, CALLERS);
}
