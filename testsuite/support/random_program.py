"""Generates a C program, and works out without running it what each of its lines allocates."""
import random
from collections import Counter, defaultdict

FUNCTIONS = 9
PROLOGUE = ["#include <stdlib.h>", "static void *volatile held[1 << 16], *volatile sink;",
            "static volatile int count;"]
FLAGS = ("-fno-builtin", "-fno-optimize-sibling-calls", "-fno-crossjumping", "-fno-tree-tail-merge")


class RandomProgram:
    """`stacks` maps frames, innermost first as (function, line), to their figures."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.bodies = list(PROLOGUE), {}
        for number in range(FUNCTIONS):
            style = self.random.choice(("inline __attribute__((always_inline))",
                                        "__attribute__((noipa))"))
            self.define(f"step{number}", f"static {style} void", self.random.randint(2, 4))
        self.define("main", "int", 8)
        self.text = "\n".join(self.lines) + "\n"
        self.stacks = defaultdict(Counter)
        self.live, self.at_peak, self.held = Counter(), Counter(), []
        self.call("main", ())
        for stack, figures in self.stacks.items():
            figures.update(peak_bytes=self.at_peak[stack], leaked_bytes=self.live[stack])

    def define(self, name, head, length):
        callees, body = list(self.bodies), []
        self.lines.append(f"{head} {name}(void) {{")
        for _ in range(length):
            action = self.random.choice(("leak", "hold", "release", *["call"] * 2 * bool(callees)))
            operand = (self.random.choice(callees) if action == "call"
                       else self.random.randint(1, 5000))
            self.lines.append({"leak": f"sink = malloc({operand});",
                               "hold": f"held[count] = malloc({operand}); count++;",
                               "release": "while (count) free(held[--count]);",
                               "call": f"{operand}();"}[action])
            body.append((len(self.lines), action, operand))
        self.lines.append("}")
        self.bodies[name] = body

    def call(self, name, callers):
        for line, action, operand in self.bodies[name]:
            stack = ((name, line), *callers)
            if action == "call":
                self.call(operand, stack)
            elif action == "release":
                while self.held:
                    self.change(*self.held.pop())
            else:
                self.stacks[stack].update(allocs=1, bytes=operand)
                self.change(stack, operand)
                self.held += [(stack, -operand)] * (action == "hold")

    def change(self, stack, size):
        self.live[stack] += size
        self.stacks[stack]["leaked_blocks"] += 1 if size > 0 else -1
        if self.live.total() > self.at_peak.total():
            self.at_peak = self.live.copy()

    def sums(self, metric, key=lambda stack: stack[0]):
        """Returns what is not 0, by place or by another key."""
        sums = Counter()
        for stack, figures in self.stacks.items():
            sums[key(stack)] += figures[metric]
        return +sums

    def largest_stacks(self, place, metric):
        own = {stack: self.stacks[stack][metric] for stack in self.stacks if stack[0] == place}
        return [stack for stack, value in own.items() if value == max(own.values())]
