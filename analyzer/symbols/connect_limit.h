/* A time limit on connections that a library opens, and offers no limit for. */
#pragma once

#include <stdbool.h>
#include <time.h>

struct connect_limit {
    timer_t timer;
    bool is_running;
};

/* After `seconds`, and until it is stopped, this process's pending TCP connections fail. */
struct connect_limit connect_limit_start(long seconds);
void connect_limit_stop(struct connect_limit limit);
