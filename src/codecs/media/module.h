/* The library's side of the media module: finding it, feeding it files, and reading its faults. */
#pragma once

#include "codecs/media/interface.h"
#include "storage/file.h"

/* Gives the module's table that has this symbol, or says how to install the module. `purpose`, such
 * as "video", is what needs it. The module is opened once, and stays open. */
hr_error *hr_media_table(const char *symbol, uint32_t version, const char *purpose,
                         const void **table);

/* A file that the module reads. It must not move while the module has its source. */
typedef struct hr_media_input {
    const hr_file *file;
    hr_error *error; /* of the read that failed */
} hr_media_input;

hr_media_source hr_media_source_of(hr_media_input *input);
/* The error that a fault stands for. It takes over the input's error. `expected` completes
 * "expected ...", for a file of the wrong format. */
HR_NEVER_NULL hr_error *hr_media_error(const hr_media_fault *fault, hr_media_input *input,
                                       const char *expected);
