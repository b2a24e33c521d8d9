#include "kernels/colour/debayer.h"
#include "ops/geometry/image.h"

static const hr_parameter blue_position = HR_PARAMETER(
    INT, "blue_position",
    "The row and column of blue in the 2x2 tile that starts at the second row and column.",
    HR_PER_SAMPLE | HR_REQUIRED, .max_count = 2, .min = 0, .max = 1);
/* In hr_demosaicing's order. */
static const hr_parameter algorithm = HR_PARAMETER(
    STRING, "algorithm",
    "How missing colours are found. `gray_ocv` gives one channel. Each runs on either device.",
    .choices = HR_CHOICES("bilinear_ocv", "edgeaware_ocv", "gray_ocv", "default_npp"),
    .synonyms = HR_CHOICES("bilinear_npp", "default_npp"));

static const hr_layouts layouts = {"a mosaic (HW or HWC)",
                                   (const char *const[]){"HW", "HWC", NULL}};

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_debayer_job *job = opaque;
    hr_image_view view;
    HR_TRY(hr_view_image(call->inputs[0], &view));
    if ((view.dtype != HR_UINT8 && view.dtype != HR_UINT16) || view.channels != 1 ||
        hr_min(view.height, view.width) < 3)
        return hr_fail(HR_ERROR_DATA,
                       "expected one channel of uint8 or uint16, at least 3 pixels a side, not %d "
                       "of %s, %d high and %d wide",
                       view.channels, hr_dtype_name(view.dtype), view.height, view.width);
    if (hr_count(call, &blue_position) != 2)
        return hr_fail(HR_ERROR_DATA, "`blue_position` takes a row and a column");
    job->method = (hr_demosaicing)hr_integer(call, &algorithm);
    job->is_wide = view.dtype == HR_UINT16;
    job->height = view.height;
    job->width = view.width;
    job->blue_y = !hr_number_at(call, &blue_position, 0);
    job->blue_x = !hr_number_at(call, &blue_position, 1);
    view.channels = job->method == HR_DEMOSAIC_GRAY ? 1 : 3;
    return hr_shape_image(call, &view, "HWC");
}

const hr_operator hr_op_debayer = {
    .name = "debayer",
    .help = "Makes RGB of each Bayer mosaic.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS({HR_DATA, &layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&blue_position, &algorithm),
    .prepare = prepare,
    .kernel = &hr_debayer_kernel,
};
