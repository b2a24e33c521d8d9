/* CUDA through its driver, which is opened at run time, on each GPU's primary context. */
#include "device/backends.h"

#include "base/clock.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

/* The fatbin of all kernels, embedded by the build. */
extern const unsigned char hr_kernel_image[];

/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName)            \
    X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                        \
    X(cuDevicePrimaryCtxRelease) X(cuCtxGetDevice) X(cuCtxPushCurrent) X(cuCtxPopCurrent)          \
    X(cuCtxSynchronize) X(cuModuleLoadData) X(cuModuleGetFunction) X(cuLaunchKernel)               \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpyAsync)                 \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy)   \
    X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime)                   \
    X(cuCtxGetCurrent)
/* clang-format on */

/* cuda.h renames functions to their current versions, so names are expanded before quoting. */
#define QUOTE(name) #name
#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define SYMBOL(name) {QUOTE(name), &driver.name},

static struct { DRIVER_FUNCTIONS(DECLARE) } driver;

static const struct {
    const char *name;
    void *pointer;
} symbols[] = {DRIVER_FUNCTIONS(SYMBOL)};

typedef struct cuda_device {
    hr_device base;
    CUcontext context;
    CUmodule module;
} cuda_device;

enum { MAX_GPUS = 64 };

static cuda_device devices[MAX_GPUS];
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *load_failure;

static hr_error *check(CUresult result, const char *action) {
    if (result == CUDA_SUCCESS)
        return NULL;
    const char *reason = NULL;
    driver.cuGetErrorString(result, &reason);
    return hr_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? HR_ERROR_MEMORY : HR_ERROR_DEVICE,
                   "CUDA cannot %s: %s", action, reason ? reason : "unknown error");
}

/* Each method runs between enter and leave, so the caller's own context is left as it was. */
static void enter(hr_device *device) {
    driver.cuCtxPushCurrent(((cuda_device *)device)->context);
}

static CUresult leave(CUresult result) {
    CUcontext context;
    driver.cuCtxPopCurrent(&context);
    return result;
}

static hr_error *allocate(hr_device *device, hr_memory_kind kind, size_t bytes, void **data) {
    enter(device);
    if (kind == HR_MEMORY_PINNED)
        return check(leave(driver.cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_PORTABLE)),
                     "allocate pinned memory");
    CUdeviceptr address = 0;
    CUresult result = leave(driver.cuMemAlloc(&address, bytes));
    memcpy(data, &address, sizeof *data);
    return check(result, "allocate GPU memory");
}

static void free_memory(hr_device *device, hr_memory_kind kind, void *data) {
    enter(device);
    leave(kind == HR_MEMORY_PINNED ? driver.cuMemFreeHost(data)
                                   : driver.cuMemFree((CUdeviceptr)data));
}

static hr_error *copy(hr_device *device, hr_stream stream, void *to, const void *from,
                      size_t bytes) {
    enter(device);
    return check(leave(driver.cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream)),
                 "copy memory");
}

static hr_error *launch_pass(hr_device *device, hr_stream stream, const hr_pass *pass,
                             uint32_t blocks, hr_launch launch) {
    enter(device);
    CUfunction function;
    void *arguments[] = {&launch};
    CUresult result =
        driver.cuModuleGetFunction(&function, ((cuda_device *)device)->module, pass->entry);
    if (result == CUDA_SUCCESS)
        result = driver.cuLaunchKernel(function, blocks, 1, 1, (unsigned)pass->threads, 1, 1, 0,
                                       stream, arguments, NULL);
    return check(leave(result), "launch a kernel");
}

static hr_error *create_stream(hr_device *device, hr_stream *stream) {
    enter(device);
    return check(leave(driver.cuStreamCreate((CUstream *)stream, CU_STREAM_NON_BLOCKING)),
                 "create a stream");
}

static void destroy_stream(hr_device *device, hr_stream stream) {
    enter(device);
    leave(driver.cuStreamDestroy(stream));
}

static hr_error *record_as(hr_device *device, hr_stream stream, hr_event *event, unsigned flags) {
    enter(device);
    CUresult result = CUDA_SUCCESS;
    if (!*event)
        result = driver.cuEventCreate((CUevent *)event, flags);
    if (result == CUDA_SUCCESS)
        result = driver.cuEventRecord(*event, stream);
    return check(leave(result), "record an event");
}

static hr_error *record(hr_device *device, hr_stream stream, hr_event *event) {
    return record_as(device, stream, event, CU_EVENT_DISABLE_TIMING);
}

static hr_error *finish(hr_device *device, hr_stream stream, hr_event *alarm) {
    HR_TRY(record_as(device, stream, alarm, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC));
    enter(device);
    return check(leave(driver.cuEventSynchronize(*alarm)), "finish its work");
}

/* An event that can wake a thread costs the driver an interrupt, even if nobody waits for it. So
 * the others are looked at between naps, each an eighth of the wait so far. */
static CUresult await_event(hr_event event) {
    enum { SHORTEST_NAP = 10000, LONGEST_NAP = 1000000 };
    CUresult result;
    for (int64_t start = hr_now(); (result = driver.cuEventQuery(event)) == CUDA_ERROR_NOT_READY;) {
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
    enter(device);
    await_event(second);
    leave(driver.cuEventElapsedTime(&milliseconds, first, second));
    return (int64_t)(milliseconds * 1e6);
}

static void destroy_event(hr_device *device, hr_event event) {
    enter(device);
    leave(driver.cuEventDestroy(event));
}

static bool has_passed(hr_device *device, hr_event event) {
    enter(device);
    return leave(driver.cuEventQuery(event)) == CUDA_SUCCESS;
}

static hr_error *make_stream_wait(hr_device *device, hr_stream stream, hr_event event) {
    enter(device);
    return check(leave(driver.cuStreamWaitEvent(stream, event, 0)), "order two streams");
}

static hr_error *wait_for(hr_device *device, hr_event event) {
    enter(device);
    return check(leave(event ? await_event(event) : driver.cuCtxSynchronize()), "finish its work");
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
};

static void load_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        load_failure = "no NVIDIA driver is installed (libcuda.so.1 was not found)";
        return;
    }
    for (size_t i = 0; i < HR_COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            load_failure = "the NVIDIA driver is too old";
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
}

static hr_error *find_gpu(int *index, CUdevice *handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    if (load_failure)
        return hr_fail(HR_ERROR_DEVICE, "%s", load_failure);
    int count = 0;
    HR_TRY(check(driver.cuInit(0), "start"));
    HR_TRY(check(driver.cuDeviceGetCount(&count), "count the GPUs"));
    CUcontext current = NULL;
    driver.cuCtxGetCurrent(&current);
    if (*index == HR_GPU_CURRENT && (!current || driver.cuCtxGetDevice(index) != CUDA_SUCCESS))
        *index = 0;
    if (*index < 0 || *index >= hr_min(count, MAX_GPUS))
        return hr_fail(HR_ERROR_DEVICE, "there is no GPU %d; found %d", *index, count);
    return check(driver.cuDeviceGet(handle, *index), "open the GPU");
}

static hr_error *load_kernels(cuda_device *device, CUdevice handle) {
    HR_TRY(check(driver.cuDevicePrimaryCtxRetain(&device->context, handle), "open the GPU"));
    enter(&device->base);
    CUresult result = leave(driver.cuModuleLoadData(&device->module, hr_kernel_image));
    if (result != CUDA_SUCCESS)
        driver.cuDevicePrimaryCtxRelease(handle);
    return check(result, "load Headrace's kernels, which need compute capability 8.0 and a driver "
                         "as new as the toolkit that built them");
}

hr_error *hr_cuda_open(int index, hr_device **result) {
    CUdevice handle = 0;
    HR_TRY(find_gpu(&index, &handle));
    cuda_device *device = &devices[index];
    pthread_mutex_lock(&open_lock);
    hr_error *error = NULL;
    if (!device->module) {
        device->base = (hr_device){&methods, index};
        error = load_kernels(device, handle);
    }
    pthread_mutex_unlock(&open_lock);
    *result = &device->base;
    return error;
}

hr_error *hr_cuda_describe(int index, hr_gpu_info *info) {
    CUdevice handle = 0;
    HR_TRY(find_gpu(&index, &handle));
    size_t memory = 0;
    driver.cuDeviceTotalMem(&memory, handle);
    *info = (hr_gpu_info){.memory_bytes = memory};
    driver.cuDeviceGetAttribute(&info->capability_major,
                                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
    driver.cuDeviceGetAttribute(&info->capability_minor,
                                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
    return check(driver.cuDeviceGetName(info->name, sizeof info->name, handle), "name the GPU");
}
