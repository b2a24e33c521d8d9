/* What the CPU's hot loops share. */
#pragma once

#include <stddef.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Loops over `count` elements, `step` at a time. The last step moves back to end exactly at
 * `count`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_STEP(at, count, step)                                                                 \
    for (ptrdiff_t at = 0, last = (count) - (step); at <= last;                                    \
         at = at == last || at + (step) <= last ? at + (step) : last)
/* NOLINTEND(bugprone-macro-parentheses) */
