/* Counts the words of a made-up text, with the three faults that a heap profile shows:
 * read_text() makes the peak, lower_case() churns, and log_new_word() leaks. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 400000, WORD_SPACE = 12, VOCABULARY = 5000, BUCKETS = 1024 };

struct entry {
    struct entry *next;
    char *word;
    long count;
};

static struct entry *buckets[BUCKETS];
static char *volatile last_message;

static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static char *read_text(void)
{
    char *text = xmalloc(WORDS * WORD_SPACE), *end = text;
    for (long i = 0; i < WORDS; i++)
        end += sprintf(end, "Word%ld ", i * 7919 % VOCABULARY);
    return text;
}

static char *lower_case(const char *word)
{
    char *copy = strdup(word);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

static void log_new_word(const char *word)
{
    last_message = xmalloc(128);
    snprintf(last_message, 128, "new word: %s", word);
}

static void count_word(const char *word)
{
    unsigned hash = 0;
    for (const char *letter = word; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;
    struct entry **link = &buckets[hash % BUCKETS];
    while (*link && strcmp((*link)->word, word) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = xmalloc(sizeof **link);
        **link = (struct entry){.word = strdup(word)};
        log_new_word(word);
    }
    (*link)->count++;
}

static long drop_entries(void)
{
    long dropped = 0;
    for (int i = 0; i < BUCKETS; i++) {
        for (struct entry *entry; (entry = buckets[i]); dropped++) {
            buckets[i] = entry->next;
            free(entry->word);
            free(entry);
        }
    }
    return dropped;
}

int main(void)
{
    char *text = read_text();
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " ")) {
        char *lower = lower_case(word);
        count_word(lower);
        free(lower);
    }
    free(text);
    printf("%d words, %ld distinct\n", WORDS, drop_entries());
    return 0;
}
