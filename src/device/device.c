#include "device/backends.h"

#include "base/clock.h"
#include "base/system/environment.h"

bool hr_device_is_emulated(void) {
    const char *choice = HR_SETTING("HEADRACE_EMULATE_GPU");
    return choice && strcmp(choice, "1") == 0;
}

static hr_error *check_emulated_index(int index) {
    return index > 0 ? hr_fail(HR_ERROR_DEVICE, "there is no GPU %d; found 1", index) : NULL;
}

hr_error *hr_device_open(int index, hr_device **device) {
    if (!hr_device_is_emulated())
        return hr_cuda_open(index, device);
    *device = &hr_emulated_device;
    return check_emulated_index(index);
}

hr_error *hr_device_describe(int index, hr_gpu_info *info) {
    if (!hr_device_is_emulated())
        return hr_cuda_describe(index, info);
    *info = (hr_gpu_info){.name = "emulated GPU (for tests)", .is_emulated = true};
    return check_emulated_index(index);
}

bool hr_device_is_present(void) {
    return hr_device_is_emulated() || hr_cuda_is_present();
}

hr_error *hr_device_finish(hr_device *device, hr_stream stream) {
    hr_event done = NULL;
    hr_error *error = device->methods->finish(device, stream, &done);
    if (done)
        device->methods->destroy_event(device, done);
    return error;
}

hr_error *hr_device_order(hr_device *device, hr_stream earlier, hr_stream later) {
    hr_event done = NULL;
    hr_error *error = device->methods->record(device, earlier, &done);
    if (!error)
        error = device->methods->make_stream_wait(device, later, done);
    if (done)
        device->methods->destroy_event(device, done);
    return error;
}

bool hr_device_spin(hr_device *device, hr_event event) {
    for (int64_t end = hr_now() + 1000000; hr_now() < end;)
        if (device->methods->has_passed(device, event))
            return true;
    return false;
}

hr_error *hr_device_await(hr_device *device, hr_event event) {
    return hr_device_spin(device, event) ? NULL : device->methods->wait(device, event);
}
