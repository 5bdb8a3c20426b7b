/* net-load WORKLOAD COUNT ADDRESS: drives a server, checks each reply, and measures both ends.
 *
 * It is a closed loop: each client has one request outstanding. Clients connect and make one
 * request before the clocks start. The server's CPU time and memory are read from outside, by the
 * process id in BENCH_SERVER_PID, so that every server is measured by the same code.
 */
#include "link.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

enum { BATCH = 256, PATIENCE_MS = 20000 };

static const char http_request[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
static const char http_reply_start[] = "HTTP/1.1 200 OK\r\n";
static const char http_reply_end[] = "\r\n\r\n" HELLO_BODY;

typedef struct {
    net_link link;
    bool connected, busy;
    char *request, *reply;
    size_t sent, received;
    int64_t number; /* Of the request, from 1. An echo carries it in its first bytes. */
    int64_t started;
} client;

static const scenario *plan;
static size_t request_size, reply_capacity;
static int poller;

/* The requests of one phase. */
static struct {
    int64_t wanted, begun, answered;
    uint64_t sum; /* Of the numbers of those answered. */
    int64_t *latencies;
} tally;

static void send_more(client *self) {
    if (self->sent < request_size) {
        self->sent += link_send(self->link, self->request + self->sent, request_size - self->sent);
    }
}

static void begin_request(client *self) {
    if (tally.begun == tally.wanted) {
        return;
    }
    self->started = monotonic_ns();
    if (!self->connected) {
        self->link = link_open();
        self->connected = true;
        struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = self};
        checked(epoll_ctl(poller, EPOLL_CTL_ADD, self->link.fd, &event), "epoll_ctl");
    }
    self->number = ++tally.begun;
    if (plan->protocol != HTTP_HELLO) {
        memcpy(self->request, &self->number, sizeof self->number);
    }
    self->busy = true;
    self->sent = self->received = 0;
    send_more(self);
}

static bool reply_is_whole(const client *self) {
    if (plan->protocol != HTTP_HELLO) {
        return self->received == request_size;
    }
    size_t end = strlen(http_reply_end);
    return self->received >= end &&
           memcmp(self->reply + self->received - end, http_reply_end, end) == 0;
}

static void finish_request(client *self) {
    bool right = plan->protocol == HTTP_HELLO
                     ? memcmp(self->reply, http_reply_start, strlen(http_reply_start)) == 0
                     : memcmp(self->reply, self->request, request_size) == 0;
    if (!right) {
        die(plan->name, "a reply is wrong");
    }
    tally.latencies[tally.answered++] = monotonic_ns() - self->started;
    tally.sum += (uint64_t)self->number;
    self->busy = false;
    if (plan->reconnect) {
        link_close(self->link);
        self->connected = false;
    }
}

static void advance(client *self, uint32_t events) {
    if (!self->busy) {
        return;
    }
    send_more(self);
    if (events == EPOLLOUT) {
        return;
    }
    while (!reply_is_whole(self)) {
        size_t got =
            link_receive(self->link, self->reply + self->received, reply_capacity - self->received);
        if (got == 0) {
            return;
        }
        self->received += got;
    }
    finish_request(self);
    begin_request(self);
}

static void make_requests(client *clients, int64_t client_count, int64_t requests) {
    tally.wanted = requests;
    tally.begun = tally.answered = 0;
    tally.sum = 0;
    for (int64_t i = 0; i < client_count; i++) {
        begin_request(&clients[i]);
    }
    while (tally.answered < requests) {
        struct epoll_event events[BATCH];
        int64_t ready = checked(epoll_wait(poller, events, BATCH, PATIENCE_MS), "epoll_wait");
        if (ready == 0) {
            die(plan->name, "the server has stopped answering");
        }
        for (int i = 0; i < ready; i++) {
            advance(events[i].data.ptr, events[i].events);
        }
    }
}

/* One at a time, so that the server's backlog cannot overflow. */
static client *connect_clients(int64_t count) {
    client *clients = allocate(count, sizeof *clients);
    for (client *self = clients; self < clients + count; self++) {
        self->request = allocate(1, request_size);
        self->reply = allocate(1, reply_capacity);
        for (size_t i = 0; i < request_size; i++) {
            self->request[i] =
                (char)(plan->protocol == HTTP_HELLO ? http_request[i] : (int)i % 127);
        }
        make_requests(self, 1, 1);
    }
    return clients;
}

static void disconnect_clients(client *clients, int64_t count) {
    for (client *self = clients; self < clients + count; self++) {
        if (self->connected) {
            link_close(self->link);
        }
        free(self->request);
        free(self->reply);
    }
    free(clients);
}

static int64_t cpu_time_of(pid_t process) {
    clockid_t clock = 0;
    int error = clock_getcpuclockid(process, &clock);
    if (error != 0) {
        die("the server's CPU clock", strerror(error));
    }
    return read_clock(clock);
}

static void measure_traffic(pid_t server, int64_t count) {
    client *clients = connect_clients(plan->connections);
    int64_t cpu = -cpu_time_of(server);
    int64_t elapsed = -monotonic_ns();
    make_requests(clients, plan->connections, count);
    elapsed += monotonic_ns();
    cpu += cpu_time_of(server);
    disconnect_clients(clients, plan->connections);

    report("rate", (double)count * 1e9 / (double)elapsed);
    report("cpu_ns", (double)cpu / (double)count);
    report("p99_ns", (double)percentile(tally.latencies, count, 99));
}

static void measure_memory(pid_t server, int64_t count) {
    client *first = connect_clients(1); /* What the server sets up only once does not count. */
    int64_t before = memory_of(server);
    client *clients = connect_clients(count);
    report("bytes", (double)(memory_of(server) - before) / (double)count);

    make_requests(clients, count, count); /* The server still has them all. */
    disconnect_clients(clients, count);
    disconnect_clients(first, 1);
}

int main(int argc, char **argv) {
    const char *server_pid = getenv("BENCH_SERVER_PID");
    int64_t count = argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    if (count < 1 || !server_pid) {
        die("usage", "BENCH_SERVER_PID=PID net-load WORKLOAD COUNT ADDRESS");
    }
    plan = find_scenario(argv[1]);
    request_size = plan->protocol == HTTP_HELLO ? strlen(http_request) : plan->message_size;
    reply_capacity = plan->protocol == HTTP_HELLO ? SMALL_BUFFER : request_size;
    links_prepare(plan->protocol, argv[3]);
    poller = (int)checked(epoll_create1(0), "epoll_create1");
    tally.latencies = allocate(count, sizeof *tally.latencies);

    pid_t server = (pid_t)strtol(server_pid, NULL, 10);
    (plan->connections > 0 ? measure_traffic : measure_memory)(server, count);
    printf("count=%" PRId64 "\nresult=%" PRIu64 "\n", tally.answered, tally.sum);
    return 0;
}
