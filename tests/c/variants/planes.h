/* The pass that converts video is run directly, since its operators need the media module. */
#pragma once

#include "variants/trial.h"

#include "codecs/video/colour.h"

static inline void run_planes(trial *t) {
    const int height = draw(1, 40), width = draw(1, 600), is_turned = !draw(0, 3);
    hr_video_picture picture = {
        .plane_count = 3, .depth = draw(0, 3) ? 8 : 10, .matrix = draw(0, 9)};
    hr_planes_job job = {.shift = {draw(0, 1), draw(0, 1)},
                         .is_deep = picture.depth > 8,
                         .across = {!is_turned, is_turned},
                         .down = {is_turned, !is_turned},
                         .rows = (uint32_t)(is_turned ? width : height),
                         .columns = (uint32_t)(is_turned ? height : width),
                         .unit = draw(0, 3) ? 0 : 1};
    for (int p = 0; p < 3; p++) {
        job.strides[p] = ((width - 1) >> (p ? job.shift.x : 0)) + 1;
        size_t samples = (size_t)job.strides[p] * (((height - 1) >> (p ? job.shift.y : 0)) + 1);
        uint16_t *plane = trial_buffer(t, samples << job.is_deep);
        for (size_t i = 0; job.is_deep && i < samples; i++)
            plane[i] &= 1023;
        job.base.input[p] = plane;
    }
    job.row_step = 3 * (size_t)job.columns;
    size_t bytes = job.rows * job.row_step * (job.unit != 0 ? sizeof(float) : 1);
    job.base.output[0] = trial_buffer(t, bytes);
    hr_set_video_colours(&job, &picture, HR_COLOUR_RGB);
    for (int i = 0; i < t->repeats; i++)
        hr_kernel_run_on_cpu(&hr_planes_kernel, &job);
    trial_record(t, job.base.output[0], bytes);
}
