/* Shards, epochs and shuffling, for every reader. The sample at a position is a pure function of
 * that position, so threads need no order and a reader has no state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hr_sampler {
    int64_t samples; /* at least one for each shard */
    int shard_count, shard, batch_size;
    bool sticks_to_shard; /* if false, the reader moves on to the next shard each epoch */
    bool pads_last_batch; /* repeats the last sample until all shards have equally many batches */
    bool shuffles;
    bool reshards; /* with `shuffles`: deals the samples to the shards afresh each epoch */
    uint64_t seed; /* orders a shard, but never decides what is in it */
} hr_sampler;

/* The index of the sample that a reader gives after it has given `position` samples. */
int64_t hr_sampler_index(const hr_sampler *sampler, int64_t position);
/* The index of a replacement: a sample, chosen by `random`, from the shard that the reader is in at
 * `position`. */
int64_t hr_sampler_replacement(const hr_sampler *sampler, int64_t position, uint64_t random);
