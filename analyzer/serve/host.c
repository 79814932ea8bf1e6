#include "analyzer/serve/host.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static char *without_port(const char *host)
{
    const char *colon = strrchr(host, ':');
    bool has_port = colon && !colon[1 + strspn(colon + 1, "0123456789")];
    return has_port ? mem_substring(host, (size_t)(colon - host)) : mem_string(host);
}

static bool is_numeric(const char *name)
{
    struct in6_addr address;
    size_t length = strlen(name);
    if (name[0] != '[' || name[length - 1] != ']')
        return inet_pton(AF_INET, name, &address) == 1;
    char *inside = mem_substring(name + 1, length - 2);
    bool valid = inet_pton(AF_INET6, inside, &address) == 1;
    free(inside);
    return valid;
}

bool host_is_allowed(const char *host, const struct string_list *allowed)
{
    char *name = without_port(host);
    bool found = strcasecmp(name, "localhost") == 0 || is_numeric(name);
    for (size_t i = 0; !found && *name && i < allowed->count; i++) {
        char *other = without_port(allowed->items[i]);
        found = strcasecmp(name, other) == 0;
        free(other);
    }
    free(name);
    return found;
}
