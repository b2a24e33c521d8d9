/* CUDA's driver, which is opened at run time, and each GPU's primary context. */
#pragma once

#include "device/device.h"

#include <cuda.h>

/* The wheel must load on driver 525, so each of these must be in tests/fixtures/driver-525.txt,
 * under the name that CUDA 12.8's cuda.h gives it. */
/* clang-format off */
#define HR_CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName)            \
    X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                        \
    X(cuDevicePrimaryCtxRelease) X(cuCtxGetDevice) X(cuCtxPushCurrent) X(cuCtxPopCurrent)          \
    X(cuCtxGetCurrent) X(cuCtxSynchronize) X(cuThreadExchangeStreamCaptureMode)                    \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)                 \
    X(cuLaunchHostFunc) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost)              \
    X(cuMemcpyAsync) X(cuPointerGetAttributes) X(cuStreamCreate) X(cuStreamDestroy)                \
    X(cuStreamQuery) X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord)      \
    X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime) X(cuDriverGetVersion)
/* clang-format on */

#define HR_DECLARE_FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct hr_cuda_driver {
    HR_CUDA_FUNCTIONS(HR_DECLARE_FUNCTION)
} hr_cuda_driver;

typedef struct hr_cuda_device {
    hr_device base;
    CUcontext context;
    CUmodule module;
    _Atomic int barrier_kind; /* how barrier.c waits on this GPU */
} hr_cuda_device;

/* Usable once hr_cuda_load_driver has succeeded. */
extern hr_cuda_driver hr_cuda;

hr_error *hr_cuda_load_driver(void);
/* Names the driver's version and the one needed. `needed` is counted as CUDA_VERSION is. */
hr_error *hr_cuda_refuse_old_driver(int needed);
/* `action` completes "CUDA cannot ...". */
hr_error *hr_cuda_check(CUresult result, const char *action);

/* Every call of the driver goes between hr_cuda_enter and hr_cuda_leave. The pair leaves the
 * thread's own context as it was, and lets the call go ahead while some thread captures a CUDA
 * graph. Pairs may nest. hr_cuda_leave returns `result`. */
void hr_cuda_enter(hr_device *device);
CUresult hr_cuda_leave(CUresult result);
