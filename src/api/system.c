/* What this build and this machine have. */
#include "api/sized.h"
#include "base/cpu.h"
#include "codecs/image/codec.h"
#include "device/device.h"

#include <unistd.h>

const char *hr_version(void) {
    return HR_VERSION;
}

const char *hr_simd(void) {
    return hr_cpu_flags_name(hr_cpu_flags());
}

const char *hr_codec_description(int index) {
    const hr_codec *codec = hr_codec_at(index);
    return codec ? codec->description : NULL;
}

int hr_usable_cores(void) {
    return hr_cpu_count();
}

hr_error *hr_draw_seed(uint64_t *seed) {
    if (getentropy(seed, sizeof *seed))
        return hr_fail_errno("draw", "a random seed");
    *seed >>= 11;
    return NULL;
}

hr_error *hr_current_gpu(int *gpu) {
    hr_device *device;
    HR_TRY(hr_device_open(HR_GPU_CURRENT, &device));
    *gpu = device->index;
    return NULL;
}

hr_error *hr_gpu_stream(int gpu, hr_stream *stream) {
    hr_device *device;
    HR_TRY(hr_device_open(gpu, &device));
    *stream = device->stream;
    return NULL;
}

hr_error *hr_copy_memory_on_stream(void *to, const void *from, size_t bytes, int gpu,
                                   hr_stream stream) {
    hr_device *device;
    HR_TRY(hr_device_open(gpu, &device));
    HR_TRY(bytes ? device->methods->copy(device, stream, to, from, bytes) : NULL);
    return hr_device_finish(device, stream);
}

hr_error *hr_copy_memory(void *to, const void *from, size_t bytes, int gpu) {
    return hr_copy_memory_on_stream(to, from, bytes, gpu, NULL);
}

hr_error *hr_describe_gpu(int index, hr_gpu_info *result) {
    hr_gpu_info info;
    HR_TRY(hr_device_describe(index, &info));
    hr_write_sized(result, &info, sizeof info);
    return NULL;
}
