/* Building and merging image jobs. */
#include "kernels/image/pillow_resample.h"

/* Bounds the work for one output pixel, whatever the region. */
#define MAX_RADIUS 4096.0F

void hr_image_job_init(hr_image_job *job, hr_image_view view) {
    *job = (hr_image_job){.input = view, .output = view, .resampled_dtype = view.dtype};
    hr_image_axis_set_window(&job->y, view.height, 0, view.height, false);
    hr_image_axis_set_window(&job->x, view.width, 0, view.width, false);
}

void hr_image_axis_set_window(hr_image_axis *axis, int extent, int start, int size, bool flip) {
    int begin = hr_clamp(-start, 0, size), end = hr_clamp(extent - start, begin, size);
    axis->start = flip ? start + size - 1 : start;
    axis->step = flip ? -1 : 1;
    axis->begin = flip ? size - end : begin;
    axis->end = flip ? size - begin : end;
}

void hr_image_axis_flip(hr_image_axis *axis, bool flip) {
    hr_image_axis_set_window(axis, axis->end, 0, axis->end, flip);
}

void hr_image_axis_set_resampling(hr_image_axis *axis, int extent, float from, float to, int size,
                                  hr_filter filter, bool antialias) {
    static const float radii[] = {
        [HR_FILTER_NEAREST] = 1,  [HR_FILTER_TRIANGLE] = 1, [HR_FILTER_CUBIC] = 2,
        [HR_FILTER_LANCZOS3] = 3, [HR_FILTER_GAUSSIAN] = 1,
    };
    hr_image_axis_set_window(axis, size, 0, size, false);
    axis->size = size;
    axis->origin = from;
    axis->scale = size ? (to - from) / (float)size : 1;
    axis->filter = filter;
    float widening = antialias ? fmaxf(fabsf(axis->scale), 1) : 1;
    axis->radius = fminf(radii[filter] * widening, MAX_RADIUS);
    axis->taps = hr_min(hr_filter_support(axis), extent);
}

void hr_image_axis_set_pillow_resampling(hr_image_axis *axis, int extent, float from, float to,
                                         int size, hr_filter filter) {
    hr_image_axis_set_window(axis, size, 0, size, false);
    axis->size = size;
    axis->origin = from;
    axis->exact_scale = (double)(to - from) / size;
    axis->filter = filter;
    axis->weight_bits = HR_PILLOW_BITS;
    double width = 2 * hr_pillow_support(filter) * fmax(axis->exact_scale, 1);
    /* Rounding can put one more pixel under the filter. Only a box gives that one any weight. */
    axis->taps = (int)fmin(ceil(width) + (filter == HR_FILTER_BOX), extent);
}

void hr_image_axis_round_as_torch(hr_image_axis *axis) {
    double largest = 0;
    for (int i = 0; i < axis->size; i++) {
        hr_pillow_window window = hr_pillow_window_at(axis, i);
        int nearest = hr_clamp((int)window.centre, window.begin, window.end - 1);
        largest = fmax(largest, hr_pillow_weight(axis->filter, window, nearest) /
                                    hr_pillow_total(axis->filter, window));
    }
    axis->weight_bits = 0;
    while (axis->weight_bits < HR_PILLOW_BITS && 0.5 + largest * (2 << axis->weight_bits) < 1 << 15)
        axis->weight_bits++;
}

static void append_axis(hr_image_axis *axis, const hr_image_axis *next) {
    axis->start += axis->step * next->start;
    axis->step *= next->step;
    axis->begin = next->begin;
    axis->end = next->end;
}

void hr_image_job_append(hr_image_job *job, const hr_image_job *next) {
    append_axis(&job->y, &next->y);
    append_axis(&job->x, &next->x);
    job->output = next->output;
    job->normalizes = next->normalizes;
    memcpy(job->multiplier, next->multiplier, sizeof job->multiplier);
    memcpy(job->offset, next->offset, sizeof job->offset);
    memcpy(job->fill, next->fill, sizeof job->fill);
}

static int first_input_index(const hr_image_axis *axis, bool resamples, int extent, int index) {
    float distance;
    return resamples ? hr_first_tap(axis, extent, hr_filter_start(axis, index, &distance))
                     : axis->start + axis->step * index;
}

/* The mapping is monotonic, so its ends bound it. */
static void find_span(const hr_image_axis *axis, bool resamples, int extent, int *low, int *high) {
    int a = first_input_index(axis, resamples, extent, axis->begin);
    int b = first_input_index(axis, resamples, extent, axis->end - 1);
    *low = hr_min(a, b);
    *high = hr_max(a, b) + (resamples ? axis->taps : 1);
}

hr_rect hr_image_job_footprint(const hr_image_job *job) {
    hr_rect rect = {0};
    if (job->y.begin >= job->y.end || job->x.begin >= job->x.end)
        return rect;
    if (job->is_pillows) {
        hr_pillow_span(&job->y, job->input.height, &rect.top, &rect.bottom);
        hr_pillow_span(&job->x, job->input.width, &rect.left, &rect.right);
    } else {
        find_span(&job->y, job->resamples, job->input.height, &rect.top, &rect.bottom);
        find_span(&job->x, job->resamples, job->input.width, &rect.left, &rect.right);
    }
    return rect;
}
