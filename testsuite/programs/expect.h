/* For programs that check figures themselves. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

static inline void expect_equal(long long found, long long wanted, const char *what, int line)
{
    if (found == wanted)
        return;
    fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, found, wanted);
    exit(1);
}

#define EXPECT(found, wanted) \
    expect_equal((long long)(found), (long long)(wanted), #found, __LINE__)
