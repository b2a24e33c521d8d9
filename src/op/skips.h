/* Bad samples that were passed over. */
#pragma once

#include "base/error.h"

typedef struct hr_skip {
    int index;    /* in the batch, or -1 for an archive that a reader could not read to its end */
    int attempt;  /* 0 for the sample itself, and then one for each replacement */
    char *source; /* or NULL */
    hr_error *reason;
} hr_skip;

/* Starts zeroed. */
typedef struct hr_skips {
    hr_skip *items;
    size_t count, capacity;
} hr_skips;

/* Whether the error is the data's fault. */
bool hr_error_is_skippable(const hr_error *error);
/* Moves an error that is the data's fault to `kept`, and returns any other. */
hr_error *hr_keep_if_skippable(hr_error *error, hr_error **kept);
/* Consumes `reason`, and copies `source`. */
hr_error *hr_skips_add(hr_skips *skips, int index, int attempt, const char *source,
                       hr_error *reason);
void hr_skips_sort(hr_skips *skips);
/* Leaves the list empty and usable. */
void hr_skips_free(hr_skips *skips);
