/* The files of a data set, with their labels. */
#pragma once

#include "base/text.h"

/* Starts zeroed. */
typedef struct hr_catalog {
    hr_strings paths; /* absolute, or relative to a root that the owner knows */
    int32_t *labels;
    size_t label_capacity;
} hr_catalog;

typedef struct hr_folder_filters {
    const hr_strings *files;   /* glob patterns; none means the usual extensions */
    const hr_strings *classes; /* glob patterns; none means all */
    bool case_sensitive;
} hr_folder_filters;

hr_error *hr_catalog_add(hr_catalog *catalog, const char *path, size_t length, int32_t label);
void hr_catalog_free(hr_catalog *catalog);

/* Adds the files under `root`. Each folder in it is a class; without any, the label is 0. */
hr_error *hr_catalog_scan_folder(hr_catalog *catalog, const char *root, hr_folder_filters filters,
                                 hr_strings *warnings);
/* Adds the "path label" lines of a list. `text` need not be terminated. */
hr_error *hr_catalog_parse_list(hr_catalog *catalog, const char *text, size_t size);
hr_error *hr_catalog_read_list(hr_catalog *catalog, const char *path);
