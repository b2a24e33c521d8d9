/* What this build and this machine have. */
#include "api/sized.h"
#include "codecs/codec.h"
#include "device/device.h"
#include "kernels/image_rows.h"

const char *hr_version(void) {
    return HR_VERSION;
}

const char *hr_simd(void) {
    return hr_best_rows()->name;
}

const char *hr_codec_description(int index) {
    const hr_codec *codec = hr_codec_at(index);
    return codec ? codec->description : NULL;
}

hr_error *hr_copy_memory(void *to, const void *from, size_t bytes, int gpu) {
    hr_device *device;
    HR_TRY(hr_device_open(gpu, &device));
    HR_TRY(bytes ? device->methods->copy(device, NULL, to, from, bytes) : NULL);
    return hr_device_finish(device, NULL);
}

hr_error *hr_describe_gpu(int index, hr_gpu_info *result) {
    hr_gpu_info info;
    HR_TRY(hr_device_describe(index, &info));
    hr_write_sized(result, &info, sizeof info);
    return NULL;
}
