#include "ops/geometry/random_window.h"

const hr_parameter hr_random_area =
    HR_PARAMETER(FLOAT, "random_area", "The least and greatest share of the image's area to keep.",
                 .max_count = 2, .min = 0, .max = 1e6, .initial = HR_NUMBERS(0.08, 1));
const hr_parameter hr_random_aspect_ratio =
    HR_PARAMETER(FLOAT, "random_aspect_ratio",
                 "The least and greatest width over height. Its logarithm is drawn uniformly.",
                 .max_count = 2, .min = 1e-6, .max = 1e6, .initial = HR_NUMBERS(0.75, 4.0 / 3));
const hr_parameter hr_num_attempts = HR_PARAMETER(
    INT, "num_attempts", "How many windows to draw before settling for the largest one that fits.",
    .min = 0, .max = 10000, .initial = HR_NUMBERS(10));

typedef struct range {
    double low, high;
} range;

static range range_of(const hr_call *call, const hr_parameter *parameter) {
    return (range){hr_number_at(call, parameter, 0), hr_number_at(call, parameter, 1)};
}

static hr_error *check_range(const hr_call *call, const hr_parameter *parameter) {
    range r = range_of(call, parameter);
    if (r.low <= r.high && r.high > 0)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "`%s` must be a rising range that ends above 0, not [%g, %g]",
                   parameter->name, r.low, r.high);
}

hr_error *hr_check_random_window(const hr_call *call) {
    HR_TRY(check_range(call, &hr_random_area));
    return check_range(call, &hr_random_aspect_ratio);
}

/* Random numbers 0 and 1 place the window; each attempt to choose its size uses two more. */
static hr_rect place_window(hr_random random, int height, int width, double window_height,
                            double window_width) {
    int rows = (int)fmax(window_height, 1), columns = (int)fmax(window_width, 1);
    int top = hr_random_below(random, 0, height - rows + 1);
    int left = hr_random_below(random, 1, width - columns + 1);
    return (hr_rect){top, left, top + rows, left + columns};
}

bool hr_try_random_window(const hr_call *call, int height, int width, hr_rect *window) {
    range share = range_of(call, &hr_random_area), ratios = range_of(call, &hr_random_aspect_ratio);
    double whole = (double)height * width;
    uint64_t attempts = (uint64_t)hr_integer(call, &hr_num_attempts);
    for (uint64_t i = 1; i <= attempts; i++) {
        double area =
            whole * (share.low + (share.high - share.low) * hr_random_unit(call->random, 2 * i));
        double ratio =
            ratios.low * pow(ratios.high / ratios.low, hr_random_unit(call->random, 2 * i + 1));
        double rows = round(sqrt(area / ratio)), columns = round(sqrt(area * ratio));
        if (rows <= height && columns <= width) {
            *window = place_window(call->random, height, width, rows, columns);
            return true;
        }
    }
    return false;
}

hr_rect hr_draw_random_window(const hr_call *call, int height, int width) {
    hr_rect window;
    if (hr_try_random_window(call, height, width, &window))
        return window;
    range share = range_of(call, &hr_random_area), ratios = range_of(call, &hr_random_aspect_ratio);
    double whole = (double)height * width;
    double rows = fmin(height, width / ratios.low), columns = fmin(width, height * ratios.high);
    double shrink = sqrt(fmin(1, share.high * whole / (rows * columns)));
    return place_window(call->random, height, width, round(rows * shrink), round(columns * shrink));
}
