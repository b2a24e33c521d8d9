/* Takes the place of the cuda/ folder in a build without nvcc. */
#include "device/backends.h"

static hr_error *refuse(void) {
    return hr_fail(HR_ERROR_DEVICE, "this build of Headrace is CPU-only: nvcc was not found");
}

hr_error *hr_cuda_open(int index, hr_device **device) {
    return refuse();
}

hr_error *hr_cuda_describe(int index, hr_gpu_info *info) {
    return refuse();
}

bool hr_cuda_is_present(void) {
    return false;
}
