/* Readers of LMDB databases, in which each value is a sample. */
#pragma once

#include "ops/readers/reading.h"

extern const hr_parameter hr_database_paths, hr_image_available;

/* Lists every database's values, many databases at once. */
hr_error *hr_create_database_set(const hr_call *call, hr_setup setup, void **state);
void hr_destroy_database_set(void *state);
/* Chooses the call's sample, names it by its database and key, and reads it. */
hr_error *hr_read_from_database_set(const hr_call *call, hr_bytes *record);
/* Reads the first sample, for a reader that looks at it while the pipeline is built. */
hr_error *hr_peek_into_database_set(const hr_call *call, const void *state, hr_allocator allocator,
                                    hr_bytes *record);
/* Gives output `index` this array, and keeps its source. */
void hr_give_output(const hr_call *call, int index, hr_tensor array);
