/* What one batch in flight works with: memory, a stream and the worker threads. */
#pragma once

#include "base/workers.h"
#include "kernels/kernel.h"
#include "tensor/batch.h"

/* An edge's samples in one batch. */
typedef struct hr_tensor_list {
    hr_tensor *samples;
    hr_block *block; /* where they lie packed, or NULL if they are scattered */
} hr_tensor_list;

enum { HR_TEMPORARY_BLOCKS = 4, HR_SPARE_BLOCKS = 8 };

typedef struct hr_workspace {
    hr_pool *pool;
    hr_workers *workers;
    hr_device *device; /* NULL without a GPU */
    hr_stream stream;
    bool is_awaited; /* nothing is prefetched, so waits spin */
    uint64_t batch_number;
    /* Since the statistics last took them. */
    atomic_uint copies;
    unsigned launches, waits;
    int64_t waited; /* nanoseconds */

    pthread_mutex_t lock; /* for what the workers share */

    /* The rest is private. */
    hr_event event, alarm;
    bool owns_stream;
    atomic_size_t copied_bytes; /* in this batch */
    hr_block **held;
    size_t held_count, held_capacity;
    hr_block *temporary[HR_TEMPORARY_BLOCKS]; /* of launches and mirrors */
    int temporary_count;
    hr_block *spare[HR_SPARE_BLOCKS]; /* held or temporary ones whose data is no longer needed */
    int spare_count;
    _Atomic(struct hr_chunk *) chunk; /* the held block that small allocations are cut from */
} hr_workspace;

/* Makes a stream unless it is lent one. Must be destroyed even after a failure. */
hr_error *hr_workspace_init(hr_workspace *workspace, hr_pool *pool, hr_workers *workers,
                            hr_stream lent);
void hr_workspace_destroy(hr_workspace *workspace);

/* Any thread may call these three. What they give lasts until hr_workspace_clear. */
hr_error *hr_workspace_take(hr_workspace *workspace, hr_memory_kind kind, size_t bytes,
                            hr_block **block);
hr_error *hr_workspace_hold(hr_workspace *workspace, hr_block *block);
/* Host memory aligned to 64 bytes, and pinned if there is a GPU. */
hr_error *hr_workspace_allocate(hr_workspace *workspace, size_t bytes, void **data);

/* The next three are for the batch's own thread. This one prefers a spare block. */
hr_error *hr_workspace_take_for_value(hr_workspace *workspace, hr_memory_kind kind, size_t bytes,
                                      hr_block **block);
/* Says that no later work needs the block's data. Work that has been queued on the stream may still
 * use a GPU block, since whatever takes it next is queued behind that. */
void hr_workspace_spare(hr_workspace *workspace, hr_block *block);
/* GPU memory for work that is being queued. The next hr_workspace_wait may release it. */
hr_error *hr_workspace_take_temporary(hr_workspace *workspace, size_t bytes, hr_block **block);

hr_error *hr_workspace_parallel_for(hr_workspace *workspace, int count, hr_task *task,
                                    void *context);
hr_error *hr_workspace_copy(hr_workspace *workspace, void *to, const void *from, size_t bytes);
/* A copy from pinned memory to the GPU. A small one does not queue behind other batches' copies. */
hr_error *hr_workspace_upload(hr_workspace *workspace, void *to, const void *from, size_t bytes);
/* Whether every sample lies in pinned memory that lasts as long as the batch's GPU work. */
bool hr_workspace_has_pinned(const hr_workspace *workspace, const hr_tensor *samples, int count);
/* Uploads host samples as they lie, in a few copies, and gives each one's address on the GPU. A
 * kernel may read up to 15 bytes on either side of one. */
hr_error *hr_workspace_mirror(hr_workspace *workspace, const hr_tensor_list *list, int count,
                              const void **addresses);
/* Sends the jobs in one copy, and launches each of the kernel's passes once for them all. */
hr_error *hr_workspace_launch(hr_workspace *workspace, const hr_kernel *kernel, hr_job *const *jobs,
                              int count);
/* Runs each pass on the workers, for all the jobs, before the next. */
hr_error *hr_workspace_run_in_step(hr_workspace *workspace, const hr_kernel *kernel,
                                   hr_job *const *jobs, int count);
/* Sleeps until the stream is idle. */
hr_error *hr_workspace_wait(hr_workspace *workspace);
/* Ends a batch's GPU work. Call it once before each hr_workspace_clear. */
hr_error *hr_workspace_finish(hr_workspace *workspace);
/* Releases the batch's memory, once the GPU is done with it. */
void hr_workspace_clear(hr_workspace *workspace);
