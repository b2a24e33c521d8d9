/* Waiting for all the work that a GPU has been given, without disturbing those who gave it.
 *
 * cuCtxSynchronize and cuCtxRecordEvent are made for this, but both ruin a CUDA graph that any
 * thread is capturing, and nothing tells whether one is. Freeing memory also waits for all earlier
 * work, but blocks every other thread's CUDA calls meanwhile. Unloading a module waits in the same
 * way and has neither drawback, so a barrier unloads an empty module. Loading one does block other
 * threads until the GPU is idle, so many are loaded at a time.
 *
 * CUDA does not promise that wait. So the first barrier tests for it, and on a driver that fails
 * the test every barrier is cuCtxSynchronize. */
#include "device/cuda/barrier.h"

#include "base/system/process.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* Embedded by the build. */
extern const unsigned char hr_empty_image[];

enum { UNTESTED, BY_UNLOADING, BY_SYNCHRONIZING };
enum { TEST_NANOSECONDS = 20000000, MODULES_AT_A_TIME = 128 };

/* Held for reading during a barrier, so that the driver does not shut down in the middle of one. */
static pthread_rwlock_t exit_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static bool is_exiting;
static unsigned exit_process;

static void await_barriers(void) {
    if (exit_process != hr_process_generation())
        return;
    pthread_rwlock_wrlock(&exit_lock);
    is_exiting = true;
    pthread_rwlock_unlock(&exit_lock);
}

static void watch_for_exit(void) {
    exit_process = hr_process_generation();
    atexit(await_barriers);
}

typedef struct module_stock {
    CUmodule modules[MODULES_AT_A_TIME];
    int count;
} module_stock;

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static module_stock stocks[HR_MAX_GPUS];

/* NULL if none can be loaded. */
static CUmodule take_module(const hr_cuda_device *device) {
    module_stock *stock = &stocks[device->base.index];
    pthread_mutex_lock(&stock_lock);
    const bool is_empty = !stock->count;
    while (is_empty && stock->count < MODULES_AT_A_TIME &&
           hr_cuda.cuModuleLoadData(&stock->modules[stock->count], hr_empty_image) == CUDA_SUCCESS)
        stock->count++;
    CUmodule module = stock->count ? stock->modules[--stock->count] : NULL;
    pthread_mutex_unlock(&stock_lock);
    return module;
}

static bool unload(CUmodule module) {
    return module && hr_cuda.cuModuleUnload(module) == CUDA_SUCCESS;
}

static void nap(void *unused) {
    nanosleep(&(struct timespec){0, TEST_NANOSECONDS}, NULL);
}

/* Keeps a stream busy, and sees whether unloading waits for it. */
static int test_unloading(const hr_cuda_device *device) {
    CUstream stream;
    /* The first unloading may be slow enough to outlast the nap by itself. */
    if (!unload(take_module(device)) ||
        hr_cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return UNTESTED;
    CUmodule module = take_module(device); /* before the nap, since loading waits too */
    int kind = UNTESTED;
    if (hr_cuda.cuLaunchHostFunc(stream, nap, NULL) == CUDA_SUCCESS && unload(module))
        kind = hr_cuda.cuStreamQuery(stream) == CUDA_SUCCESS ? BY_UNLOADING : BY_SYNCHRONIZING;
    hr_cuda.cuStreamDestroy(stream);
    return kind;
}

static CUresult await_all_work(hr_cuda_device *device) {
    if (device->barrier_kind == UNTESTED)
        device->barrier_kind = test_unloading(device);
    if (device->barrier_kind == BY_UNLOADING && unload(take_module(device)))
        return CUDA_SUCCESS;
    return hr_cuda.cuCtxSynchronize();
}

hr_error *hr_cuda_barrier(hr_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_exit);
    pthread_rwlock_rdlock(&exit_lock);
    CUresult result = CUDA_ERROR_DEINITIALIZED;
    if (!is_exiting) {
        hr_cuda_enter(device);
        result = hr_cuda_leave(await_all_work((hr_cuda_device *)device));
    }
    pthread_rwlock_unlock(&exit_lock);
    return hr_cuda_check(result, "finish its work");
}
