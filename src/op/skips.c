#include "op/skips.h"

#include "base/secrets.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

bool hr_error_is_skippable(const hr_error *error) {
    return hr_error_kind_of(error) == HR_ERROR_DATA || hr_error_kind_of(error) == HR_ERROR_IO;
}

hr_error *hr_keep_if_skippable(hr_error *error, hr_error **kept) {
    if (error && !hr_error_is_skippable(error))
        return error;
    *kept = error;
    return NULL;
}

hr_error *hr_skips_add(hr_skips *skips, int index, int attempt, const char *source,
                       hr_error *reason) {
    hr_skip skip = {index, attempt, source ? strdup(source) : NULL, reason};
    if ((source && !skip.source) ||
        !hr_reserve(&skips->items, &skips->capacity, skips->count + 1, sizeof skip)) {
        free(skip.source);
        hr_error_free(reason);
        return hr_out_of_memory();
    }
    skips->items[skips->count++] = skip;
    if (skip.source)
        hr_hide_secrets(skip.source);
    return NULL;
}

static int compare_skips(const void *left, const void *right) {
    const hr_skip *a = left, *b = right;
    return a->index != b->index ? a->index - b->index : a->attempt - b->attempt;
}

void hr_skips_sort(hr_skips *skips) {
    if (skips->count)
        qsort(skips->items, skips->count, sizeof(hr_skip), compare_skips);
}

void hr_skips_free(hr_skips *skips) {
    for (size_t i = 0; i < skips->count; i++) {
        free(skips->items[i].source);
        hr_error_free(skips->items[i].reason);
    }
    free(skips->items);
    *skips = (hr_skips){0};
}
