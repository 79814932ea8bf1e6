#include "analyzer/symbols/connect_limit.h"

#include <dirent.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

static void fail_pending_connections(union sigval unused)
{
    (void)unused;
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        struct tcp_info info;
        socklen_t size = sizeof info;
        if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
            info.tcpi_state == TCP_SYN_SENT)
            shutdown(descriptor, SHUT_RDWR);
    }
    closedir(descriptors);
}

struct connect_limit connect_limit_start(long seconds)
{
    struct connect_limit limit;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = fail_pending_connections};
    /* Repeated, since a host may have further addresses. */
    struct itimerspec times = {.it_value.tv_sec = seconds, .it_interval.tv_sec = 1};
    limit.is_running = timer_create(CLOCK_MONOTONIC, &event, &limit.timer) == 0;
    if (limit.is_running)
        timer_settime(limit.timer, 0, &times, NULL);
    return limit;
}

void connect_limit_stop(struct connect_limit limit)
{
    if (limit.is_running)
        timer_delete(limit.timer);
}
