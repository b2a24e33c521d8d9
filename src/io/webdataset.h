/* The WebDataset convention: a tar's members that share a name up to its first dot are a sample. */
#pragma once

#include "io/archive.h"

typedef struct hr_components {
    const hr_strings *extensions; /* for each component, alternatives between semicolons */
    bool case_sensitive;
    bool drops_incomplete;
} hr_components;

/* Replaces a tar's members with a row of records for each sample, one for each component. */
hr_error *hr_group_samples(hr_archive *archive, const hr_components *components);
/* The sample's name, which is not terminated. */
const char *hr_sample_key(const hr_archive *archive, const hr_record *row, int *length);
