#include "device/cuda/driver.h"

#include "device/backends.h"

#include <dlfcn.h>
#include <pthread.h>

hr_cuda_driver hr_cuda;

/* cuda.h renames functions to their current versions, so names are expanded before quoting. */
#define QUOTE(name) #name
#define SYMBOL(name) {QUOTE(name), &hr_cuda.name},

static const struct {
    const char *name;
    void *pointer;
} symbols[] = {HR_CUDA_FUNCTIONS(SYMBOL)};

static const char *missing_function;
static int driver_version; /* the newest CUDA that it runs: 12020 is 12.2 */
static _Thread_local CUstreamCaptureMode callers_capture_mode;
static _Thread_local int depth; /* of calls of hr_cuda_enter */

static void load(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; library && i < HR_COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            missing_function = symbols[i].name;
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    if (hr_cuda.cuDriverGetVersion)
        hr_cuda.cuDriverGetVersion(&driver_version);
}

static bool has_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return hr_cuda.cuInit != NULL;
}

hr_error *hr_cuda_refuse_old_driver(int needed) {
    const char *release = needed == 12000   ? " (driver 525)"
                          : needed == 13000 ? " (driver 580)"
                                            : "";
    return hr_fail(HR_ERROR_DEVICE,
                   "the NVIDIA driver is too old: it runs CUDA %d.%d, and this build of Headrace "
                   "needs CUDA %d.%d%s or later",
                   driver_version / 1000, driver_version % 1000 / 10, needed / 1000,
                   needed % 1000 / 10, release);
}

hr_error *hr_cuda_load_driver(void) {
    if (!has_driver())
        return hr_fail(HR_ERROR_DEVICE,
                       "no NVIDIA driver is installed (libcuda.so.1 was not found)");
    /* Machine code loads on every driver of its toolkit's major version. */
    int needed = CUDA_VERSION / 1000 * 1000;
    if (driver_version < needed)
        return hr_cuda_refuse_old_driver(needed);
    if (missing_function)
        return hr_fail(HR_ERROR_DEVICE, "the NVIDIA driver has no %s", missing_function);
    return NULL;
}

bool hr_cuda_is_present(void) {
    if (!has_driver())
        return false;
    CUresult result = hr_cuda.cuInit(0);
    return result != CUDA_ERROR_NO_DEVICE && result != CUDA_ERROR_STUB_LIBRARY;
}

hr_error *hr_cuda_check(CUresult result, const char *action) {
    if (result == CUDA_SUCCESS)
        return NULL;
    const char *reason = NULL;
    hr_cuda.cuGetErrorString(result, &reason);
    return hr_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? HR_ERROR_MEMORY : HR_ERROR_DEVICE,
                   "CUDA cannot %s: %s", action, reason ? reason : "unknown error");
}

/* Switches to the relaxed capture mode. In any other mode, an allocation or a wait fails while a
 * CUDA graph is being captured, and ruins the capture. */
void hr_cuda_enter(hr_device *device) {
    hr_cuda.cuCtxPushCurrent(((hr_cuda_device *)device)->context);
    if (depth++)
        return;
    callers_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    hr_cuda.cuThreadExchangeStreamCaptureMode(&callers_capture_mode);
}

CUresult hr_cuda_leave(CUresult result) {
    CUcontext context;
    if (!--depth)
        hr_cuda.cuThreadExchangeStreamCaptureMode(&callers_capture_mode);
    hr_cuda.cuCtxPopCurrent(&context);
    return result;
}
