/* What the readers that stream have in common. */
#pragma once

#include "ops/readers/reading.h"
#include "streaming/stream.h"

extern const hr_parameter hr_window_bytes;

/* Gives the reader a stream of `source`, which it takes over. */
hr_error *hr_start_streaming(const hr_call *call, hr_setup setup, hr_part_source *source,
                             hr_reader *reader);
/* Gives a reference to the part with the call's sample, and its index there. */
hr_error *hr_take_streamed_sample(const hr_call *call, hr_part **part, int64_t *index);
/* Adds the paths that a parameter's patterns stand for. */
hr_error *hr_expand_paths(const hr_call *call, const hr_parameter *patterns, hr_strings *paths);
/* Adds a file's own name, and not its folder, to the fingerprint. */
void hr_fingerprint_archive(hr_reader *reader, const char *path, int64_t number);
