#include "io/catalog.h"

#include "base/sizes.h"

#include <stdlib.h>

hr_error *hr_catalog_add(hr_catalog *catalog, const char *path, size_t length, int32_t label) {
    size_t index = catalog->paths.count;
    if (!hr_reserve(&catalog->labels, &catalog->label_capacity, index + 1, sizeof label))
        return hr_out_of_memory();
    catalog->labels[index] = label;
    return hr_strings_add(&catalog->paths, "%.*s", (int)length, path);
}

void hr_catalog_free(hr_catalog *catalog) {
    hr_strings_free(&catalog->paths);
    free(catalog->labels);
    *catalog = (hr_catalog){0};
}
