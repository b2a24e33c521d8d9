/* TFRecord files, and the tf.train.Example messages in them. */
#pragma once

#include "base/bytes.h"
#include "formats/archive.h"

/* Checks the record's checksums. */
hr_error *hr_tfrecord_load(const hr_file *file, uint64_t offset, hr_allocator allocator,
                           hr_bytes *record);

/* Finds a feature, whose values must be strings (uint8), int64 or float32. Gives the numbers, or
 * the first string's bytes; `values` is NULL if the example has none. */
hr_error *hr_example_feature(hr_bytes example, const char *name, hr_dtype dtype,
                             hr_allocator allocator, void **values, size_t *count);
