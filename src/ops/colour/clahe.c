#include "kernels/colour/clahe.h"
#include "ops/geometry/image.h"

#include <stdlib.h>

#define TILES HR_REQUIRED, .min = 1, .max = 1024

static const hr_parameter tiles_x =
    HR_PARAMETER(INT, "tiles_x", "How many tiles there are across.", TILES);
static const hr_parameter tiles_y = HR_PARAMETER(INT, "tiles_y", "How many there are down.", TILES);
static const hr_parameter clip_limit = HR_PARAMETER(
    FLOAT, "clip_limit", "The most that a bin may hold, over the mean of the bins. 0 is no limit.",
    HR_REQUIRED, .min = 0, .max = 1e30);
static const hr_parameter bins =
    HR_PARAMETER(INT, "bins", "Must be 256, one for each level.", .initial = HR_NUMBERS(256));
static const hr_parameter luma_only =
    HR_PARAMETER(BOOL, "luma_only", "Equalizes the lightness of RGB in CIE Lab, not each channel.",
                 .initial = HR_NUMBERS(1));

static const hr_layouts layouts = {"an image (HWC or HW)",
                                   (const char *const[]){"HWC", "HW", NULL}};

static hr_error *check(const hr_call *call) {
    return hr_number(call, &bins) == 256 ? NULL : hr_fail(HR_ERROR_ARGUMENT, "`bins` must be 256");
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_lab_tables *tables = *state = calloc(1, sizeof *tables);
    if (!tables)
        return hr_out_of_memory();
    for (size_t i = 0; i < HR_COUNT_OF(tables->linear); i++) {
        double v = (double)i / 255;
        tables->linear[i] = (uint16_t)lround(
            HR_LINEAR_LEVELS * (v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4)));
    }
    for (size_t i = 0; i < HR_COUNT_OF(tables->cube_root); i++) {
        double v = (double)i / HR_LINEAR_LEVELS;
        tables->cube_root[i] = (uint16_t)lround(
            32768 * (v < 216.0 / 24389 ? v * (841.0 / 108) + 16.0 / 116 : cbrt(v)));
    }
    for (size_t i = 0; i < HR_COUNT_OF(tables->gamma); i++) {
        double v = (double)i / HR_GAMMA_STEPS;
        tables->gamma[i] =
            (uint8_t)lround(255 * (v <= 0.0031308 ? v * 12.92 : 1.055 * pow(v, 1 / 2.4) - 0.055));
    }
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_clahe_job *job = opaque;
    hr_image_view view;
    HR_TRY(hr_view_image(call->inputs[0], &view));
    if (view.dtype != HR_UINT8 || (view.channels != 1 && view.channels != 3) || !view.height ||
        !view.width)
        return hr_fail(HR_ERROR_DATA,
                       "expected gray or RGB uint8 that is not empty, not %d channel(s) of %s",
                       view.channels, hr_dtype_name(view.dtype));
    *job = (hr_clahe_job){job->base,
                          view.height,
                          view.width,
                          view.channels,
                          hr_integer(call, &tiles_y),
                          hr_integer(call, &tiles_x)};
    /* If either side does not divide into its tiles, OpenCV makes both longer. */
    bool grows = view.height % job->tiles_y || view.width % job->tiles_x;
    job->tile_height = view.height / job->tiles_y + grows;
    job->tile_width = view.width / job->tiles_x + grows;
    double times = (float)hr_number(call, &clip_limit),
           area = (double)job->tile_height * job->tile_width;
    job->limit = times > 0 ? (uint32_t)fmax(fmin(times * area / 256, area), 1) : 0;
    job->in_lab = view.channels == 3 && hr_flag(call, &luma_only);
    job->base.constants = call->state;
    job->base.constant_bytes = job->in_lab ? sizeof(hr_lab_tables) : 0;
    hr_shape_like_image(call);
    return NULL;
}

const hr_operator hr_op_clahe = {
    .name = "clahe",
    .help = "Equalizes each part of an image by its own histogram, with a limit on the contrast, "
            "as OpenCV does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS({HR_DATA, &layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&tiles_x, &tiles_y, &clip_limit, &bins, &luma_only),
    .check = check,
    .create = create,
    .destroy = free,
    .prepare = prepare,
    .kernel = &hr_clahe_kernel,
};
