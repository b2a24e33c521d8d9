#include "kernels/image/image_lines.h"

#include "kernels/image/image_rows.h"
#include "kernels/weighted_sum.h"

static const hr_row_span whole = {.threads = 1};

static bool only_copies(const hr_image_job *job) {
    return !job->resamples && !job->normalizes && job->input.dtype == job->output.dtype &&
           job->input.pixel_stride == job->output.pixel_stride;
}

bool hr_image_lines_accept(const hr_image_job *job) {
    const hr_image_view *in = &job->input, *out = &job->output;
    bool uses_floats = job->resamples ? !hr_resamples_in_fixed_point(job) : job->normalizes;
    return !job->is_pillows && (uses_floats || only_copies(job)) && !hr_image_rows_accept(job) &&
           out->channels == in->channels && out->channels && out->height && out->width &&
           job->y.end - job->y.begin == out->height && job->x.end - job->x.begin == out->width;
}

static size_t input_line_length(const hr_image_job *job) {
    return hr_align((size_t)job->input.width * (size_t)job->input.pixel_stride, 8);
}

size_t hr_image_lines_scratch_bytes(const hr_image_job *job) {
    return (input_line_length(job) + (size_t)job->output.width * (size_t)job->input.pixel_stride) *
           sizeof(float);
}

/* Callers pass constants for the common sizes of a pixel, so that each gets its own loop. */
static inline void copy_backwards(char *restrict to, const char *restrict last, ptrdiff_t count,
                                  ptrdiff_t size) {
    for (ptrdiff_t x = 0; x < count; x++)
        memcpy(to + x * size, last - x * size, (size_t)size);
}

static inline void copy_line(char *to, const char *from, int width, ptrdiff_t size, int step) {
    if (step > 0)
        memcpy(to, from, (size_t)(width * size));
    else if (size == 1)
        copy_backwards(to, from, width, 1);
    else if (size == 2)
        copy_backwards(to, from, width, 2);
    else if (size == 4)
        copy_backwards(to, from, width, 4);
    else if (size == 12)
        copy_backwards(to, from, width, 12);
    else
        copy_backwards(to, from, width, size);
}

/* The same for common numbers of taps and channels. */
static inline void filter_across_as(float *restrict line, const float *restrict sums, hr_taps taps,
                                    int width, int count, int channels) {
    const float *weights = taps.weights;
    for (ptrdiff_t x = 0; x < width; x++, weights += taps.stride) {
        const float *under = sums + (ptrdiff_t)taps.first[x] * channels;
        for (ptrdiff_t c = 0; c < channels; c++) {
            float sum = 0;
            for (ptrdiff_t j = 0; j < count; j++)
                sum += weights[j] * under[j * channels + c];
            line[x * channels + c] = sum;
        }
    }
}

static inline void filter_across(const hr_image_job *job, float *line, const float *sums) {
    const hr_taps taps = hr_x_taps(job);
    int width = job->output.width, count = job->x.taps, channels = job->input.pixel_stride;
    if (channels == 1 && count == 1)
        filter_across_as(line, sums, taps, width, 1, 1);
    else if (channels == 1 && count == 2)
        filter_across_as(line, sums, taps, width, 2, 1);
    else if (channels == 1 && count == 4)
        filter_across_as(line, sums, taps, width, 4, 1);
    else if (channels == 1)
        filter_across_as(line, sums, taps, width, count, 1);
    else if (channels == 3)
        filter_across_as(line, sums, taps, width, count, 3);
    else
        filter_across_as(line, sums, taps, width, count, channels);
}

/* `sums` has a place for each element of an input line. */
static inline void resample_line(const hr_image_job *job, hr_rect footprint, int plane, int y,
                                 float *sums, float *line) {
    const hr_image_source source = hr_source_of(job);
    const hr_image_view *in = &source.view;
    const hr_taps taps = hr_y_taps(job);
    int left = footprint.left * in->pixel_stride, count = footprint.right * in->pixel_stride - left;
    size_t first =
        (size_t)plane * in->channel_stride + (size_t)taps.first[y] * in->row_stride + left;
    hr_clear_strip(sums + left, whole, count);
    for (size_t k = 0; k < (size_t)job->y.taps; k++)
        hr_add_weighted_strip(sums + left, whole, count, source.data, first + k * in->row_stride,
                              in->dtype,
                              ((const float *)taps.weights)[(size_t)y * taps.stride + k]);
    filter_across(job, line, sums);
    if (job->resampled_dtype != job->output.dtype || job->normalizes)
        for (int i = 0; i < job->output.width * in->pixel_stride; i++)
            line[i] = hr_round_resampled(job->resampled_dtype, line[i]);
}

static inline void store_line(const hr_image_job *job, int plane, int y, float *line) {
    const hr_image_view *out = &job->output;
    const size_t channels = (size_t)job->input.pixel_stride, width = (size_t)out->width;
    size_t first = (size_t)plane * out->channel_stride + (size_t)y * out->row_stride;
    for (size_t c = 0; job->normalizes && c < channels; c++) {
        int slot = hr_min(plane + (int)c, HR_IMAGE_CHANNEL_VALUES - 1);
        const float multiplier = job->multiplier[slot], offset = job->offset[slot];
        if (channels == 1) /* a loop of its own, which is vectorised */
            for (size_t x = 0; x < width; x++)
                line[x] = line[x] * multiplier + offset;
        else
            for (size_t i = c; i < width * channels; i += channels)
                line[i] = line[i] * multiplier + offset;
    }
    if (out->pixel_stride == (int)channels) {
        hr_store_strip(line, whole, (int)(width * channels), job->base.output[0], first,
                       out->dtype);
        return;
    }
    for (size_t c = 0; c < channels; c++)
        for (size_t x = 0; x < width; x++)
            hr_store_value(job->base.output[0],
                           first + c * out->channel_stride + x * out->pixel_stride, out->dtype,
                           line[x * channels + c]);
}

static inline void copy_plane(const hr_image_job *job, size_t plane) {
    const hr_image_view in = job->input, out = job->output;
    const ptrdiff_t size = hr_dtype_size(in.dtype), down = size * job->y.step * in.row_stride;
    const int across = job->x.step;
    const char *from =
        (const char *)job->base.input[0] +
        size * ((ptrdiff_t)plane * in.channel_stride + (ptrdiff_t)job->y.start * in.row_stride +
                (ptrdiff_t)job->x.start * in.pixel_stride);
    char *to = (char *)job->base.output[0] + size * plane * out.channel_stride;
    for (ptrdiff_t y = 0; y < out.height; y++)
        copy_line(to + y * size * out.row_stride, from + y * down, out.width,
                  size * in.pixel_stride, across);
}

static inline void make_plane(const hr_image_job *job, uint32_t plane, hr_unshared *shared) {
    if (only_copies(job)) {
        copy_plane(job, plane);
        return;
    }
    const hr_image_view *in = &job->input, *out = &job->output;
    const hr_rect footprint = hr_image_job_footprint(job);
    float *sums =
        (float *)(job->base.scratch + hr_all_taps_bytes(job) + hr_blended_slice_bytes(job));
    float *line = sums + input_line_length(job);
    for (int y = 0; y < out->height; y++) {
        size_t row = (size_t)plane * in->channel_stride +
                     (size_t)(job->y.start + job->y.step * y) * in->row_stride;
        if (job->resamples) {
            resample_line(job, footprint, (int)plane, y, sums, line);
        } else {
            hr_load_strip(sums, whole, out->width * in->pixel_stride, job->base.input[0],
                          row + (size_t)footprint.left * in->pixel_stride, in->dtype);
            copy_line((char *)line,
                      (const char *)(sums +
                                     (ptrdiff_t)(job->x.start - footprint.left) * in->pixel_stride),
                      out->width, (ptrdiff_t)sizeof(float) * in->pixel_stride, job->x.step);
        }
        store_line(job, (int)plane, y, line);
    }
}

static uint32_t count_planes(const hr_image_job *job) {
    return (uint32_t)(job->input.channels / job->input.pixel_stride);
}

HR_WIDE_PASS(hr_image_lines_pass, hr_image_job, hr_unshared, 1, 0, count_planes, make_plane);
