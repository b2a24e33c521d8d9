#include "dataset/catalog.h"

#include "base/sizes.h"

#include <stdlib.h>

hr_error *hr_leave_out(hr_left_out *left_out, const char *first, const char *second,
                       const char *third) {
    left_out->count++;
    return left_out->names.count < HR_NAMED_LEFT_OUT
               ? hr_strings_add(&left_out->names, "%s%s%s", first, second, third)
               : NULL;
}

hr_error *hr_catalog_add_label(hr_catalog *catalog, int32_t label) {
    size_t index = catalog->paths.count;
    if (!hr_reserve(&catalog->labels, &catalog->label_capacity, index + 1, sizeof label))
        return hr_out_of_memory();
    catalog->labels[index] = label;
    return NULL;
}

void hr_catalog_free(hr_catalog *catalog) {
    hr_strings_free(&catalog->paths);
    free(catalog->labels);
    free(catalog->ranges);
    *catalog = (hr_catalog){0};
}
