#include "device/cuda/driver.h"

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

static const char *load_failure;
static _Thread_local CUstreamCaptureMode callers_capture_mode;

static void load(void) {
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

hr_error *hr_cuda_load_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return load_failure ? hr_fail(HR_ERROR_DEVICE, "%s", load_failure) : NULL;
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
    callers_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    hr_cuda.cuThreadExchangeStreamCaptureMode(&callers_capture_mode);
}

CUresult hr_cuda_leave(CUresult result) {
    CUcontext context;
    hr_cuda.cuThreadExchangeStreamCaptureMode(&callers_capture_mode);
    hr_cuda.cuCtxPopCurrent(&context);
    return result;
}
