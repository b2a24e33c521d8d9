/* The WebDataset convention: a tar's members that share a name up to its first dot are a sample. */
#pragma once

#include "formats/archive.h"

typedef struct hr_components {
    const hr_strings *extensions; /* for each component, alternatives between semicolons */
    bool case_sensitive;
    bool drops_incomplete;
} hr_components;

/* Replaces a tar's list of members with a table that has a row for each sample, and in each row a
 * record for each component. */
hr_error *hr_group_samples(hr_archive *archive, const hr_components *components);
/* The dot that starts a member's extension. NULL for a hidden file, or a name without a dot. */
const char *hr_find_extension(const char *name);
/* Whether an extension is among a component's alternatives. */
bool hr_is_listed(const char *extension, const char *list, bool case_sensitive);
/* The sample's name, which is not terminated. */
const char *hr_sample_key(const hr_archive *archive, const hr_record *row, int *length);
