/* The folder that a reader's files are in. It may be a zip archive, or a folder inside one. */
#pragma once

#include "formats/zip.h"
#include "ops/readers/reading.h"

/* Starts zeroed. */
typedef struct hr_root {
    hr_text path;
    bool is_in_zip;
    hr_text zip_path;
    hr_text folder; /* in the archive: empty, or ending in a slash */
    hr_file file;
    hr_zip zip;
} hr_root;

/* Takes the first `length` bytes of `path`, which starts from `directory` if it is relative. `root`
 * must be freed even after a failure. */
hr_error *hr_root_open(hr_root *root, int directory, const char *path, size_t length);
void hr_root_free(hr_root *root);
/* Adds the files under the root, which are the same whether or not it is packed. */
hr_error *hr_root_scan(const hr_root *root, hr_catalog *catalog, hr_folder_scan options);

/* A file that a sample is read from. */
typedef struct hr_sample_file {
    size_t index;     /* of the sample */
    const char *path; /* for a member, as if the archive were a folder */
    const hr_root *root;
    bool is_in_zip;
    const hr_zip_member *member; /* NULL if the archive lacks it */
} hr_sample_file;

/* Finds the file that has this name under the root, and makes it the first output's source. */
hr_error *hr_root_locate(const hr_call *call, const hr_root *root, size_t index, const char *name,
                         hr_sample_file *file);
/* For a file that is in the archive. */
hr_error *hr_load_member(const hr_call *call, const hr_sample_file *file, hr_bytes *bytes);
/* Gives the first output the file's bytes. */
hr_error *hr_give_file(const hr_call *call, const hr_sample_file *file);
