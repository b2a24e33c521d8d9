/* Each block's DC value, which is the sum of its component's differences since the last restart.
 * Here a block's `rank` counts the blocks of its own component before it in the stream. */
#pragma once

#include "codecs/jpeg/scratch.h"

HR_INLINE uint32_t blocks_in_mcu_of(const hr_jpeg_component *c) {
    return (uint32_t)(c->blocks_across * c->blocks_down);
}

HR_INLINE jpeg_dc_note *dc_notes_of(const hr_jpeg_job *job, const hr_jpeg_component *c) {
    return jpeg_dc_notes(job) + (size_t)c->first_in_mcu * job->needed_mcus;
}

HR_INLINE uint32_t *dc_totals_of(const hr_jpeg_job *job, uint32_t component) {
    return jpeg_dc_totals(job) + (size_t)component * jpeg_most_dc_groups(job);
}

HR_INLINE uint32_t dc_sum_through(const hr_jpeg_job *job, uint32_t component, uint32_t rank) {
    return dc_totals_of(job, component)[rank / JPEG_DC_GROUP] +
           dc_notes_of(job, &job->components[component])[rank].sum;
}

HR_INLINE int dc_value(const hr_jpeg_job *job, uint32_t component, uint32_t rank) {
    const uint32_t in_interval =
        job->restart_interval * blocks_in_mcu_of(&job->components[component]);
    uint32_t sum = dc_sum_through(job, component, rank);
    if (in_interval && rank >= in_interval)
        sum -= dc_sum_through(job, component, rank - rank % in_interval - 1);
    return (int16_t)sum;
}
