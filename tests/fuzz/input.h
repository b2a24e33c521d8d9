/* What the fuzz targets share. Each defines `fuzz`. */
#pragma once

#include "support.h"

#include "formats/archive.h"

void fuzz(hr_bytes input);

/* Consumes `error`. */
bool succeeds(hr_error *error);
/* The path of a file in memory, which has these bytes until the next call. */
const char *as_file(hr_bytes bytes);
/* Gives exactly what is asked for, so that ASan sees any access past it, until the input ends. */
extern const hr_allocator exact_allocator;
void *allocate_exactly(size_t bytes);
/* Reads every byte. */
void touch(const void *data, size_t size);

typedef void archive_check(const hr_file *file, hr_archive *archive);
/* The input is an archive, or else "index", an index, a zero byte and an archive. */
void check_archive(const hr_archive_format *format, hr_bytes input, archive_check *check);
