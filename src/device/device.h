/* The one interface to a GPU: CUDA's driver, or the emulated device that tests use. */
#pragma once

#include "base/error.h"
#include "device/launch.h"

typedef enum hr_memory_kind {
    HR_MEMORY_HOST,
    HR_MEMORY_PINNED, /* host memory that kernels and copy engines can reach */
    HR_MEMORY_GPU,
} hr_memory_kind;

enum { HR_MAX_GPUS = 64 };

typedef void *hr_event;
typedef struct hr_device hr_device;

/* Any thread may call these. A device lives until the process ends. */
typedef struct hr_device_methods {
    hr_error *(*allocate)(hr_device *, hr_memory_kind kind, size_t bytes, void **data);
    void (*free)(hr_device *, hr_memory_kind kind, void *data);
    hr_error *(*copy)(hr_device *, hr_stream stream, void *to, const void *from, size_t bytes);
    hr_error *(*launch)(hr_device *, hr_stream stream, const hr_pass *pass, uint32_t blocks,
                        hr_launch launch);

    hr_error *(*create_stream)(hr_device *, hr_stream *stream);
    void (*destroy_stream)(hr_device *, hr_stream stream);
    /* Creates the event if it is NULL. */
    hr_error *(*record)(hr_device *, hr_stream stream, hr_event *event);
    /* Like `record`, with an event that keeps the time. */
    hr_error *(*stamp)(hr_device *, hr_stream stream, hr_event *event);
    /* Waits for two events from `stamp`, and returns the nanoseconds between them, or 0 on a
     * failure. */
    int64_t (*elapsed)(hr_device *, hr_event first, hr_event second);
    void (*destroy_event)(hr_device *, hr_event event);
    bool (*has_passed)(hr_device *, hr_event event);
    hr_error *(*make_stream_wait)(hr_device *, hr_stream stream, hr_event event);
    /* Sleeps until the event has passed. */
    hr_error *(*wait)(hr_device *, hr_event event);
    /* Sleeps until the stream has finished its queued work, and wakes sooner than `wait` does.
     * `alarm` is an event that only `finish` may use, and is created if it is NULL. */
    hr_error *(*finish)(hr_device *, hr_stream stream, hr_event *alarm);
    /* Waits for the work now queued on every stream of the process. Other threads may queue more
     * meanwhile, and may capture CUDA graphs. */
    hr_error *(*barrier)(hr_device *);
    /* The index of the GPU that owns `data`, or this device's index if any GPU may read `data`. */
    int (*locate)(hr_device *, const void *data);
} hr_device_methods;

struct hr_device {
    const hr_device_methods *methods;
    int index;
    hr_stream stream; /* the stream that hr_gpu_stream returns */
};

/* `index` may be HR_GPU_CURRENT. With HEADRACE_EMULATE_GPU=1 in the environment, the only GPU is
 * the emulated one. */
hr_error *hr_device_open(int index, hr_device **device);
hr_error *hr_device_describe(int index, hr_gpu_info *info);
/* Whether the driver shows the process any GPU, usable or not. */
bool hr_device_is_present(void);
/* Sleeps until the stream has finished its queued work. */
hr_error *hr_device_finish(hr_device *device, hr_stream stream);
/* Makes the work that is queued on `later` from now on wait for what is on `earlier` now. */
hr_error *hr_device_order(hr_device *device, hr_stream earlier, hr_stream later);

/* Polls the event for up to a millisecond, and returns whether it has passed. Polling pays because
 * waking a thread takes as long as a small batch does. */
bool hr_device_spin(hr_device *device, hr_event event);
/* Spins, and then sleeps. For a thread that has nothing else to do. */
hr_error *hr_device_await(hr_device *device, hr_event event);

/* An NVTX range on the calling thread, for profilers. */
void hr_range_begin(const char *name);
void hr_range_end(void);
