/* The WebDataset convention: a tar's members that share a name up to its first dot are a sample. */
#pragma once

#include "formats/archive.h"

typedef struct hr_components {
    const hr_strings *extensions; /* for each component, alternatives between semicolons */
    bool case_sensitive;
    bool drops_incomplete;
} hr_components;

/* The samples that have lacked a component so far in a tar that is read in parts. Starts zeroed. */
typedef struct hr_incomplete_samples {
    void *tree;
} hr_incomplete_samples;

/* Fails if an earlier row had other members of the same sample. */
hr_error *hr_note_incomplete_sample(hr_incomplete_samples *seen, const hr_archive *archive,
                                    const hr_record *row, size_t width);
void hr_incomplete_samples_free(hr_incomplete_samples *seen);

/* Replaces a tar's list of members with a table that has a row for each sample, and in each row a
 * record for each component. `seen` is NULL unless this is only a part of the tar. */
hr_error *hr_group_samples(hr_archive *archive, const hr_components *components,
                           hr_incomplete_samples *seen);
/* The dot that starts a member's extension. NULL for a hidden file, or a name without a dot. */
const char *hr_find_extension(const char *name);
/* Whether an extension is among a component's alternatives. */
bool hr_is_listed(const char *extension, const char *list, bool case_sensitive);
/* The sample's name, which is not terminated. */
const char *hr_sample_key(const hr_archive *archive, const hr_record *row, int *length);
