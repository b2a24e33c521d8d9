#include "codecs/jpeg/cpu.h"

#include "codecs/jpeg/cpu/planes.h"

#include <stdlib.h>

bool hr_jpeg_baseline_is_available(void) {
    return hr_jpeg_dispatch.transform_blocks != hr_portable_jpeg.transform_blocks;
}

size_t hr_jpeg_baseline_scratch_bytes(const hr_jpeg_job *job) {
    return hr_align(job->at.end, 64) + hr_jpeg_row_buffers_bytes(job);
}

/* The stream keeps its byte order here. Fails unless the markers are all there, and in order. */
static bool unstuff(const hr_jpeg_job *job) {
    const uint8_t *from = jpeg_file(job) + job->scan_at,
                  *last = jpeg_file(job) + job->file_bytes - 1;
    uint8_t *stream = (uint8_t *)jpeg_words(job), *to = stream;
    uint32_t interval = 0;
    for (const uint8_t *ff; from < last && (ff = memchr(from, 0xFF, (size_t)(last - from)));
         from = ff + 2) {
        to = mempcpy(to, from, (size_t)(ff - from) + (ff[1] == 0));
        if (ff[1] == 0)
            continue;
        jpeg_interval_ends(job)[interval] = 8 * (uint32_t)(to - stream);
        if (++interval == job->interval_count) {
            memset(to, 0, JPEG_STREAM_SLACK);
            return (ff[1] & 0xF8) != 0xD0;
        }
        if (ff[1] != 0xD0 + (interval - 1) % 8)
            return false;
    }
    return false;
}

static bool has_usual_colours(const hr_jpeg_job *job) {
    if (job->stores_rgb || job->components[0].upsampling != HR_JPEG_FULL_SIZE)
        return false;
    for (int i = 1; i < job->output_components; i++)
        if (job->components[i].upsampling == HR_JPEG_REPEAT)
            return false;
    return true;
}

bool hr_jpeg_baseline_decode(const hr_jpeg_job *job) {
    bool decoded = has_usual_colours(job) && unstuff(job) && hr_jpeg_dispatch.decode_baseline(job);
    if (decoded)
        hr_jpeg_write_pixels(job);
    return decoded;
}

bool hr_jpeg_progressive_decode_always(hr_bytes file, const hr_decode_target *target,
                                       void *output) {
    hr_jpeg_job job;
    hr_jpeg_scans scans;
    if (!hr_jpeg_describe_scans(file, &job, &scans))
        return false;
    job.target = *target;
    hr_jpeg_job_plan(&job);
    job.base = (hr_job){.input = {file.data},
                        .output = {output},
                        .scratch = malloc(hr_jpeg_baseline_scratch_bytes(&job))};
    bool decoded = job.base.scratch && has_usual_colours(&job) &&
                   hr_jpeg_dispatch.decode_progressive(&job, &scans);
    if (decoded)
        hr_jpeg_write_pixels(&job);
    free(job.base.scratch);
    return decoded;
}

bool hr_jpeg_progressive_decode(hr_bytes file, const hr_decode_target *target, void *output) {
    return hr_jpeg_baseline_is_available() &&
           hr_jpeg_progressive_decode_always(file, target, output);
}
