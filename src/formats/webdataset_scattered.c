/* A stream cannot join a sample's members that lie apart, so it has to notice them. */
#include "formats/webdataset.h"

#include <search.h>
#include <stdlib.h>

typedef struct incomplete {
    uint32_t present; /* a bit for each component */
    char key[];
} incomplete;

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const incomplete *)left)->key, ((const incomplete *)right)->key);
}

hr_error *hr_note_incomplete_sample(hr_incomplete_samples *seen, const hr_archive *archive,
                                    const hr_record *row, size_t width) {
    int length;
    const char *key = hr_sample_key(archive, row, &length);
    incomplete *sample = calloc(1, sizeof *sample + (size_t)length + 1);
    if (!sample)
        return hr_out_of_memory();
    memcpy(sample->key, key, (size_t)length);
    for (size_t i = 0; i < width; i++)
        sample->present |= (uint32_t)(row[i].name != 0) << i;
    incomplete *const *found = tsearch(sample, &seen->tree, compare_keys);
    if (found && *found == sample)
        return NULL; // NOLINT(*Malloc): the tree has it
    /* A member that comes again starts another sample, as in archives that were joined. */
    bool is_same_sample = found && !((*found)->present & sample->present);
    free(sample);
    if (!is_same_sample)
        return found ? NULL : hr_out_of_memory();
    return hr_fail(HR_ERROR_ARGUMENT,
                   "the members of the sample %.*s are not neighbours, so it cannot be read as a "
                   "stream; pack with tar's --sort=name, or give stream=False",
                   length, key);
}

void hr_incomplete_samples_free(hr_incomplete_samples *seen) {
    tdestroy(seen->tree, free);
}
