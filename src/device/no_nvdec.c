/* Takes the place of the cuda/nvdec/ folder in a build without nvcc or NVDEC's headers. */
#include "device/backends.h"
#include "device/video_engines.h"

const char *hr_video_engines_obstacle(void) {
    return hr_device_is_emulated() ? NULL : "this build of Headrace lacked libffmpeg-nvenc-dev";
}

hr_video_engines *hr_video_engines_open(hr_device *device) {
    return NULL;
}

void hr_video_engines_close(hr_video_engines *engines) {
}

int hr_video_engines_capacity(const hr_video_engines *engines) {
    return 0;
}

bool hr_video_engines_decode(hr_video_engines *engines, const hr_engine_stream *stream,
                             hr_engine_sink *sink, void *context) {
    return false;
}
