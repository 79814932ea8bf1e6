#include "experiments/base/network.h"

#include "experiments/base/interrupt.h"
#include "experiments/base/memory.h"
#include "experiments/base/quantity.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct addrinfo *resolve(const char *address, struct exp_error *error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    uint64_t number;
    if (!quantity_parse_id(port, &number) || number > UINT16_MAX) {
        exp_error_set(error, "%s: expected [HOST:]PORT, with a port from 0 to 65535", address);
        return NULL;
    }
    size_t length = colon ? (size_t)(colon - address) : 0;
    size_t bracket = length >= 2 && address[0] == '[' && colon[-1] == ']';
    char *host =
        length ? mem_substring(address + bracket, length - 2 * bracket) : mem_string("127.0.0.1");
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, port, &hints, &found);
    free(host);
    if (failure)
        exp_error_set(error, "%s: %s", address, gai_strerror(failure));
    return found;
}

static bool start_listening(int descriptor, const struct addrinfo *at)
{
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return bind(descriptor, at->ai_addr, at->ai_addrlen) == 0 && listen(descriptor, 4) == 0;
}

static bool start_connection(int descriptor, const struct addrinfo *at)
{
    return connect(descriptor, at->ai_addr, at->ai_addrlen) == 0;
}

static int try_address(const struct addrinfo *at, bool (*start)(int, const struct addrinfo *))
{
    int descriptor = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0 || start(descriptor, at))
        return descriptor;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

static int open_socket(const char *address, bool (*start)(int, const struct addrinfo *),
                       const char *action, struct exp_error *error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return -1;
    int descriptor = -1;
    /* IPv4 first: the VM and emem speak nothing else. */
    for (int wants_ipv4 = 1; wants_ipv4 >= 0; wants_ipv4--) {
        for (const struct addrinfo *at = found; at && descriptor < 0; at = at->ai_next) {
            if ((at->ai_family == AF_INET) == wants_ipv4)
                descriptor = try_address(at, start);
        }
    }
    if (descriptor < 0)
        exp_error_set(error, "cannot %s %s: %m", action, address);
    freeaddrinfo(found);
    return descriptor;
}

int network_listen(const char *address, char **bound, struct exp_error *error)
{
    int listener = open_socket(address, start_listening, "listen on", error);
    if (listener < 0)
        return -1;
    struct sockaddr_storage own = {0};
    socklen_t length = sizeof own;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&own, &length);
    getnameinfo((struct sockaddr *)&own, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    *bound = mem_format(own.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return listener;
}

int network_accept(int listener, struct exp_error *error)
{
    while (interrupt_wait(listener, POLLIN, -1)) {
        int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (peer < 0 && errno != ECONNABORTED) {
            exp_error_set(error, "cannot accept a connection: %m");
            return -1;
        }
        if (peer < 0)
            continue;
        /* A script that waits for the port to open connects and says nothing. */
        interrupt_wait(peer, POLLIN, -1);
        char first;
        if (recv(peer, &first, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
            return peer;
        close(peer);
    }
    exp_error_set(error, "interrupted before a stream arrived");
    return -1;
}

int network_connect(const char *address, struct exp_error *error)
{
    return open_socket(address, start_connection, "connect to", error);
}
