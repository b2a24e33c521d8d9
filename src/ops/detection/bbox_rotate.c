#include "ops/detection/boxes.h"
#include "ops/warp/warping.h"

static const hr_parameter input_shape = HR_PARAMETER(
    INT, "input_shape", "The image's shape before it is turned.", HR_PER_SAMPLE | HR_REQUIRED,
    .max_count = HR_MAX_DIMENSIONS, .min = 1, .max = HR_IMAGE_MAX_EXTENT);
static const hr_parameter shape_layout =
    HR_PARAMETER(STRING, "shape_layout", "Its letters.", .initial_string = "HW");
static const hr_parameter bbox_layout = HR_PARAMETER(
    STRING, "bbox_layout", "\"xyXY\" for corners, or \"xyWH\" for a corner and a size.",
    .initial_string = "xyXY");
static const hr_parameter bbox_normalized =
    HR_PARAMETER(BOOL, "bbox_normalized", "Coordinates run from 0 to 1, and are not pixels.",
                 .initial = HR_NUMBERS(1));
static const hr_parameter mode = HR_PARAMETER(
    STRING, "mode",
    "Whether a box grows to hold the turned one, grows by half of that, or keeps its size.",
    .choices = HR_CHOICES("expand", "halfway", "fixed"));
static const hr_parameter remove_threshold = HR_PARAMETER(
    FLOAT, "remove_threshold", "A box with a smaller share of its area on the canvas is removed.",
    .min = 0, .max = 1, .initial = HR_NUMBERS(0.1));

/* The box and the result are in pixels, with the origin in the middle of the image. */
static hr_bounds turn_box(const hr_call *call, hr_bounds box) {
    double radians = hr_number(call, &hr_rotation_angle) * (M_PI / 180);
    float c = (float)cos(radians), s = (float)sin(radians),
          kept = (float)hr_integer(call, &mode) / 2;
    float x = (box.low[0] + box.high[0]) / 2, y = (box.low[1] + box.high[1]) / 2;
    const float old[2] = {fabsf(box.high[0] - box.low[0]), fabsf(box.high[1] - box.low[1])},
                centre[2] = {c * x + s * y, c * y - s * x};
    const float grown[2] = {fabsf(c) * old[0] + fabsf(s) * old[1],
                            fabsf(s) * old[0] + fabsf(c) * old[1]};
    bool is_on_its_side = (old[0] < old[1]) != (grown[0] < grown[1]);
    for (int d = 0; d < 2; d++) {
        float size = grown[d] + (old[d ^ is_on_its_side] - grown[d]) * kept;
        box.low[d] = centre[d] - size / 2;
        box.high[d] = centre[d] + size / 2;
    }
    return box;
}

/* Converts a box to pixels from the middle of the image or, with `goes_back`, the other way. */
static hr_bounds recentre(const hr_call *call, hr_bounds box, const float sides[3],
                          bool goes_back) {
    for (int i = 0; i < 4; i++) {
        float *value = &(i < 2 ? box.low : box.high)[i % 2], side = sides[i % 2];
        float unit = hr_flag(call, &bbox_normalized) ? side : 1;
        *value = goes_back ? (*value + side / 2) / unit : *value * unit - side / 2;
    }
    return box;
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_boxes boxes;
    float image[3];
    HR_TRY(hr_read_boxes(call, hr_string(call, &bbox_layout), false, &boxes));
    HR_TRY(hr_read_image_shape(call, &input_shape, hr_string(call, &shape_layout), 2, image));
    int height = (int)image[1], width = (int)image[0], kept = 0;
    HR_TRY(hr_find_canvas(call, &height, &width));
    const float canvas[3] = {(float)width, (float)height};
    const hr_bounds window = {{-canvas[0] / 2, -canvas[1] / 2, -INFINITY},
                              {canvas[0] / 2, canvas[1] / 2, INFINITY}};
    for (int i = 0; i < boxes.count; i++) {
        hr_bounds turned = turn_box(call, recentre(call, boxes.items[i], image, false)),
                  seen = hr_bounds_within(turned, window);
        if (hr_bounds_volume(seen) / hr_bounds_volume(turned) >=
            (float)hr_number(call, &remove_threshold)) {
            boxes.items[kept] = recentre(call, seen, canvas, true);
            boxes.indices[kept++] = i;
        }
    }
    boxes.count = kept;
    return hr_write_boxes(call, &boxes, 0);
}

const hr_operator hr_op_bbox_rotate = {
    .name = "bbox_rotate",
    .help = "Turns boxes as `rotate` turns their image. Labels in a second input are removed with "
            "their boxes, and are a second output.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 1,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_OUTPUT_PER_INPUT | HR_OP_READS_DATA,
    .parameters =
        HR_PARAMETERS(&hr_rotation_angle, &input_shape, &shape_layout, &bbox_layout,
                      &bbox_normalized, &hr_keep_size, &hr_warp_size, &mode, &remove_threshold),
    .prepare = prepare,
};
