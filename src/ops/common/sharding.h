/* The arguments that every reader takes. */
#pragma once

#include "io/sampler.h"
#include "op/operator.h"

extern const hr_parameter hr_random_shuffle, hr_shuffle_after_epoch, hr_num_shards, hr_shard_id,
    hr_stick_to_shard, hr_pad_last_batch;

#define HR_READER_PARAMETERS                                                                       \
    &hr_random_shuffle, &hr_shuffle_after_epoch, &hr_num_shards, &hr_shard_id, &hr_stick_to_shard, \
        &hr_pad_last_batch, HR_HINT("initial_fill"), HR_HINT("lazy_init"),                         \
        HR_HINT("prefetch_queue_depth"), HR_HINT("read_ahead"), HR_HINT("dont_use_mmap"),          \
        HR_HINT("skip_cached_images"), HR_HINT("tensor_init_bytes")

hr_error *hr_make_sampler(const hr_call *call, hr_setup setup, int64_t samples,
                          hr_sampler *sampler);
void hr_describe_sampler(const hr_sampler *sampler, hr_reader_info *info);
