#include "ops/detection/boxes.h"
#include "ops/tensor/axes.h"

/* Without `total_num_attempts`, the search fails after this many attempts. */
enum { MOST_ATTEMPTS = 1 << 20 };

#define SHAPE HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, .min = 1, .max = 1 << 24

static const hr_parameter thresholds = HR_PARAMETER(
    FLOAT, "thresholds",
    "Each round of attempts picks one of these as the least overlap of the window with a box.",
    .max_count = HR_ANY_COUNT, .min = 0, .max = 1, .initial = HR_NUMBERS(0));
static const hr_parameter threshold_type = HR_PARAMETER(
    STRING, "threshold_type", "The overlap is the intersection over the union, or over the box.",
    .choices = HR_CHOICES("iou", "overlap"));
static const hr_parameter all_boxes = HR_PARAMETER(
    BOOL, "all_boxes_above_threshold", "Or else one box is enough.", .initial = HR_NUMBERS(1));
static const hr_parameter allow_no_crop = HR_PARAMETER(
    BOOL, "allow_no_crop", "Keeping the whole image is as likely a pick as each threshold.",
    .initial = HR_NUMBERS(1));
static const hr_parameter scaling =
    HR_PARAMETER(FLOAT, "scaling", "The least and greatest share of each side.", .max_count = 2,
                 .min = 0, .max = 1e6, .initial = HR_NUMBERS(1, 1));
static const hr_parameter aspect_ratio =
    HR_PARAMETER(FLOAT, "aspect_ratio",
                 "The least and greatest x over y; or those of x/y, x/z and y/z. They count pixels "
                 "only with `input_shape`.",
                 .max_count = 6, .min = 1e-6, .max = 1e6, .initial = HR_NUMBERS(1, 1));
static const hr_parameter crop_shape = HR_PARAMETER(
    INT, "crop_shape", "Instead, a fixed size. The window is then given in pixels.", SHAPE);
static const hr_parameter input_shape =
    HR_PARAMETER(INT, "input_shape", "The image's size.", SHAPE);
static const hr_parameter shape_layout = HR_PARAMETER(
    STRING, "shape_layout", "The letters of those two. The default is \"WH\" or \"WHD\".");
static const hr_parameter num_attempts =
    HR_PARAMETER(INT, "num_attempts", "In each round.", .min = 1, .max = MOST_ATTEMPTS,
                 .initial = HR_NUMBERS(1));
static const hr_parameter total_num_attempts = HR_PARAMETER(
    INT, "total_num_attempts",
    "After this many, the best window is taken. Without it, 1,048,576 failures are an error.",
    .min = -1, .max = INT32_MAX, .initial = HR_NUMBERS(-1));
static const hr_parameter bbox_layout =
    HR_PARAMETER(STRING, "bbox_layout",
                 "A letter for each coordinate: x, y and z for starts; X, Y and Z for ends, or W, "
                 "H and D for lengths.");
static const hr_parameter ltrb = HR_PARAMETER(
    BOOL, "ltrb", "The default layout is \"xyXY\", and not \"xyWH\".", .initial = HR_NUMBERS(1));
static const hr_parameter prune_threshold =
    HR_PARAMETER(FLOAT, "bbox_prune_threshold",
                 "The least share of a box that must be in the window for it to stay. By default "
                 "its centre must be.",
                 .min = 0, .max = 1);
static const hr_parameter output_indices = HR_PARAMETER(
    BOOL, "output_bbox_indices", "Adds a last output: the indices of the boxes that stay.",
    .initial = HR_NUMBERS(0), .adds_outputs = 1);

static const hr_bounds everything = {{0, 0, 0}, {1, 1, 1}};

typedef struct search {
    const hr_call *call;
    hr_boxes boxes;
    float image[3], crop[3]; /* in pixels, as far as they are given */
    uint64_t draws;
} search;

static hr_error *check_ranges(const hr_call *call, const hr_parameter *ranges) {
    int count = hr_count(call, ranges);
    bool is_valid = count == 2 || count == 6;
    for (int i = 0; i < count; i += 2)
        is_valid &= hr_number_at(call, ranges, i) <= hr_number_at(call, ranges, i + 1) &&
                    hr_number_at(call, ranges, i + 1) > 0;
    return is_valid ? NULL
                    : hr_fail(HR_ERROR_ARGUMENT,
                              "`%s` must be a least and a greatest value above 0", ranges->name);
}

static hr_error *check(const hr_call *call) {
    if (hr_given(call, &crop_shape))
        HR_TRY(hr_together(call, &crop_shape, &input_shape));
    if (!hr_count(call, &thresholds))
        return hr_fail(HR_ERROR_ARGUMENT, "`thresholds` is empty");
    HR_TRY(hr_exclusive(call, &crop_shape, &scaling));
    HR_TRY(hr_exclusive(call, &crop_shape, &aspect_ratio));
    HR_TRY(hr_exclusive(call, &bbox_layout, &ltrb));
    HR_TRY(check_ranges(call, &scaling));
    return check_ranges(call, &aspect_ratio);
}

static float draw(search *s) {
    return (float)(hr_random_bits(s->call->random, s->draws++) >> 40) * 0x1p-24F;
}

/* The least (`which` is 0) or greatest (1) allowed ratio of side `i` to a later side `k`. */
static float ratio_bound(const search *s, int i, int k, int which) {
    return (float)hr_number_at(s->call, &aspect_ratio,
                               2 * (i + k - 1) % hr_count(s->call, &aspect_ratio) + which);
}

/* Draws the window's sides, and returns whether their ratios are allowed. A ratio with only one
 * allowed value is set to that value, and the longest side keeps its length. */
static bool draw_sides(search *s, float sides[3]) {
    int n = s->boxes.ndim;
    float least = (float)hr_number_at(s->call, &scaling, 0),
          spread = (float)hr_number_at(s->call, &scaling, 1) - least;
    float longest = 0, new_longest = 0;
    for (int d = 0; d < n; d++)
        longest = fmaxf(longest, sides[d] = (least + spread * draw(s)) * s->image[d]);
    bool fits = true;
    for (int checks = 0; checks < 2; checks++)
        for (int i = 0; i < n; i++)
            for (int k = i + 1; k < n; k++) {
                float low = ratio_bound(s, i, k, 0), high = ratio_bound(s, i, k, 1);
                if (checks)
                    fits &= sides[i] / sides[k] >= low * 0.999999F &&
                            sides[i] / sides[k] <= high * 1.000001F;
                else if (low == high)
                    sides[k] = sides[i] / low;
            }
    for (int d = 0; d < n; d++)
        new_longest = fmaxf(new_longest, sides[d]);
    for (int d = 0; d < n; d++)
        sides[d] *= longest / new_longest / s->image[d];
    return fits;
}

/* A window that is larger than the image is placed so that it contains the whole image. */
static bool draw_window(search *s, hr_bounds *window) {
    bool is_fixed = hr_given(s->call, &crop_shape);
    float sides[3] = {1, 1, 1};
    if (!is_fixed && !draw_sides(s, sides))
        return false;
    *window = everything;
    for (int d = 0; d < s->boxes.ndim; d++) {
        float spare = s->image[d] - s->crop[d];
        window->low[d] = is_fixed
                             ? copysignf(floorf(draw(s) * (fabsf(spare) + 1)), spare) / s->image[d]
                             : draw(s) * (1 - sides[d]);
        window->high[d] = window->low[d] + (is_fixed ? s->crop[d] / s->image[d] : sides[d]);
    }
    return true;
}

static float overlap_with(const search *s, hr_bounds window) {
    bool needs_all = hr_flag(s->call, &all_boxes), is_iou = !hr_flag(s->call, &threshold_type);
    float result = 0;
    for (int i = 0; i < s->boxes.count; i++) {
        float both = hr_bounds_volume(hr_bounds_within(s->boxes.items[i], window));
        float whole =
            hr_bounds_volume(s->boxes.items[i]) + (is_iou ? hr_bounds_volume(window) - both : 0);
        float overlap = both > 0 ? both / whole : 0;
        result = i == 0 || (needs_all ? overlap < result : overlap > result) ? overlap : result;
    }
    return result;
}

static bool stays(const search *s, hr_bounds box, hr_bounds window) {
    if (hr_given(s->call, &prune_threshold)) {
        float both = hr_bounds_volume(hr_bounds_within(box, window));
        return both > 0 &&
               both / hr_bounds_volume(box) >= (float)hr_number(s->call, &prune_threshold);
    }
    for (int d = 0; d < s->boxes.ndim; d++) {
        float centre = (box.low[d] + box.high[d]) / 2;
        if (centre < window.low[d] || centre >= window.high[d])
            return false;
    }
    return true;
}

static bool keeps_a_box(const search *s, hr_bounds window) {
    for (int i = 0; i < s->boxes.count; i++)
        if (stays(s, s->boxes.items[i], window))
            return true;
    return !s->boxes.count;
}

/* `is_cropped` ends up false if the whole image is to be kept. */
static hr_error *find_window(search *s, hr_bounds *best, bool *is_cropped) {
    const hr_call *call = s->call;
    int total = hr_integer(call, &total_num_attempts), choices = hr_count(call, &thresholds);
    int per_round = hr_integer(call, &num_attempts), choice = 0;
    float best_overlap = -1;
    for (int attempt = 0; attempt < (total < 0 ? MOST_ATTEMPTS : hr_min(total, MOST_ATTEMPTS));
         attempt++) {
        if (attempt % per_round == 0)
            choice =
                hr_random_below(call->random, s->draws++, choices + hr_flag(call, &allow_no_crop));
        if (choice == choices) {
            *is_cropped = false;
            return NULL;
        }
        hr_bounds window;
        if (!draw_window(s, &window))
            continue;
        float overlap = overlap_with(s, window);
        bool is_enough =
            overlap >= (float)hr_number_at(call, &thresholds, choice) || !s->boxes.count;
        if (!is_enough && overlap <= best_overlap)
            continue;
        best_overlap = overlap;
        *best = window;
        *is_cropped = true;
        if (is_enough && keeps_a_box(s, window))
            return NULL;
    }
    return total >= 0 ? NULL
                      : hr_fail(HR_ERROR_DATA,
                                "no window met the conditions in %d attempts; relax them, or give "
                                "`total_num_attempts`",
                                MOST_ATTEMPTS);
}

static void crop_boxes(search *s, hr_bounds window) {
    int kept = 0;
    for (int i = 0; i < s->boxes.count; i++) {
        if (!stays(s, s->boxes.items[i], window))
            continue;
        hr_bounds box = hr_bounds_within(s->boxes.items[i], window);
        for (int d = 0; d < 3; d++) {
            box.low[d] = (box.low[d] - window.low[d]) / (window.high[d] - window.low[d]);
            box.high[d] = (box.high[d] - window.low[d]) / (window.high[d] - window.low[d]);
        }
        s->boxes.items[kept] = box;
        s->boxes.indices[kept++] = i;
    }
    s->boxes.count = kept;
}

static hr_error *write_window(const search *s, hr_bounds window) {
    float anchor[3], shape[3];
    for (int d = 0; d < 3; d++) {
        anchor[d] = window.low[d];
        shape[d] = window.high[d] - window.low[d];
        if (hr_given(s->call, &crop_shape)) {
            anchor[d] = roundf(anchor[d] * s->image[d]);
            shape[d] = roundf(shape[d] * s->image[d]);
        }
    }
    HR_TRY(hr_write_numbers(s->call, 0, HR_FLOAT32, anchor, HR_FLOAT32, s->boxes.ndim));
    return hr_write_numbers(s->call, 1, HR_FLOAT32, shape, HR_FLOAT32, s->boxes.ndim);
}

static hr_error *prepare(const hr_call *call, void *job) {
    search s = {call, .image = {1, 1, 1}};
    HR_TRY(hr_read_boxes(call, hr_string(call, &bbox_layout), !hr_flag(call, &ltrb), &s.boxes));
    if (hr_given(call, &input_shape))
        HR_TRY(hr_read_image_shape(call, &input_shape, hr_string(call, &shape_layout), s.boxes.ndim,
                                   s.image));
    if (hr_given(call, &crop_shape))
        HR_TRY(hr_read_image_shape(call, &crop_shape, hr_string(call, &shape_layout), s.boxes.ndim,
                                   s.crop));
    hr_bounds window = everything;
    bool is_cropped = false;
    HR_TRY(find_window(&s, &window, &is_cropped));
    if (is_cropped)
        crop_boxes(&s, window);
    HR_TRY(write_window(&s, is_cropped ? window : everything));
    HR_TRY(hr_write_boxes(call, &s.boxes, 2));
    return hr_flag(call, &output_indices)
               ? hr_write_numbers(call, 2 + call->input_count, HR_INT32, s.boxes.indices, HR_INT32,
                                  s.boxes.count)
               : NULL;
}

const hr_operator hr_op_random_bbox_crop = {
    .name = "random_bbox_crop",
    .help = "Draws a window that suits boxes whose coordinates run from 0 to 1, as SSD does. Gives "
            "its start and shape for `slice`, the boxes "
            "that stay, and with a second input their labels.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 3,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_OUTPUT_PER_INPUT | HR_OP_RANDOM | HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&thresholds, &threshold_type, &all_boxes, &allow_no_crop, &scaling,
                                &aspect_ratio, &crop_shape, &input_shape, &shape_layout,
                                &num_attempts, &total_num_attempts, &bbox_layout, &ltrb,
                                &prune_threshold, &output_indices, HR_HINT("quiet")),
    .check = check,
    .prepare = prepare,
};
