#include "ops/detection/boxes.h"
#include "ops/geometry/image.h"

static const hr_parameter num_attempts = HR_PARAMETER(
    INT, "num_attempts", "How many windows are tried before another least overlap is drawn.",
    .min = 1, .max = 10000, .initial = HR_NUMBERS(1));

static const hr_layouts layouts = {"an image (HWC)", (const char *const[]){"HWC", NULL}};

static bool has_centre_in(hr_bounds box, hr_bounds window) {
    bool has = true;
    for (int d = 0; d < 2; d++)
        has &= box.low[d] + box.high[d] >= 2 * window.low[d] &&
               box.low[d] + box.high[d] <= 2 * window.high[d];
    return has;
}

static bool suits(hr_bounds window, const hr_boxes *boxes, float least_overlap) {
    float shape = (window.high[0] - window.low[0]) / (window.high[1] - window.low[1]);
    bool has_a_box = false;
    for (const hr_bounds *box = boxes->items; box < boxes->items + boxes->count; box++) {
        float shared = hr_bounds_volume(hr_bounds_within(*box, window));
        if (shared < least_overlap * (hr_bounds_volume(*box) + hr_bounds_volume(window) - shared))
            return false;
        has_a_box |= has_centre_in(*box, window);
    }
    return has_a_box && shape >= 0.5F && shape <= 2;
}

/* Returns false if the image is to stay whole, which is one of seven choices in each round. */
static bool draw_window(const hr_call *call, const hr_boxes *boxes, hr_bounds *window) {
    static const float least_overlaps[] = {0, 0.1F, 0.3F, 0.5F, 0.7F, 0.9F};
    uint64_t draw = 0;
    for (int choice; (choice = hr_random_below(call->random, draw++, 7)) < 6;)
        for (int attempt = 0; attempt < hr_integer(call, &num_attempts); attempt++) {
            for (int d = 0; d < 2; d++) {
                double length = 0.3 + 0.7 * hr_random_unit(call->random, draw++);
                window->low[d] = (float)((1 - length) * hr_random_unit(call->random, draw++));
                window->high[d] = fminf((float)(window->low[d] + length), 1);
            }
            if (suits(*window, boxes, least_overlaps[choice]))
                return true;
        }
    return false;
}

static void keep_boxes_in(hr_bounds window, hr_boxes *boxes) {
    int kept = 0;
    for (int i = 0; i < boxes->count; i++) {
        hr_bounds box = boxes->items[i];
        if (!has_centre_in(box, window))
            continue;
        for (int d = 0; d < 2; d++) {
            float length = window.high[d] - window.low[d];
            box.low[d] = fminf(fmaxf((box.low[d] - window.low[d]) / length, 0), 1);
            box.high[d] = fminf(fmaxf((box.high[d] - window.low[d]) / length, 0), 1);
        }
        boxes->indices[kept] = i;
        boxes->items[kept++] = box;
    }
    boxes->count = kept;
}

static int crop_axis(hr_image_axis *axis, int extent, hr_bounds window, int d) {
    int start = (int)lround((double)window.low[d] * extent),
        size = (int)lround((double)window.high[d] * extent) - start;
    hr_image_axis_set_window(axis, extent, start, size, false);
    return size;
}

static hr_error *prepare(const hr_call *call, void *unused) {
    hr_call of_boxes = *call;
    of_boxes.inputs[0] = call->inputs[1];
    of_boxes.inputs[1] = call->inputs[2];
    hr_boxes boxes;
    hr_bounds window = {{0, 0, 0}, {1, 1, 1}}, drawn = window;
    HR_TRY(hr_read_boxes(&of_boxes, "xyXY", false, &boxes));
    if (draw_window(call, &boxes, &drawn))
        keep_boxes_in(window = drawn, &boxes);
    HR_TRY(hr_write_boxes(&of_boxes, &boxes, 1));
    hr_image_job job;
    HR_TRY(hr_begin_image_job(call, &job));
    job.output.height = crop_axis(&job.y, job.input.height, window, 1);
    job.output.width = crop_axis(&job.x, job.input.width, window, 0);
    HR_TRY(hr_shape_image(call, &job.output, NULL));
    HR_TRY(hr_allocate_output(call, 0));
    const size_t size = (size_t)hr_dtype_size(job.input.dtype),
                 length = (size_t)job.output.row_stride * size;
    for (size_t y = 0; length && y < (size_t)job.output.height; y++)
        memcpy((char *)call->outputs[0]->data + y * length,
               (const char *)call->inputs[0]->data + ((job.y.start + y) * job.input.row_stride +
                                                      (size_t)job.x.start * job.input.channels) *
                                                         size,
               length);
    return NULL;
}

const hr_operator hr_op_ssd_random_crop = {
    .name = "ssd_random_crop",
    .help = "Crops an image, its boxes (relative left, top, right and bottom) and their labels as "
            "SSD does. `random_bbox_crop` does more.",
    .devices = HR_ON_CPU,
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 3,
    .inputs = HR_INPUTS({HR_DATA, &layouts}, {HR_DATA}),
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM | HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&num_attempts),
    .prepare = prepare,
};
