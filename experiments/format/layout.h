/* The files of an experiment directory, and the format's version. See doc/format.md. */
#pragma once

#define EXP_FORMAT_VERSION 1
#define EXP_GPROFNG_VERSION "12.4"
#define EXP_SUFFIX ".er"
#define EXP_RANK_PREFIX "M_r" /* of the folder of an MPI rank */

/* One of each per process. */
#define EXP_LOG_FILE "log.xml"
#define EXP_MAP_FILE "map.xml"
#define EXP_HEAP_FILE "heaptrace"
#define EXP_PACKED_FILE "heaptrace.packed"
#define EXP_FRAME_FILE "data.frameinfo"
#define EXP_CONTROL_FILE "control"

/* In the top directory only. */
#define EXP_TREE_FILE "tree"
#define EXP_SETTINGS_FILE "settings"
#define EXP_ROSTER_FILE "roster"
#define EXP_ARCHIVE_DIR "archives"
/* An empty directory whose name ends in a random number. Processes keep no descriptor, so they
 * reach their files as NAME.er/ANCHOR/../FILE, which cannot lead into another experiment of that
 * name. */
#define EXP_ANCHOR_PREFIX "anchor-"

/* The most frames of a stack that `collect` asks for. */
#define EXP_MAX_DEPTH 4096

/* Among the parameters of a run of `collect -P`. The first process began to record in mid-life, and
 * so did its descendants up to their first exec. */
#define EXP_ATTACHED_PARAMETER "attached"

/* The label of the marker that is set just before a script's interpreter frees everything. */
#define SHUTDOWN_LABEL "shutdown"

/* The variables through which a program finds its experiment. */
#define EXP_PATH_VARIABLE "HEAPLEDGER_EXPERIMENT"
#define EXP_ANCHOR_VARIABLE "HEAPLEDGER_ANCHOR"
#define EXP_PARENT_VARIABLE                                               \
    "HEAPLEDGER_PARENT" /* the lineage of the image that it descends from \
                         */
