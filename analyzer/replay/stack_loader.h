/* Turns one process's stack ids into stacks of the call tree. */
#pragma once

#include "analyzer/model/call_tree.h"

struct stack_loader;

/* Reads no file until the first lookup. */
struct stack_loader *stack_loader_create(struct call_tree *tree, struct exp_process *process);
void stack_loader_destroy(struct stack_loader *loader);

/* The stack of a packet with this id and time. Never STACK_EMPTY: no frames make one gap. */
uint32_t stack_loader_find(struct stack_loader *loader, uint64_t id, uint64_t time);
/* Earlier answers hold for packets up to this time. gprofng's ids are hashes of addresses, so they
 * change their meaning when code is unmapped; ours do when generated code is replaced. */
uint64_t stack_loader_valid_until(const struct stack_loader *loader);
