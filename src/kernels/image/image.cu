#include "kernels/convert.h"
#include "kernels/image/pillow_resample.h"

enum { TAPS_THREADS = 128, IMAGE_THREADS = 256, IMAGE_TILE = 32 };

HR_INLINE uint32_t count_tap_blocks(const hr_image_job *job) {
    if (!job->resamples && !job->gives_size)
        return 0;
    return hr_divide_up((uint32_t)(job->output.height + job->output.width + 1), TAPS_THREADS);
}

HR_INLINE void compute_axis_taps(const hr_image_job *job, const hr_image_axis *axis, int extent,
                                 int index, hr_taps taps) {
    if (!job->resamples || index < axis->begin || index >= axis->end)
        return;
    const hr_image_axis own = *axis; /* a copy, so that stores do not force it to be reloaded */
    if (job->is_pillows)
        hr_compute_pillow_taps(axis, extent, index, taps);
    else if (own.filter == HR_FILTER_TRIANGLE && !own.kept_end && hr_resamples_in_fixed_point(job))
        hr_compute_taps(&own, extent, index, true, taps); /* inlined apart, with constants */
    else
        hr_compute_taps(axis, extent, index, hr_resamples_in_fixed_point(job), taps);
}

/* One thread for each output row, one for each column, and one for the second output. */
HR_INLINE void compute_image_taps(const hr_image_job *job, uint32_t block, hr_unshared *shared) {
    HR_PARALLEL_FOR (i, TAPS_THREADS) {
        int y = (int)(block * TAPS_THREADS + i), x = y - job->output.height;
        compute_axis_taps(job, &job->y, job->input.height, y, hr_y_taps(job));
        compute_axis_taps(job, &job->x, job->input.width, x, hr_x_taps(job));
        if (x == job->output.width && job->gives_size) {
            int32_t *size = (int32_t *)job->base.output[1];
            if (job->input_depth)
                *size++ = job->input_depth;
            size[0] = job->input.height;
            size[1] = job->input.width;
        }
    }
}

HR_WIDE_PASS(hr_image_taps_pass, hr_image_job, hr_unshared, TAPS_THREADS, 64, count_tap_blocks,
             compute_image_taps);

/* Offsets within one sample fit in 31 bits. */
HR_INLINE uint32_t element_index(const hr_image_view *view, int y, int x, int channel) {
    return (uint32_t)(y * view->row_stride + x * view->pixel_stride +
                      channel * view->channel_stride);
}

HR_INLINE float resample_bytes(const hr_image_job *job, int y, int x, int channel) {
    hr_taps y_taps = hr_y_taps(job), x_taps = hr_x_taps(job);
    const int16_t *y_weights = (const int16_t *)y_taps.weights + (size_t)y * y_taps.stride;
    const int16_t *x_weights = (const int16_t *)x_taps.weights + (size_t)x * x_taps.stride;
    const uint8_t *column = (const uint8_t *)job->base.input[0] +
                            element_index(&job->input, y_taps.first[y], x_taps.first[x], channel);
    int sum = 0;
    for (int j = 0; j < job->x.taps; j++, column += job->input.pixel_stride) {
        int column_sum = 0;
        const uint8_t *pixel = column;
        for (int k = 0; k < job->y.taps; k++, pixel += job->input.row_stride)
            column_sum += y_weights[k] * *pixel;
        sum += x_weights[j] * hr_round_column_sum(column_sum);
    }
    return (float)hr_round_row_sum(sum);
}

HR_INLINE float resample_as_pillow(const hr_image_job *job, int y, int x, int channel) {
    hr_taps y_taps = hr_y_taps(job), x_taps = hr_x_taps(job);
    const uint8_t *row = (const uint8_t *)job->base.input[0] +
                         element_index(&job->input, y_taps.first[y], x_taps.first[x], channel);
    int sum = 0;
    for (int k = 0; k < job->y.taps; k++, row += job->input.row_stride)
        sum += hr_pillow_weights(y_taps, y)[k] * hr_pillow_filter(row, job->input.pixel_stride,
                                                                  hr_pillow_weights(x_taps, x),
                                                                  job->x.taps);
    return (float)hr_pillow_round(sum);
}

HR_INLINE float resample_real(const hr_image_job *job, int y, int x, int channel) {
    hr_taps y_taps = hr_y_taps(job), x_taps = hr_x_taps(job);
    const float *y_weights = (const float *)y_taps.weights + (size_t)y * y_taps.stride;
    const float *x_weights = (const float *)x_taps.weights + (size_t)x * x_taps.stride;
    const hr_image_source source = hr_source_of(job);
    float sum = 0;
    for (int j = 0; j < job->x.taps; j++) {
        float column_sum = 0;
        for (int k = 0; k < job->y.taps; k++) {
            uint32_t index =
                element_index(&source.view, y_taps.first[y] + k, x_taps.first[x] + j, channel);
            column_sum += y_weights[k] * hr_load_float(source.data, index, source.view.dtype);
        }
        sum += x_weights[j] * column_sum;
    }
    return hr_round_resampled(job->resampled_dtype, sum);
}

HR_INLINE void store_value(const hr_image_job *job, int y, int x, int channel, float value) {
    int slot = hr_min(channel, HR_IMAGE_CHANNEL_VALUES - 1);
    if (job->normalizes)
        value = value * job->multiplier[slot] + job->offset[slot];
    hr_store_float(job->base.output[0], element_index(&job->output, y, x, channel),
                   job->output.dtype, value);
}

HR_INLINE void make_element(const hr_image_job *job, int y, int x, int channel) {
    float value;
    if (!job->resamples) {
        int row = job->y.start + job->y.step * y, column = job->x.start + job->x.step * x;
        if (job->extends) {
            row = hr_border_index(row, job->input.height, job->border);
            column = hr_border_index(column, job->input.width, job->border);
        }
        uint32_t from = element_index(&job->input, row, column, channel);
        if (!job->normalizes) {
            hr_convert_element(job->base.output[0], element_index(&job->output, y, x, channel),
                               job->output.dtype, job->base.input[0], from, job->input.dtype);
            return;
        }
        value = hr_load_float(job->base.input[0], from, job->input.dtype);
    } else if (job->is_pillows) {
        value = resample_as_pillow(job, y, x, channel);
    } else if (hr_resamples_in_fixed_point(job)) {
        value = resample_bytes(job, y, x, channel);
    } else {
        value = resample_real(job, y, x, channel);
    }
    store_value(job, y, x, channel, value);
}

HR_INLINE void make_pixel(const hr_image_job *job, int y, int x) {
    int channel = 0;
    if (job->extends ||
        (y >= job->y.begin && y < job->y.end && x >= job->x.begin && x < job->x.end))
        for (; channel < job->input.channels; channel++)
            make_element(job, y, x, channel);
    for (; channel < job->output.channels; channel++)
        hr_store_float(job->base.output[0], element_index(&job->output, y, x, channel),
                       job->output.dtype, job->fill[hr_min(channel, HR_IMAGE_CHANNEL_VALUES - 1)]);
}

HR_INLINE uint32_t count_image_tiles(const hr_image_job *job) {
    if (hr_image_method_of(job) != HR_IMAGE_ANY_PIXELS)
        return 0;
    return hr_divide_up((uint32_t)job->output.height, IMAGE_TILE) *
           hr_divide_up((uint32_t)job->output.width, IMAGE_TILE);
}

HR_INLINE void make_image_tile(const hr_image_job *job, uint32_t block, hr_unshared *shared) {
    uint32_t across = hr_divide_up((uint32_t)job->output.width, IMAGE_TILE);
    uint32_t top = block / across * IMAGE_TILE, left = block % across * IMAGE_TILE;
    HR_PARALLEL_FOR (i, IMAGE_TILE * IMAGE_TILE) {
        int y = (int)(top + i / IMAGE_TILE), x = (int)(left + i % IMAGE_TILE);
        if (y < job->output.height && x < job->output.width)
            make_pixel(job, y, x);
    }
}

HR_PASS(hr_image_pass, hr_image_job, hr_unshared, IMAGE_THREADS, count_image_tiles,
        make_image_tile);

#ifndef __CUDACC__
#include "kernels/image/image_lines.h"
#include "kernels/image/image_rows.h"

extern const hr_pass hr_image_slices_pass, hr_image_window_pass, hr_image_bands_pass,
    hr_pillow_rows_pass, hr_pillow_columns_pass;

static size_t image_scratch_bytes(const void *job) {
    return hr_all_taps_bytes(job) + hr_blended_slice_bytes(job) +
           (hr_image_lines_accept(job) ? hr_image_lines_scratch_bytes(job)
                                       : hr_image_rows_scratch_bytes(job));
}

static void run_image_on_cpu(const void *job) {
    if (hr_image_rows_accept(job)) {
        hr_pass_run_on_cpu(&hr_image_taps_pass, job);
        hr_image_rows_run(job, &hr_row_dispatch);
    } else if (hr_image_lines_accept(job)) {
        hr_pass_run_on_cpu(&hr_image_taps_pass, job);
        hr_pass_run_on_cpu(&hr_image_slices_pass, job);
        hr_pass_run_on_cpu(&hr_image_lines_pass, job);
    } else {
        hr_kernel_run_passes(&hr_image_kernel, job);
    }
}

const hr_kernel hr_image_kernel = {
    .job_size = sizeof(hr_image_job),
    .passes = {&hr_image_taps_pass, &hr_image_slices_pass, &hr_image_pass, &hr_image_window_pass,
               &hr_image_bands_pass, &hr_pillow_rows_pass, &hr_pillow_columns_pass},
    .scratch_bytes = image_scratch_bytes,
    .run_on_cpu = run_image_on_cpu,
};
#endif
