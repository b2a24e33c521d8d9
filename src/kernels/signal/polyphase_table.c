#include "kernels/signal/polyphase.h"

/* The rows of weights for each lobe of the filter. Upsampling has as many as DALI's table, and so
 * gives its values. Downsampling has more, since the blending's error would be heard as aliases. */
enum { UPSAMPLING_PHASES = 32, DOWNSAMPLING_PHASES = 128 };

/* In input samples. A wider lobe takes out what the output's rate cannot hold. */
static double lobe_width(const hr_polyphase_job *job) {
    return fmax(job->step, 1);
}

/* No tap needs to reach further than the input is long. */
size_t hr_plan_polyphase(hr_polyphase_job *job, int lobes) {
    const uint32_t reach = (uint32_t)fmin(ceil(lobes * lobe_width(job)), job->length + 1.0);
    job->lead = reach - 1;
    job->taps = (uint32_t)hr_align(2 * (size_t)reach, HR_POLYPHASE_SUMS);
    job->phases =
        job->step > 1 ? (uint32_t)ceil(DOWNSAMPLING_PHASES / job->step) : UPSAMPLING_PHASES;
    return ((size_t)job->phases + 1) * job->taps * sizeof(float);
}

/* `distance` is in lobes. The window is a sixty-fourth of a lobe wider than the filter, as DALI's
 * is. */
static double windowed_sinc(double distance, int lobes) {
    if (fabs(distance) >= lobes)
        return 0;
    const double angle = M_PI * distance;
    return (angle ? sin(angle) / angle : 1) * (1 + cos(angle / (lobes + 1 / 64.0))) / 2;
}

void hr_fill_polyphase_table(const hr_polyphase_job *job, int lobes, float *table) {
    const double width = lobe_width(job);
    for (uint32_t phase = 0; phase <= job->phases; phase++) {
        const double centre = job->lead + (double)phase / job->phases;
        for (uint32_t tap = 0; tap < job->taps; tap++)
            *table++ = (float)(windowed_sinc((tap - centre) / width, lobes) / width);
    }
}
