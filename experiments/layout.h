/* The files of an experiment directory, and the format's version. See doc/format.md. */
#pragma once

#define EXP_FORMAT_VERSION 1
#define EXP_GPROFNG_VERSION "12.4"
#define EXP_SUFFIX ".er"

/* One of each per process. */
#define EXP_LOG_FILE "log.xml"
#define EXP_MAP_FILE "map.xml"
#define EXP_HEAP_FILE "heaptrace"
#define EXP_PACKED_FILE "heaptrace.packed"
#define EXP_FRAME_FILE "data.frameinfo"
#define EXP_CONTROL_FILE "control"

/* In the top directory only. */
#define EXP_TREE_FILE "tree"
#define EXP_ROSTER_FILE "roster"
#define EXP_ARCHIVE_DIR "archives"
