/* Follows a profile, and answers requests about it. */
#pragma once

#include "analyzer/profile/profile.h"
#include "analyzer/serve/http.h"

/* Returns when the user breaks off. The profile must be settled. */
void server_run(struct http_server *http, struct profile *profile);
