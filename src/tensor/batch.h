/* Batches: what a pipeline is fed and what it returns. */
#pragma once

#include "tensor/pool.h"
#include "tensor/tensor.h"

struct hr_batch {
    hr_block *header; /* holds this struct and the sources */
    hr_block *block;  /* holds the data */
    atomic_int references;
    int count;
    hr_tensor samples[];
};

/* A batch of samples that lie packed in `block`, which it retains. The sources are copied. */
hr_error *hr_batch_wrap(hr_block *block, const hr_tensor *samples, int count, hr_batch **batch);
/* A packed copy of samples, in memory of `kind`. Host data is copied before this returns; data on
 * the GPU (`from_gpu`) in the order of `stream`. */
hr_error *hr_batch_copy(hr_pool *pool, hr_memory_kind kind, const hr_tensor *samples, int count,
                        bool from_gpu, hr_stream stream, hr_batch **batch);
