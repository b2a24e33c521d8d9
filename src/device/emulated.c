/* A device for tests: it runs the GPU's launches on the calling thread, in memory of their own.
 * It checks the logic of kernels and transfers. It cannot show races or speed. */
#include "device/backends.h"

#include "base/clock.h"

#include <stdlib.h>

static hr_error *allocate(hr_device *device, hr_memory_kind kind, size_t bytes, void **data) {
    if (posix_memalign(data, 256, bytes))
        return hr_out_of_memory();
    memset(*data, 0xA5, bytes); /* so that nothing comes to rely on fresh memory being zero */
    return NULL;
}

static void free_memory(hr_device *device, hr_memory_kind kind, void *data) {
    free(data);
}

static hr_error *copy(hr_device *device, hr_stream stream, void *to, const void *from,
                      size_t bytes) {
    memcpy(to, from, bytes);
    return NULL;
}

static hr_error *launch_pass(hr_device *device, hr_stream stream, const hr_pass *pass,
                             uint32_t blocks, hr_launch launch) {
    /* Backwards, because a GPU promises no order among blocks. */
    for (uint32_t block = blocks; block-- > 0;) {
        uint32_t job = hr_launch_find_job(launch, block);
        pass->run_block_on_host(launch.jobs + (size_t)job * launch.job_size,
                                block - launch.first_block[job]);
    }
    return NULL;
}

/* Work runs as soon as it is queued, so a stream holds nothing and an event holds only a time. */

static hr_error *create_stream(hr_device *device, hr_stream *stream) {
    *stream = device;
    return NULL;
}

static void destroy_stream(hr_device *device, hr_stream stream) {
}

static hr_error *record(hr_device *device, hr_stream stream, hr_event *event) {
    if (!*event && !(*event = malloc(sizeof(int64_t))))
        return hr_out_of_memory();
    *(int64_t *)*event = hr_now();
    return NULL;
}

static int64_t elapsed(hr_device *device, hr_event first, hr_event second) {
    return *(int64_t *)second - *(int64_t *)first;
}

static void destroy_event(hr_device *device, hr_event event) {
    free(event);
}

static bool has_passed(hr_device *device, hr_event event) {
    return true;
}

static hr_error *make_stream_wait(hr_device *device, hr_stream stream, hr_event event) {
    return NULL;
}

static hr_error *wait_for(hr_device *device, hr_event event) {
    return NULL;
}

static hr_error *barrier(hr_device *device) {
    return NULL;
}

static int locate(hr_device *device, const void *data) {
    return device->index;
}

static const hr_device_methods methods = {
    .allocate = allocate,
    .free = free_memory,
    .copy = copy,
    .launch = launch_pass,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .record = record,
    .stamp = record,
    .elapsed = elapsed,
    .destroy_event = destroy_event,
    .has_passed = has_passed,
    .make_stream_wait = make_stream_wait,
    .wait = wait_for,
    .finish = record,
    .barrier = barrier,
    .locate = locate,
};

hr_device hr_emulated_device = {.methods = &methods};
