/* A file of suppressions, read and then matched against a few stacks. */
#include "testsuite/fuzz/target.h"

#include "analyzer/model/suppressions.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"main", "", "std::vector<int>::push_back(int const&)",
                                        "Cache#fetch", "a*b$^\xc3\xa9"};
    static struct exp_element no_attributes = {"event", "", {NULL}};
    fuzz_start_afresh();
    fuzz_write("rules", data, size, 0);
    struct suppressions suppressions = {0};
    struct exp_error error;
    if (!suppressions_read(&suppressions, "rules", &error))
        printf("refused: %s\n", error.message);

    struct call_tree tree;
    struct id_map known = {0};
    call_tree_init(&tree);
    uint32_t stack = STACK_EMPTY;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct exp_region region = {.name = names[i], .element = &no_attributes};
        stack = call_tree_push(&tree, stack, call_tree_named_frame(&tree, &region));
        suppressions_match(&suppressions, &tree, stack, &known);
    }
    id_map_clear(&known);
    call_tree_deinit(&tree);
    suppressions_deinit(&suppressions);
    return 0;
}
