/* What every reader has: its arguments, and its order of samples. */
#pragma once

#include "op/operator.h"

extern const hr_parameter hr_random_shuffle, hr_shuffle_after_epoch, hr_reshuffle_seed,
    hr_num_shards, hr_shard_id, hr_stick_to_shard, hr_pad_last_batch, hr_sample_index,
    hr_replacement_indices;

#define HR_READER_PARAMETERS                                                                       \
    &hr_random_shuffle, &hr_shuffle_after_epoch, &hr_reshuffle_seed, &hr_num_shards, &hr_shard_id, \
        &hr_stick_to_shard, &hr_pad_last_batch, &hr_sample_index, &hr_replacement_indices,         \
        HR_HINT("initial_fill"), HR_HINT("lazy_init"), HR_HINT("prefetch_queue_depth"),            \
        HR_HINT("read_ahead"), HR_HINT("dont_use_mmap"), HR_HINT("skip_cached_images"),            \
        HR_HINT("tensor_init_bytes")
#define HR_READER .kind = HR_KIND_READER, .flags = HR_OP_RANDOM

/* Sets up a reader's order, but for its number of samples. */
hr_error *hr_set_up_order(const hr_call *call, hr_setup setup, hr_reader *reader);
/* Sets up the order of a reader that has found its samples. */
hr_error *hr_start_reader(const hr_call *call, hr_setup setup, int64_t samples, hr_reader *reader);
/* The same for one whose samples are each a file. */
hr_error *hr_start_file_reader(const hr_call *call, hr_setup setup, int64_t samples,
                               hr_reader *reader);
/* Adds a name and a number to the fingerprint. Checkpoints store the fingerprint, so what a reader
 * adds must stay the same from one version to the next. */
void hr_fingerprint(hr_reader *reader, const char *name, int64_t number);
void hr_reader_free(hr_reader *reader);
/* The index of the sample that a call is to read. */
hr_error *hr_choose_sample(const hr_call *call, size_t *index);

/* Names an output's source; call it before anything that can fail. An output without a source takes
 * the first output's. */
HR_PRINTF(3) hr_error *hr_set_source(const hr_call *call, int output, const char *format, ...);
/* Gives the path of `name` under `root`, or `name` alone if it is absolute or `root` is empty, and
 * makes that the first output's source. */
hr_error *hr_set_path(const hr_call *call, const char *root, const char *name, const char **path);
/* Gives the first output a file's bytes. `file` describes it, and is closed. */
hr_error *hr_read_whole_file(const hr_call *call, const char *path, hr_file *file);
/* Fails if sample `index` is an object that has changed since the reader first read it. */
hr_error *hr_check_unchanged(const hr_call *call, size_t index, const hr_file *file);
/* Those two together. */
hr_error *hr_read_sample_file(const hr_call *call, size_t index, const char *path);
/* Gives an output a 1-D array, and keeps its source. */
void hr_set_vector(hr_tensor *output, const void *data, hr_dtype dtype, size_t count);
