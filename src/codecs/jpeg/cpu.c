#include "codecs/jpeg/cpu.h"

#include "codecs/jpeg/cpu/planes.h"
#include "codecs/jpeg/cpu/unstuff.h"

#include <stdlib.h>

bool hr_jpeg_baseline_is_available(void) {
    return hr_jpeg_dispatch.transform_blocks != hr_portable_jpeg.transform_blocks;
}

size_t hr_jpeg_baseline_scratch_bytes(const hr_jpeg_job *job) {
    return hr_align(job->at.end, 64) + hr_jpeg_row_buffers_bytes(job);
}

/* Writes the stream as bytes, where the GPU's passes write words, and notes where each restart
 * interval ends. Fails unless the restart markers are all there, in order, and another marker ends
 * the scan. */
static bool unstuff_intervals(const hr_jpeg_job *job) {
    hr_bytes rest = {jpeg_file(job) + job->scan_at, job->file_bytes - job->scan_at};
    uint8_t *stream = (uint8_t *)jpeg_words(job), *to = stream;
    for (uint32_t interval = 0;; interval++) {
        int marker = hr_jpeg_unstuff(&to, &rest);
        jpeg_interval_ends(job)[interval] = 8 * (uint32_t)(to - stream);
        if (interval + 1 == job->interval_count) {
            memset(to, 0, JPEG_STREAM_SLACK);
            return marker && (marker & ~7) != FIRST_RESTART;
        }
        if (marker != FIRST_RESTART + (int)(interval % 8))
            return false;
    }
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
    bool decoded =
        has_usual_colours(job) && unstuff_intervals(job) && hr_jpeg_dispatch.decode_baseline(job);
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
