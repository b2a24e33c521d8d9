/* The files of a data set, with their labels. */
#pragma once

#include "base/text.h"

enum { HR_NAMED_LEFT_OUT = 1000 };

/* The files or samples that a reader found but will not read. Starts zeroed. */
typedef struct hr_left_out {
    int64_t count;
    hr_strings names; /* the first HR_NAMED_LEFT_OUT */
} hr_left_out;

/* Records one left-out file or sample, whose name is `first`, `second` and `third` joined
 * together. */
hr_error *hr_leave_out(hr_left_out *left_out, const char *first, const char *second,
                       const char *third);

/* Starts zeroed. */
typedef struct hr_catalog {
    hr_strings paths; /* absolute, or relative to a root that the owner knows */
    int32_t *labels;
    size_t label_capacity;
    double (*ranges)[2]; /* each path's start and end, or 0; only from hr_catalog_read_ranges */
    size_t range_capacity;
} hr_catalog;

void hr_catalog_free(hr_catalog *catalog);
/* Labels the path that is about to be added. */
hr_error *hr_catalog_add_label(hr_catalog *catalog, int32_t label);

typedef struct hr_folder_scan {
    const hr_strings *file_patterns;  /* none means the usual extensions */
    const hr_strings *class_patterns; /* none means all */
    bool case_sensitive;
    hr_strings *classes; /* NULL if folders are not classes */
    hr_left_out *left_out;
    hr_strings *warnings;
    bool only_images; /* of the usual extensions */
} hr_folder_scan;

/* Adds the files under `root`. If there are no classes, every label is 0. */
hr_error *hr_catalog_scan_folder(hr_catalog *catalog, const char *root, hr_folder_scan options);
/* The same for a folder whose files have these `names`, which it sorts. They are relative to
 * `root`, and one that ends in a slash is a folder. If `names` is NULL, the file system is asked.
 */
hr_error *hr_catalog_scan_names(hr_catalog *catalog, const char *root, hr_strings *names,
                                hr_folder_scan options);
/* Fills an empty catalog from a file of "path label" lines, or of paths alone. */
hr_error *hr_catalog_read_list(hr_catalog *catalog, const char *path, bool has_labels);
/* The same for lines of "path label [start [end]]". */
hr_error *hr_catalog_read_ranges(hr_catalog *catalog, const char *path);
