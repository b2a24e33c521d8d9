/* Runs an image job on interleaved bytes on the CPU, a row at a time, so that it stays in cache. */
#pragma once

#include "kernels/image/resample.h"

/* Each function may read and write up to this many bytes past a scratch row. None goes outside an
 * image. */
enum { HR_ROW_SLACK = 64 };

enum { HR_PILLOW_ROWS = 4 };

typedef struct hr_row_functions {
    /* Filters `count` columns of the `taps` rows from `rows` on, into a scratch row. */
    void (*filter_columns)(int16_t *to, const uint8_t *rows, size_t row_stride,
                           const int16_t *weights, int taps, int count);
    /* Filters two scratch rows that start at pixel `left`, into two of `width` pixels. */
    void (*filter_rows)(uint8_t *const to[2], int16_t *const rows[2], int left, hr_taps taps,
                        int width, int channels);
    /* Writes pixel * multiplier + offset to three planes. */
    void (*normalize_to_planes)(float *to, size_t plane_stride, const uint8_t *pixels, int width,
                                const float *multiplier, const float *offset);
    /* Writes `width` pixels, from the one at `last` backwards, and nothing past them. */
    void (*reverse_row)(uint8_t *to, const uint8_t *last, int width, int channels);

    /* These two use Pillow's arithmetic. This one filters several rows, which have the slack of
     * scratch rows, into scratch rows of `width` pixels that are `to_stride` apart. */
    void (*filter_pillow_rows)(uint8_t *to, size_t to_stride,
                               const uint8_t *const rows[HR_PILLOW_ROWS], hr_taps taps, int width,
                               int channels);
    /* Filters `count` columns of `taps` scratch rows, which is an even number, into another. */
    void (*filter_pillow_columns)(uint8_t *to, const uint8_t *rows, size_t row_stride,
                                  const int32_t *weights, int taps, int count);
} hr_row_functions;

extern hr_row_functions hr_row_dispatch;
/* Other variants call these for the cases that they do not handle. */
extern const hr_row_functions hr_portable_rows;

void hr_override_rows_avx2(hr_row_functions *functions);
void hr_override_rows_neon(hr_row_functions *functions);

bool hr_image_rows_accept(const hr_image_job *job);
/* The size of the scratch rows, which follow the taps in the job's scratch memory. */
size_t hr_image_rows_scratch_bytes(const hr_image_job *job);
/* The job's taps must already have been computed. */
void hr_image_rows_run(const hr_image_job *job, const hr_row_functions *functions);
