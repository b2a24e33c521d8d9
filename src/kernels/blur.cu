#include "kernels/blur.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

/* Mirrors about the edge pixels, which are not repeated. */
HR_INLINE int reflect(int index, int extent) {
    if ((uint32_t)index < (uint32_t)extent)
        return index;
    int period = hr_max(2 * (extent - 1), 1), place = (index < 0 ? -index : index) % period;
    return place < extent ? place : period - place;
}

/* Filters element `index` along an axis with the given extent and stride. */
HR_INLINE float blur_along(const void *data, hr_dtype dtype, uint32_t index, int extent,
                           uint32_t stride, const float *weights, int window) {
    int place = (int)(index / stride % (uint32_t)extent);
    uint32_t line = index - (uint32_t)place * stride;
    float sum = 0;
    for (int k = 0; k < window; k++)
        sum += weights[k] *
               hr_load_float(
                   data, line + (uint32_t)reflect(place + k - window / 2, extent) * stride, dtype);
    return sum;
}

HR_INLINE float blur_column_as(const hr_blur_job *job, uint32_t index, hr_dtype from) {
    return blur_along(job->base.input[0], from, index, job->height,
                      (uint32_t)(job->width * job->channels), (const float *)job->base.constants,
                      job->y_window);
}

HR_INLINE void blur_column(const hr_blur_job *job, uint32_t index) {
    ((float *)job->base.scratch)[index] = job->from == HR_UINT8
                                              ? blur_column_as(job, index, HR_UINT8)
                                              : blur_column_as(job, index, job->from);
}

HR_ELEMENTWISE_PASS(hr_blur_columns_pass, hr_blur_job, blur_column);

HR_INLINE void blur_row(const hr_blur_job *job, uint32_t index) {
    const float *weights = (const float *)job->base.constants + job->y_window;
    hr_store_float(job->base.output[0], index, job->to,
                   blur_along(job->base.scratch, HR_FLOAT32, index, job->width,
                              (uint32_t)job->channels, weights, job->x_window));
}

HR_ELEMENTWISE_PASS(hr_blur_rows_pass, hr_blur_job, blur_row);

#ifndef __CUDACC__
static size_t row_length(const hr_blur_job *job) {
    return (size_t)job->width * (size_t)job->channels;
}

static size_t margin_length(const hr_blur_job *job) {
    return (size_t)(job->x_window / 2) * (size_t)job->channels;
}

/* The GPU needs the whole image between the passes, and the CPU two rows. */
static size_t blur_scratch_bytes(const void *opaque) {
    const hr_blur_job *job = opaque;
    return (job->count + 2 * (row_length(job) + margin_length(job))) * sizeof(float);
}

static inline void add_scaled(float *restrict sums, const void *restrict data, size_t first,
                              hr_dtype dtype, float weight, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += weight * hr_load_float(data, first + i, dtype);
}

static void blur_columns_of_row(const hr_blur_job *job, size_t row, float *sums) {
    const float *weights = job->base.constants;
    size_t length = row_length(job);
    int y = (int)(row % (size_t)job->height);
    memset(sums, 0, length * sizeof(float));
    for (int k = 0; k < job->y_window; k++) {
        size_t first =
            (row - (size_t)y + (size_t)reflect(y + k - job->y_window / 2, job->height)) * length;
        if (job->from == HR_UINT8) /* a copy of the loop that the compiler can vectorise */
            add_scaled(sums, job->base.input[0], first, HR_UINT8, weights[k], length);
        else
            add_scaled(sums, job->base.input[0], first, job->from, weights[k], length);
    }
}

static void mirror_margins(const hr_blur_job *job, float *row) {
    ptrdiff_t channels = job->channels;
    for (int i = 1; i <= job->x_window / 2; i++) {
        int right = job->width - 1 + i;
        memcpy(row - i * channels, row + reflect(-i, job->width) * channels,
               (size_t)channels * sizeof(float));
        memcpy(row + right * channels, row + reflect(right, job->width) * channels,
               (size_t)channels * sizeof(float));
    }
}

static void blur_on_cpu(const void *opaque) {
    const hr_blur_job *job = opaque;
    const float *weights = (const float *)job->base.constants + job->y_window;
    size_t length = row_length(job);
    float *sums = (float *)job->base.scratch, *padded = sums + length;
    for (size_t row = 0; row * length < job->count; row++) {
        blur_columns_of_row(job, row, padded + margin_length(job));
        mirror_margins(job, padded + margin_length(job));
        memset(sums, 0, length * sizeof(float));
        for (size_t k = 0; k < (size_t)job->x_window; k++)
            add_scaled(sums, padded, k * (size_t)job->channels, HR_FLOAT32, weights[k], length);
        for (size_t i = 0; i < length; i++)
            hr_store_float(job->base.output[0], row * length + i, job->to, sums[i]);
    }
}

const hr_kernel hr_blur_kernel = {
    .job_size = sizeof(hr_blur_job),
    .passes = {&hr_blur_columns_pass, &hr_blur_rows_pass},
    .scratch_bytes = blur_scratch_bytes,
    .run_on_cpu = blur_on_cpu,
};
#endif
