/* epoll-server WORKLOAD: the least that an echo server can do, and so the limit for the others.
 *
 * One thread, one buffer, no state for a connection. Sends block, which a real server could not
 * afford. It runs until its input is closed.
 */
#include "scenario.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH = 256 };

static char buffer[LARGE_MESSAGE];

static void watch(int poller, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    checked(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static int listen_on_loopback(int type) {
    int fd = (int)checked(socket(AF_INET, type | SOCK_NONBLOCK, 0), "socket");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    checked(bind(fd, (struct sockaddr *)&address, size), "bind");
    if (type == SOCK_STREAM) {
        checked(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
        checked(listen(fd, SOMAXCONN), "listen");
    }
    checked(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    printf("address=127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return fd;
}

static void accept_all(int poller, int listener) {
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;) {
        watch(poller, fd);
    }
}

static void echo_datagrams(int fd) {
    struct sockaddr_in peer;
    struct sockaddr *name = (struct sockaddr *)&peer;
    socklen_t size = sizeof peer;
    for (ssize_t got; (got = recvfrom(fd, buffer, sizeof buffer, 0, name, &size)) >= 0;) {
        checked(sendto(fd, buffer, (size_t)got, 0, name, size), "sendto");
    }
}

static void echo(int fd) {
    ssize_t got = recv(fd, buffer, sizeof buffer, 0);
    if (got <= 0 || send(fd, buffer, (size_t)got, MSG_NOSIGNAL) != got) {
        close(fd);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        die("usage", "epoll-server WORKLOAD");
    }
    bool datagrams = find_scenario(argv[1])->protocol == UDP_ECHO;
    int poller = (int)checked(epoll_create1(0), "epoll_create1");
    int listener = listen_on_loopback(datagrams ? SOCK_DGRAM : SOCK_STREAM);
    watch(poller, listener);
    watch(poller, STDIN_FILENO);

    for (;;) {
        struct epoll_event events[BATCH];
        int ready = epoll_wait(poller, events, BATCH, -1);
        for (int i = 0; i < ready; i++) {
            int fd = events[i].data.fd;
            if (fd == STDIN_FILENO) {
                return 0;
            }
            if (fd != listener) {
                echo(fd);
            } else if (datagrams) {
                echo_datagrams(listener);
            } else {
                accept_all(poller, listener);
            }
        }
    }
}
