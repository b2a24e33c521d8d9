/* A TIFF in memory, opened with libtiff at its first page. */
#pragma once

#include "codecs/codec.h"

#include <tiffio.h>

typedef struct hr_tiff_file {
    TIFF *tiff;
    hr_bytes bytes;
    uint64_t position;
    bool passed_end;
    char message[160]; /* the latest error */
} hr_tiff_file;

/* The struct must not move, and must be closed even after a failure. */
hr_error *hr_tiff_open(hr_tiff_file *file, hr_bytes bytes);
void hr_tiff_close(hr_tiff_file *file);
/* Why the last call to libtiff failed. */
HR_NEVER_NULL hr_error *hr_tiff_failure(const hr_tiff_file *file);
