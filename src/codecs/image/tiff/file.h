/* A TIFF in memory, opened with libtiff at its first page. */
#pragma once

#include "codecs/image/codec.h"

#include <tiffio.h>

/* A byte that libtiff is given in place of the file's own. */
typedef struct hr_tiff_correction {
    size_t offset;
    uint8_t byte;
} hr_tiff_correction;

typedef struct hr_tiff_file {
    TIFF *tiff;
    hr_bytes bytes;
    uint64_t position;
    hr_tiff_correction corrections[4];
    int correction_count;
    bool passed_end;
    char message[160]; /* the latest error */
} hr_tiff_file;

/* Some writers store the version, 42, in the other byte order than the rest of the file. */
bool hr_tiff_has_swapped_version(hr_bytes file);
/* The struct must not move, and must be closed even after a failure. */
hr_error *hr_tiff_open(hr_tiff_file *file, hr_bytes bytes);
void hr_tiff_close(hr_tiff_file *file);
/* Why the last call to libtiff failed. */
HR_NEVER_NULL hr_error *hr_tiff_failure(const hr_tiff_file *file);
