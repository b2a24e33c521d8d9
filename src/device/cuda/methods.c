/* The device methods of a real GPU. */
#include "device/backends.h"

#include "base/clock.h"
#include "device/cuda/barrier.h"

#include <pthread.h>

/* The fatbin of all kernels, embedded by the build. */
extern const unsigned char hr_kernel_image[];

enum { LEAST_CAPABILITY = 75 }; /* the first architecture in cmake/cuda.cmake */

static hr_cuda_device devices[HR_MAX_GPUS];
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;

static hr_error *allocate(hr_device *device, hr_memory_kind kind, size_t bytes, void **data) {
    hr_cuda_enter(device);
    if (kind == HR_MEMORY_PINNED)
        return hr_cuda_check(
            hr_cuda_leave(hr_cuda.cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_PORTABLE)),
            "allocate pinned memory");
    CUdeviceptr address = 0;
    CUresult result = hr_cuda_leave(hr_cuda.cuMemAlloc(&address, bytes));
    memcpy(data, &address, sizeof *data);
    return hr_cuda_check(result, "allocate GPU memory");
}

static void free_memory(hr_device *device, hr_memory_kind kind, void *data) {
    hr_cuda_enter(device);
    hr_cuda_leave(kind == HR_MEMORY_PINNED ? hr_cuda.cuMemFreeHost(data)
                                           : hr_cuda.cuMemFree((CUdeviceptr)data));
}

static hr_error *copy(hr_device *device, hr_stream stream, void *to, const void *from,
                      size_t bytes) {
    hr_cuda_enter(device);
    return hr_cuda_check(
        hr_cuda_leave(hr_cuda.cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream)),
        "copy memory");
}

static hr_error *launch_pass(hr_device *device, hr_stream stream, const hr_pass *pass,
                             uint32_t blocks, hr_launch launch) {
    hr_cuda_enter(device);
    CUfunction function;
    void *arguments[] = {&launch};
    CUresult result =
        hr_cuda.cuModuleGetFunction(&function, ((hr_cuda_device *)device)->module, pass->entry);
    if (result == CUDA_SUCCESS)
        result = hr_cuda.cuLaunchKernel(function, blocks, 1, 1, (unsigned)pass->threads, 1, 1, 0,
                                        stream, arguments, NULL);
    return hr_cuda_check(hr_cuda_leave(result), "launch a kernel");
}

static hr_error *create_stream(hr_device *device, hr_stream *stream) {
    hr_cuda_enter(device);
    return hr_cuda_check(
        hr_cuda_leave(hr_cuda.cuStreamCreate((CUstream *)stream, CU_STREAM_NON_BLOCKING)),
        "create a stream");
}

static void destroy_stream(hr_device *device, hr_stream stream) {
    hr_cuda_enter(device);
    hr_cuda_leave(hr_cuda.cuStreamDestroy(stream));
}

static hr_error *record_as(hr_device *device, hr_stream stream, hr_event *event, unsigned flags) {
    hr_cuda_enter(device);
    CUresult result = CUDA_SUCCESS;
    if (!*event)
        result = hr_cuda.cuEventCreate((CUevent *)event, flags);
    if (result == CUDA_SUCCESS)
        result = hr_cuda.cuEventRecord(*event, stream);
    return hr_cuda_check(hr_cuda_leave(result), "record an event");
}

static hr_error *record(hr_device *device, hr_stream stream, hr_event *event) {
    return record_as(device, stream, event, CU_EVENT_DISABLE_TIMING);
}

static hr_error *finish(hr_device *device, hr_stream stream, hr_event *alarm) {
    HR_TRY(record_as(device, stream, alarm, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC));
    hr_cuda_enter(device);
    return hr_cuda_check(hr_cuda_leave(hr_cuda.cuEventSynchronize(*alarm)), "finish its work");
}

/* An event that can wake a thread costs the driver an interrupt, even if nobody waits for it. So
 * ordinary events cannot wake one, and are polled instead. Each sleep between polls is about an
 * eighth of the wait so far. */
static CUresult await_event(hr_event event) {
    enum { SHORTEST_NAP = 10000, LONGEST_NAP = 1000000 };
    CUresult result;
    for (int64_t start = hr_now();
         (result = hr_cuda.cuEventQuery(event)) == CUDA_ERROR_NOT_READY;) {
        long nap = SHORTEST_NAP + (hr_now() - start) / 8;
        nanosleep(&(struct timespec){0, nap < LONGEST_NAP ? nap : LONGEST_NAP}, NULL);
    }
    return result;
}

static hr_error *stamp(hr_device *device, hr_stream stream, hr_event *event) {
    return record_as(device, stream, event, 0);
}

static int64_t elapsed(hr_device *device, hr_event first, hr_event second) {
    float milliseconds = 0;
    hr_cuda_enter(device);
    await_event(second);
    hr_cuda_leave(hr_cuda.cuEventElapsedTime(&milliseconds, first, second));
    return (int64_t)(milliseconds * 1e6);
}

static void destroy_event(hr_device *device, hr_event event) {
    hr_cuda_enter(device);
    hr_cuda_leave(hr_cuda.cuEventDestroy(event));
}

static bool has_passed(hr_device *device, hr_event event) {
    hr_cuda_enter(device);
    return hr_cuda_leave(hr_cuda.cuEventQuery(event)) == CUDA_SUCCESS;
}

static hr_error *make_stream_wait(hr_device *device, hr_stream stream, hr_event event) {
    hr_cuda_enter(device);
    return hr_cuda_check(hr_cuda_leave(hr_cuda.cuStreamWaitEvent(stream, event, 0)),
                         "order two streams");
}

static hr_error *wait_for(hr_device *device, hr_event event) {
    hr_cuda_enter(device);
    return hr_cuda_check(hr_cuda_leave(await_event(event)), "finish its work");
}

static int locate(hr_device *device, const void *data) {
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, is_managed = 0, owner = 0;
    void *answers[] = {&type, &is_managed, &owner};
    hr_cuda_enter(device);
    hr_cuda_leave(hr_cuda.cuPointerGetAttributes(HR_COUNT_OF(questions), questions, answers,
                                                 (CUdeviceptr)data));
    return type == CU_MEMORYTYPE_DEVICE && !is_managed ? owner : device->index;
}

static const hr_device_methods methods = {
    .allocate = allocate,
    .free = free_memory,
    .copy = copy,
    .launch = launch_pass,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .record = record,
    .stamp = stamp,
    .elapsed = elapsed,
    .destroy_event = destroy_event,
    .has_passed = has_passed,
    .make_stream_wait = make_stream_wait,
    .wait = wait_for,
    .finish = finish,
    .barrier = hr_cuda_barrier,
    .locate = locate,
};

static hr_error *find_gpu(int *index, CUdevice *handle) {
    HR_TRY(hr_cuda_load_driver());
    int count = 0;
    HR_TRY(hr_cuda_check(hr_cuda.cuInit(0), "start"));
    HR_TRY(hr_cuda_check(hr_cuda.cuDeviceGetCount(&count), "count the GPUs"));
    CUcontext current = NULL;
    hr_cuda.cuCtxGetCurrent(&current);
    if (*index == HR_GPU_CURRENT && (!current || hr_cuda.cuCtxGetDevice(index) != CUDA_SUCCESS))
        *index = 0;
    if (*index < 0 || *index >= hr_min(count, HR_MAX_GPUS))
        return hr_fail(HR_ERROR_DEVICE, "there is no GPU %d; found %d", *index, count);
    return hr_cuda_check(hr_cuda.cuDeviceGet(handle, *index), "open the GPU");
}

static hr_error *explain_refused_kernels(int index, CUresult result) {
    hr_gpu_info gpu;
    HR_TRY(hr_cuda_describe(index, &gpu));
    if (gpu.capability_major * 10 + gpu.capability_minor < LEAST_CAPABILITY)
        return hr_fail(HR_ERROR_DEVICE,
                       "the %s has compute capability %d.%d, and Headrace needs %d.%d or later",
                       gpu.name, gpu.capability_major, gpu.capability_minor, LEAST_CAPABILITY / 10,
                       LEAST_CAPABILITY % 10);
    /* A GPU with no machine code in the fatbin compiles the PTX, which takes a newer driver. */
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return hr_cuda_refuse_old_driver(CUDA_VERSION);
    return hr_cuda_check(result, "load Headrace's kernels");
}

static hr_error *load_kernels(hr_cuda_device *device, CUdevice handle) {
    HR_TRY(
        hr_cuda_check(hr_cuda.cuDevicePrimaryCtxRetain(&device->context, handle), "open the GPU"));
    hr_cuda_enter(&device->base);
    CUresult result = hr_cuda_leave(hr_cuda.cuModuleLoadData(&device->module, hr_kernel_image));
    if (result == CUDA_SUCCESS)
        return NULL;
    hr_cuda.cuDevicePrimaryCtxRelease(handle);
    return explain_refused_kernels(device->base.index, result);
}

hr_error *hr_cuda_open(int index, hr_device **result) {
    CUdevice handle = 0;
    HR_TRY(find_gpu(&index, &handle));
    hr_cuda_device *device = &devices[index];
    pthread_mutex_lock(&open_lock);
    hr_error *error = NULL;
    if (!device->module) {
        device->base = (hr_device){&methods, index};
        error = load_kernels(device, handle);
    }
    if (!error && !device->base.stream)
        error = create_stream(&device->base, &device->base.stream);
    pthread_mutex_unlock(&open_lock);
    *result = &device->base;
    return error;
}

hr_error *hr_cuda_describe(int index, hr_gpu_info *info) {
    CUdevice handle = 0;
    HR_TRY(find_gpu(&index, &handle));
    size_t memory = 0;
    hr_cuda.cuDeviceTotalMem(&memory, handle);
    *info = (hr_gpu_info){.memory_bytes = memory};
    hr_cuda.cuDeviceGetAttribute(&info->capability_major,
                                 CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
    hr_cuda.cuDeviceGetAttribute(&info->capability_minor,
                                 CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
    return hr_cuda_check(hr_cuda.cuDeviceGetName(info->name, sizeof info->name, handle),
                         "name the GPU");
}
