/* Whether `collect -P` made a recording, and how that has ended. */
#pragma once

enum attachment {
    ATTACHMENT_NONE,
    ATTACHMENT_RECORDING,
    ATTACHMENT_DETACHED,
    ATTACHMENT_TIMED,     /* -t */
    ATTACHMENT_ABANDONED, /* `collect` was killed */
    ATTACHMENT_STOPPED,   /* by -L, the program or a fault */
    ATTACHMENT_PROCESS_ENDED,
    ATTACHMENT_COUNT
};
