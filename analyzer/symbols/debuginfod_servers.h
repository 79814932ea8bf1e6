/*
 * The servers in DEBUGINFOD_URLS, and which of them have failed. The client library asks all at
 * once and returns one error, which is the same for a file that is lacking, a server's error and a
 * broken download. So this reads its log, which tells them apart for each server.
 */
#pragma once

#include "experiments/binaries/store.h"

struct sym_servers {
    struct sym_server *items;
    size_t count;
    char *cache; /* the library's folder, once a log has named it */
};

struct sym_query {
    char *log;
    double seconds;      /* that it took */
    const char *silence; /* the cause to give, if we broke it off because nothing came */
};

void sym_servers_init(struct sym_servers *servers, const char *urls);
/* Overwrites the log. Returns whether the query went to any server, and not just to the cache. */
bool sym_servers_judge(struct sym_servers *servers, const struct sym_query *query);
bool sym_servers_have_failed(const struct sym_servers *servers);
/* The value for DEBUGINFOD_URLS without those that are given up. The caller frees it. */
char *sym_servers_left(const struct sym_servers *servers);
/* Adds a problem for each that has failed. */
void sym_servers_complain(const struct sym_servers *servers, struct sym_store *store);
