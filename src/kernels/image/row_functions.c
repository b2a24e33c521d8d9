#include "kernels/image/image_rows.h"

#include "kernels/image/pillow_resample.h"

enum { STRIP = 256 };

static void filter_columns(int16_t *to, const uint8_t *rows, size_t row_stride,
                           const int16_t *weights, int taps, int count) {
    for (int first = 0; first < count; first += STRIP) {
        int sums[STRIP] = {0}, length = hr_min(STRIP, count - first);
        for (int k = 0; k < taps; k++) {
            const uint8_t *row = rows + (size_t)k * row_stride + first;
            for (int i = 0; i < length; i++)
                sums[i] += weights[k] * row[i];
        }
        for (int i = 0; i < length; i++)
            to[first + i] = (int16_t)hr_round_column_sum(sums[i]);
    }
}

static void filter_row(uint8_t *to, const int16_t *row, int left, hr_taps taps, int width,
                       int channels) {
    const int16_t *weights = taps.weights;
    for (int x = 0; x < width; x++, weights += taps.stride) {
        const int16_t *pixel = row + (ptrdiff_t)(taps.first[x] - left) * channels;
        for (int c = 0; c < channels; c++) {
            int sum = 0;
            for (int k = 0; k < taps.stride; k++)
                sum += weights[k] * pixel[k * channels + c];
            *to++ = (uint8_t)hr_round_row_sum(sum);
        }
    }
}

static void filter_rows(uint8_t *const to[2], int16_t *const rows[2], int left, hr_taps taps,
                        int width, int channels) {
    for (int i = 0; i < 2; i++)
        filter_row(to[i], rows[i], left, taps, width, channels);
}

static void normalize_to_planes(float *to, size_t plane_stride, const uint8_t *pixels, int width,
                                const float *multiplier, const float *offset) {
    for (int c = 0; c < 3; c++, to += plane_stride)
        for (int x = 0; x < width; x++)
            to[x] = (float)pixels[3 * x + c] * multiplier[c] + offset[c];
}

static void reverse_row(uint8_t *to, const uint8_t *last, int width, int channels) {
    for (ptrdiff_t c = 0; c < channels; c++)
        for (ptrdiff_t x = 0; x < width; x++)
            to[x * channels + c] = last[c - x * channels];
}

static void filter_pillow_rows(uint8_t *to, size_t to_stride,
                               const uint8_t *const rows[HR_PILLOW_ROWS], hr_taps taps, int width,
                               int channels) {
    for (int i = 0; i < HR_PILLOW_ROWS; i++, to += to_stride)
        for (int x = 0; x < width; x++)
            for (int c = 0; c < channels; c++)
                to[x * channels + c] =
                    (uint8_t)hr_pillow_filter(rows[i] + (ptrdiff_t)taps.first[x] * channels + c,
                                              channels, hr_pillow_weights(taps, x), taps.stride);
}

/* Runs of a fixed length let the compiler vectorise. */
static void filter_pillow_columns(uint8_t *to, const uint8_t *rows, size_t row_stride,
                                  const int32_t *weights, int taps, int count) {
    enum { RUN = 32 };
    for (int first = 0; first < count; first += RUN) {
        int sums[RUN] = {0};
        for (int k = 0; k < taps; k++)
            for (int i = 0; i < RUN; i++)
                sums[i] += weights[k] * (rows + (size_t)k * row_stride)[first + i];
        for (int i = 0; i < RUN; i++)
            to[first + i] = (uint8_t)hr_pillow_round(sums[i]);
    }
}

const hr_row_functions hr_portable_rows = {filter_columns,      filter_rows,
                                           normalize_to_planes, reverse_row,
                                           filter_pillow_rows,  filter_pillow_columns};

hr_row_functions hr_row_dispatch;

static void fill_dispatch(unsigned flags) {
    hr_row_dispatch = hr_portable_rows;
#ifdef __x86_64__
    if (flags & HR_CPU_AVX2)
        hr_override_rows_avx2(&hr_row_dispatch);
#elif defined(__aarch64__)
    if (flags & HR_CPU_NEON)
        hr_override_rows_neon(&hr_row_dispatch);
#endif
}

HR_CPU_TABLE(hr_row_dispatch, fill_dispatch);
