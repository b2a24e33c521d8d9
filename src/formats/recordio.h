/* MXNet's RecordIO files of labelled images. */
#pragma once

#include "base/bytes.h"
#include "formats/archive.h"

typedef struct hr_labelled_record {
    hr_bytes data;
    const float *labels;
    size_t label_count;
} hr_labelled_record;

hr_error *hr_recordio_load(const hr_file *file, uint64_t offset, hr_allocator allocator,
                           hr_labelled_record *record);
