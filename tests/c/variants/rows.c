#include "variants/trial.h"

#include "kernels/image/image_rows.h"
#include "kernels/image/pillow_resample.h"

static int draw_width(void) {
    return draw(1, draw(0, 2) ? 500 : 40);
}

static int draw_channels(void) {
    return draw(0, 3) ? 3 : draw(1, 4);
}

/* Some weights are negative and some sums saturate, but none overflows 32 bits. */
static void draw_weights(int16_t *weights, int taps, int stride) {
    const int most = (2 << HR_WEIGHT_BITS) / taps - 1;
    for (int k = 0; k < stride; k++)
        weights[k] = (int16_t)(k < taps ? draw(-most / 3, most) : 0);
}

static void check_filter_columns(trial *t) {
    int count = draw_width(), taps = draw(1, 7), stride = (taps + 1) & ~1;
    size_t row_stride = (size_t)count + (size_t)draw(0, 9), bytes = (size_t)count * sizeof(int16_t);
    const uint8_t *rows = trial_buffer(t, (size_t)(taps - 1) * row_stride + (size_t)count);
    int16_t *weights = trial_buffer(t, (size_t)stride * sizeof *weights);
    int16_t *to = trial_buffer(t, bytes + HR_ROW_SLACK);
    draw_weights(weights, taps, stride);
    TIMED(t, hr_row_dispatch.filter_columns(to, rows, row_stride, weights, taps, count));
    trial_record(t, to, bytes);
}

static void check_filter_rows(trial *t) {
    int width = draw_width(), channels = draw_channels(), count = draw(1, 9), left = draw(0, 50);
    int input_width = count + draw_width();
    hr_taps taps = {trial_buffer(t, (size_t)width * sizeof(int32_t)), .stride = (count + 1) & ~1};
    taps.weights = trial_buffer(t, (size_t)width * (size_t)taps.stride * sizeof(int16_t));
    for (ptrdiff_t x = 0; x < width; x++) {
        taps.first[x] = left + draw(0, input_width - count);
        draw_weights((int16_t *)taps.weights + x * taps.stride, count, taps.stride);
    }
    size_t bytes = (size_t)width * (size_t)channels;
    int16_t *rows[2];
    uint8_t *to[2];
    for (int i = 0; i < 2; i++) {
        rows[i] = trial_buffer(t, (size_t)input_width * (size_t)channels * sizeof(int16_t) +
                                      HR_ROW_SLACK);
        to[i] = trial_buffer(t, bytes + HR_ROW_SLACK);
    }
    TIMED(t, hr_row_dispatch.filter_rows(to, rows, left, taps, width, channels));
    for (int i = 0; i < 2; i++)
        trial_record(t, to[i], bytes);
}

static void check_normalize_to_planes(trial *t) {
    int width = draw_width();
    size_t stride = (size_t)width + (size_t)draw(0, 9),
           bytes = (2 * stride + (size_t)width) * sizeof(float);
    const uint8_t *pixels = trial_buffer(t, 3 * (size_t)width);
    float *to = trial_buffer(t, bytes), multiplier[3], offset[3];
    for (int c = 0; c < 3; c++) {
        multiplier[c] = (float)draw(-999, 999) / 700;
        offset[c] = (float)draw(-999, 999) / 30;
    }
    TIMED(t, hr_row_dispatch.normalize_to_planes(to, stride, pixels, width, multiplier, offset));
    trial_record(t, to, bytes);
}

static void check_reverse_row(trial *t) {
    int width = draw_width(), channels = draw_channels();
    size_t bytes = (size_t)width * (size_t)channels;
    uint8_t *from = trial_buffer(t, bytes), *to = trial_buffer(t, bytes);
    TIMED(t, hr_row_dispatch.reverse_row(to, from + bytes - channels, width, channels));
    trial_record(t, to, bytes);
}

static void draw_pillow_weights(int32_t *weights, int count) {
    const int most = (3 << HR_PILLOW_BITS) / 2 / count;
    for (int k = 0; k < count; k++)
        weights[k] = draw(-most / 3, most);
}

static void check_filter_pillow_rows(trial *t) {
    int width = draw_width(), channels = draw_channels(), count = 2 * draw(1, 6);
    int input_width = count + draw_width();
    hr_taps taps = {trial_buffer(t, (size_t)width * sizeof(int32_t)),
                    trial_buffer(t, (size_t)width * (size_t)count * sizeof(int32_t)), count};
    for (ptrdiff_t x = 0; x < width; x++) {
        taps.first[x] = draw(0, input_width - count + 1);
        draw_pillow_weights((int32_t *)taps.weights + x * count, count);
    }
    const uint8_t *rows[HR_PILLOW_ROWS];
    for (int i = 0; i < HR_PILLOW_ROWS; i++)
        rows[i] = trial_buffer(t, (size_t)input_width * (size_t)channels + HR_ROW_SLACK);
    size_t bytes = (size_t)width * (size_t)channels, stride = bytes + HR_ROW_SLACK;
    uint8_t *to = trial_buffer(t, HR_PILLOW_ROWS * stride);
    TIMED(t, hr_row_dispatch.filter_pillow_rows(to, stride, rows, taps, width, channels));
    for (size_t i = 0; i < HR_PILLOW_ROWS; i++)
        trial_record(t, to + i * stride, bytes);
}

static void check_filter_pillow_columns(trial *t) {
    int count = draw_width(), taps = 2 * draw(1, 4);
    size_t stride = (size_t)count + HR_ROW_SLACK;
    const uint8_t *rows = trial_buffer(t, (size_t)taps * stride);
    int32_t *weights = trial_buffer(t, (size_t)taps * sizeof *weights);
    uint8_t *to = trial_buffer(t, stride);
    draw_pillow_weights(weights, taps);
    TIMED(t, hr_row_dispatch.filter_pillow_columns(to, rows, stride, weights, taps, count));
    trial_record(t, to, (size_t)count);
}

const entry_check row_checks[] = {
    CHECK(hr_row_dispatch, filter_columns),
    CHECK(hr_row_dispatch, filter_rows),
    CHECK(hr_row_dispatch, normalize_to_planes),
    CHECK(hr_row_dispatch, reverse_row),
    CHECK(hr_row_dispatch, filter_pillow_rows),
    CHECK(hr_row_dispatch, filter_pillow_columns),
    {0},
};
