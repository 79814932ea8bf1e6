/* Caches 200 XML documents, and loses 3 on an error path. */
#include "testsuite/scenarios/scenario.h"

/* Declared here, so that neither the test nor the linters need libxml2's headers. */
struct document;
struct document *xmlReadMemory(const char *text, int size, const char *url, const char *encoding,
                               int options);
long xmlChildElementCount(void *node);
void *xmlDocGetRootElement(const struct document *document);
void xmlFreeDoc(struct document *document);

enum { CACHED = 200, REQUESTS = 30 };

struct document *cache[CACHED];

static NOINLINE struct document *parse_order(int number, const char *items)
{
    char text[256];
    int size = snprintf(text, sizeof text, "<order id='%d'>%s</order>", number, items);
    struct document *document = xmlReadMemory(text, size, "order.xml", NULL, 0);
    CHECK(document);
    return document;
}

static NOINLINE void fill_cache(void)
{
    for (int i = 0; i < CACHED; i++)
        cache[i] = parse_order(i, "<item count='2'>bolt</item><item count='5'>washer</item>");
}

static NOINLINE int validate_order(int number)
{
    struct document *document = parse_order(number, number % 10 ? "<item>nut</item>" : "empty");
    if (xmlChildElementCount(xmlDocGetRootElement(document)) == 0)
        return 0;
    xmlFreeDoc(document);
    return 1;
}

int main(void)
{
    fill_cache();
    int valid = 0;
    for (int i = 0; i < REQUESTS; i++)
        valid += validate_order(i);
    CHECK(valid == REQUESTS - 3);
    return 0;
}
