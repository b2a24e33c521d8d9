/* The entries of one folder, from a file system or from a flat list of names. */
#pragma once

#include "base/text.h"

#include <sys/stat.h>

enum { HR_MAX_FOLDER_DEPTH = 32 };

/* Starts zeroed. Each list is in the order of its bytes. */
typedef struct hr_listing {
    hr_strings files, folders;
} hr_listing;

/* A folder and all that is in it. */
typedef struct hr_tree {
    const char *root;
    const hr_strings *names; /* sorted, and relative to the root; NULL to ask the file system */
    struct stat ancestors[HR_MAX_FOLDER_DEPTH];
} hr_tree;

/* `prefix` leads from the root to the folder, and is empty or ends in a slash. The folders that
 * contain this one must have been the last that were listed at each lower depth. */
hr_error *hr_list_folder(hr_tree *tree, const char *prefix, int depth, hr_listing *found);
void hr_listing_free(hr_listing *found);
