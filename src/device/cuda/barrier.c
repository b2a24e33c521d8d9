/* Waiting for all the work that a GPU has been given, without disturbing those who gave it.
 *
 * cuCtxSynchronize and cuCtxRecordEvent are made for this, but both ruin a CUDA graph that any
 * thread is capturing, and nothing tells whether one is. Freeing memory also waits for all earlier
 * work, but blocks every other thread's CUDA calls meanwhile. Unloading a module waits in the same
 * way, leaves captures alone and blocks others for only part of the time, so a barrier loads an
 * empty module and unloads it.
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
enum { TEST_NANOSECONDS = 20000000 };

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

static CUresult load_and_unload(void) {
    CUmodule module;
    CUresult result = hr_cuda.cuModuleLoadData(&module, hr_empty_image);
    return result == CUDA_SUCCESS ? hr_cuda.cuModuleUnload(module) : result;
}

static void nap(void *unused) {
    nanosleep(&(struct timespec){0, TEST_NANOSECONDS}, NULL);
}

/* Keeps a stream busy, and sees whether unloading waits for it. */
static int test_unloading(void) {
    CUstream stream;
    /* The first load may be slow enough to outlast the nap by itself. */
    if (load_and_unload() != CUDA_SUCCESS ||
        hr_cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return UNTESTED;
    int kind = UNTESTED;
    if (hr_cuda.cuLaunchHostFunc(stream, nap, NULL) == CUDA_SUCCESS &&
        load_and_unload() == CUDA_SUCCESS)
        kind = hr_cuda.cuStreamQuery(stream) == CUDA_SUCCESS ? BY_UNLOADING : BY_SYNCHRONIZING;
    hr_cuda.cuStreamDestroy(stream);
    return kind;
}

static CUresult await_all_work(hr_cuda_device *device) {
    if (device->barrier_kind == UNTESTED)
        device->barrier_kind = test_unloading();
    if (device->barrier_kind == BY_UNLOADING && load_and_unload() == CUDA_SUCCESS)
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
