#include "variants/trial.h"

#include "kernels/map/strip_functions.h"

static size_t draw_count(void) {
    return (size_t)draw(HR_LEAST_DISPATCHED_STRIP, draw(0, 2) ? 512 : 40);
}

/* Mostly ties and their nearest neighbours, where ways of rounding differ. */
static float draw_float(void) {
    static const float extremes[] = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 3e9F, -0.0F};
    if (draw(0, 15) == 0)
        return extremes[draw(0, HR_COUNT_OF(extremes) - 1)];
    float value = (float)draw(-20, 540) / 2;
    return nextafterf(value, value + (float)draw(-1, 1));
}

static void check_bytes_to_floats(trial *t) {
    size_t count = draw_count();
    const uint8_t *from = trial_buffer(t, count);
    float *to = trial_buffer(t, count * sizeof *to);
    TIMED(t, hr_strip_dispatch.bytes_to_floats(to, from, (int)count));
    trial_record(t, to, count * sizeof *to);
}

static void check_floats_to_bytes(trial *t) {
    size_t count = draw_count();
    float *from = trial_buffer(t, count * sizeof *from);
    uint8_t *to = trial_buffer(t, count);
    for (size_t i = 0; i < count; i++)
        from[i] = draw_float();
    TIMED(t, hr_strip_dispatch.floats_to_bytes(to, from, (int)count));
    trial_record(t, to, count);
}

static void check_scale_bytes(trial *t) {
    size_t count = draw_count();
    uint8_t *from = trial_buffer(t, count), *to = trial_buffer(t, count);
    float times = draw(0, 15) ? (float)draw(-300, 300) / 100 : INFINITY, plus = draw_float() - 128;
    TIMED(t, hr_strip_dispatch.scale_bytes(to, from, (int)count, times, plus));
    trial_record(t, to, count);
}

static void check_split_rgb(trial *t) {
    size_t count = draw_count(), stride = count + (size_t)draw(0, 9), values = 2 * stride + count;
    const uint8_t *pixels = trial_buffer(t, 3 * count);
    int *planes = trial_buffer(t, values * sizeof *planes);
    TIMED(t, hr_strip_dispatch.split_rgb(planes, stride, pixels, (int)count));
    trial_record(t, planes, values * sizeof *planes);
}

static void check_merge_rgb(trial *t) {
    size_t count = draw_count(), stride = count + (size_t)draw(0, 9), values = 2 * stride + count;
    uint8_t *pixels = trial_buffer(t, 3 * count);
    int *planes = trial_buffer(t, values * sizeof *planes);
    for (size_t i = 0; i < values; i++)
        if (draw(0, 15))
            planes[i] = draw(-20, 275);
    TIMED(t, hr_strip_dispatch.merge_rgb(pixels, planes, stride, (int)count));
    trial_record(t, pixels, 3 * count);
}

const entry_check strip_checks[] = {
    CHECK(hr_strip_dispatch, bytes_to_floats), CHECK(hr_strip_dispatch, floats_to_bytes),
    CHECK(hr_strip_dispatch, scale_bytes),     CHECK(hr_strip_dispatch, split_rgb),
    CHECK(hr_strip_dispatch, merge_rgb),       {0},
};
