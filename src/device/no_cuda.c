/* Takes the place of the cuda/ folder in a build without nvcc. */
#include "device/backends.h"
#include "device/flow_engine.h"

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

hr_error *hr_flow_engine_open(hr_device *device, const hr_flow_settings *settings,
                              hr_flow_engine **engine) {
    return refuse();
}

void hr_flow_engine_close(hr_flow_engine *engine) {
}

hr_flow_buffer hr_flow_engine_buffer(const hr_flow_engine *engine, hr_flow_role role) {
    return (hr_flow_buffer){0};
}

hr_error *hr_flow_engine_run(hr_flow_engine *engine, hr_stream stream, bool follows_on) {
    return refuse();
}
