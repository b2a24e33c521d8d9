/* Batches: what a pipeline is fed and what it returns. */
#pragma once

#include "base/workers.h"
#include "tensor/pool.h"
#include "tensor/tensor.h"

struct hr_batch {
    hr_block *header; /* holds this struct and the samples' `source` strings */
    hr_block *block;  /* holds the data */
    atomic_int references;
    int count;
    hr_tensor samples[];
};

/* A batch of samples that lie packed in `block`, which it retains. The sources are copied. */
hr_error *hr_batch_wrap(hr_block *block, const hr_tensor *samples, int count, hr_batch **batch);

typedef struct hr_batch_origin {
    const hr_tensor *samples;
    int count;
    bool on_gpu;
    hr_stream stream; /* orders the copy of data on the GPU */
} hr_batch_origin;

/* A packed copy of samples, in memory of `kind`. Host data is copied before this returns, with the
 * help of `workers` if that is not NULL. */
hr_error *hr_batch_copy(hr_pool *pool, hr_memory_kind kind, hr_batch_origin origin,
                        hr_workers *workers, hr_batch **batch);
/* The same, into a block that is large enough. */
hr_error *hr_batch_copy_into(hr_block *block, hr_batch_origin origin, hr_workers *workers,
                             hr_batch **batch);
/* Packs host samples into host memory of this `kind`. */
hr_error *hr_gather_in_parallel(hr_workers *workers, const hr_tensor *samples, int count, void *to,
                                hr_memory_kind kind);
