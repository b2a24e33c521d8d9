/* Shards, epochs and shuffling, for every reader. The sample at a position is a pure function of
 * that position, so threads need no order and a reader has no state. */
#pragma once

#include "base/random.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct hr_sampler {
    int64_t samples; /* at least one for each shard */
    int shard_count, shard, batch_size;
    bool sticks_to_shard; /* if false, the reader moves on to the next shard each epoch */
    bool pads_last_batch; /* repeats the last sample until all shards have equally many batches */
    bool shuffles;
    bool reshards;        /* with `shuffles`: deals the samples to the shards afresh each epoch */
    uint64_t seed;        /* orders a shard, but never decides what is in it */
    uint64_t shared_seed; /* decides what is in a shard, so all ranks have the same */
    /* Optional: the samples' indices, shortest first. A batch then holds samples of similar length.
     * Shuffling mixes each run of `bucket_size` samples of a shard, and then whole batches. */
    const int64_t *by_length;
    int bucket_size;
} hr_sampler;

/* Where a position lies. */
typedef struct hr_epoch_place {
    int64_t epoch, offset; /* in the padding, the offset is that of the last sample */
    int shard;
    int64_t begin, size, end; /* the epoch's first position, its samples, and the next's first */
} hr_epoch_place;

hr_epoch_place hr_sampler_place(const hr_sampler *sampler, int64_t position);
int64_t hr_shard_size(const hr_sampler *sampler, int shard);
/* Where a random permutation of [0, count) puts `index`. */
int64_t hr_permute(int64_t index, int64_t count, hr_random random);

/* The index of the sample that a reader gives after it has given `position` samples. */
int64_t hr_sampler_index(const hr_sampler *sampler, int64_t position);
/* The index of a replacement: a sample, chosen by `random`, from the shard that the reader is in at
 * `position`. */
int64_t hr_sampler_replacement(const hr_sampler *sampler, int64_t position, uint64_t random);
