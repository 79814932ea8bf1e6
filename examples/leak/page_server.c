/* A server's loop with a bounded cache, a table that is built once, and one true leak. All three
 * are still allocated at exit, and the leak is the smallest.  Usage: page_server [REQUESTS] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_SLOTS = 2000, PAGE_SIZE = 8192, PAGES = 3000, ROUTES_SIZE = 4 << 20 };

static struct slot {
    long page;
    char *text;
} cache[CACHE_SLOTS];

static char *volatile routes, *volatile last_error;

static void load_routes(void)
{
    routes = calloc(ROUTES_SIZE, 1);
}

static const char *fetch_page(long page)
{
    struct slot *slot = &cache[page % CACHE_SLOTS];
    if (!slot->text || slot->page != page) {
        free(slot->text);
        *slot = (struct slot){page, malloc(PAGE_SIZE)};
        if (!slot->text)
            abort();
        memset(slot->text, 'a' + (int)(page % 26), PAGE_SIZE - 1);
        slot->text[PAGE_SIZE - 1] = '\0';
    }
    return slot->text;
}

static void report_error(long request)
{
    char message[100];
    snprintf(message, sizeof message, "request %ld: the client went away", request);
    last_error = strdup(message); /* the one before is never freed */
}

static size_t handle_request(long request)
{
    if (request % 50 == 0)
        report_error(request);
    return strlen(fetch_page(request * 7919 % PAGES));
}

int main(int argc, char **argv)
{
    long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
    size_t sent = 0;
    load_routes();
    for (long request = 0; request < requests; request++)
        sent += handle_request(request);
    printf("%ld requests, %zu bytes\n", requests, sent);
    return 0;
}
