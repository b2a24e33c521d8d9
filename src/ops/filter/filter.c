#include "kernels/convert.h"
#include "ops/filter/filtering.h"
#include "ops/geometry/image.h"
#include "ops/tensor/axes.h"
#include "ops/tensor/slicing.h"

static const hr_parameter anchor = HR_PARAMETER(
    INT, "anchor",
    "The row and column of the filter that lie over the output pixel. -1 is the middle.",
    HR_PER_SAMPLE, .max_count = 2, .min = -1, .max = HR_MAX_FILTER_WINDOW,
    .initial = HR_NUMBERS(-1));
/* In hr_border's order. */
static const hr_parameter border =
    HR_PARAMETER(STRING, "border",
                 "What lies outside the image. `reflect_1001` repeats the edge pixel. A third "
                 "input gives the constant, which is otherwise 0.",
                 .choices = HR_CHOICES("reflect_101", "reflect_1001", "wrap", "clamp", "constant"),
                 .synonyms = HR_CHOICES(HR_BORDER_SYNONYMS, "const", "constant"));
static const hr_parameter mode = HR_PARAMETER(
    STRING, "mode", "`valid` keeps only the places where the whole filter is on the image.",
    .choices = HR_CHOICES("same", "valid"));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *keep_valid_part(const hr_call *call, hr_filter_job *job) {
    hr_tensor *output = call->outputs[0];
    int rows = hr_image_layout(output)[0] == 'C';
    if (job->y_window > job->height || job->x_window > job->width)
        return hr_fail(HR_ERROR_DATA,
                       "in `valid` mode, the filter must not be larger than the image");
    job->y_anchor = job->x_anchor = 0;
    output->shape[rows] = job->output_height = job->height - job->y_window + 1;
    output->shape[rows + 1] = job->output_width = job->width - job->x_window + 1;
    return NULL;
}

static hr_error *place_anchor(const hr_call *call, int axis, int window, int *place) {
    int given = (int)hr_number_at(call, &anchor, axis);
    *place = given < 0 ? *place : given;
    return given < window ? NULL : hr_fail(HR_ERROR_DATA, "`anchor` lies outside the filter");
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_filter_job *job = opaque;
    const hr_tensor *filter = call->inputs[1],
                    *fill = call->input_count == 3 ? call->inputs[2] : NULL;
    if (filter->ndim != 2 || !hr_tensor_elements(filter) ||
        filter->shape[0] > HR_MAX_FILTER_WINDOW || filter->shape[1] > HR_MAX_FILTER_WINDOW)
        return hr_fail(HR_ERROR_DATA, "the filter must have 2 dimensions, each from 1 to %d",
                       HR_MAX_FILTER_WINDOW);
    if (fill && hr_tensor_elements(fill) != 1)
        return hr_fail(HR_ERROR_DATA, "the third input must be one value");
    job->y_window = (int)filter->shape[0];
    job->x_window = (int)filter->shape[1];
    float *weights;
    HR_TRY(hr_begin_filter(call, job, hr_dtype_or(call, &dtype, call->inputs[0]->dtype), &weights));
    for (size_t i = 0, count = hr_tensor_elements(filter); i < count; i++)
        weights[i] = hr_load_float(filter->data, i, filter->dtype);
    job->border = (hr_border)hr_integer(call, &border);
    job->fill = fill ? hr_load_float(fill->data, 0, fill->dtype) : 0;
    HR_TRY(hr_set_layout(call->outputs[0], hr_image_layout(call->inputs[0])));
    if (hr_flag(call, &mode))
        return keep_valid_part(call, job);
    HR_TRY(place_anchor(call, 0, job->y_window, &job->y_anchor));
    return place_anchor(call, 1, job->x_window, &job->x_anchor);
}

const hr_operator hr_op_filter = {
    .name = "filter",
    .help = "Correlates each image with the 2-D weights in the second input, in float32.",
    .devices = HR_ON_BOTH,
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP, {HR_HOST_DATA, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&anchor, &border, &mode, &dtype),
    .prepare = prepare,
    .kernel = &hr_filter_kernel,
};
