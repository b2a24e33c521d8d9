#include "kernels/rearrange/rearrange.h"
#include "ops/tensor/axes.h"

enum { AT, LO, HI, STEP };

#define AXIS(d)                                                                                    \
    {                                                                                              \
        HR_PARAMETER(INT, "at_" #d, "An index, which removes the axis.", HR_PER_SAMPLE),           \
            HR_PARAMETER(INT, "lo_" #d, "A slice's start.", HR_PER_SAMPLE),                        \
            HR_PARAMETER(INT, "hi_" #d, "A slice's stop.", HR_PER_SAMPLE),                         \
            HR_PARAMETER(INT, "step_" #d, "A slice's step.", HR_PER_SAMPLE,                        \
                         .initial = HR_NUMBERS(1))                                                 \
    }
#define ALL_OF(d) &axes[d][AT], &axes[d][LO], &axes[d][HI], &axes[d][STEP]

static const hr_parameter axes[HR_MAX_DIMENSIONS][4] = {AXIS(0), AXIS(1), AXIS(2), AXIS(3),
                                                        AXIS(4), AXIS(5), AXIS(6), AXIS(7)};
static const hr_parameter count =
    HR_PARAMETER(INT, "num_subscripts", "The least rank that the input must have.");
static const hr_parameter new_axes =
    HR_PARAMETER(INT, "new_axes", "The output's dimensions that are new, in rising order.",
                 .max_count = HR_MAX_DIMENSIONS, .min = 0, .max = HR_MAX_DIMENSIONS);
static const hr_parameter new_axis_names = HR_PARAMETER(STRING, "new_axis_names", "Their letters.");

typedef struct slice {
    int64_t start, step, length;
} slice;

/* Python's rules, for a slice's start or stop. */
static int64_t find_bound(const hr_call *call, const hr_parameter *bound, int64_t extent,
                          bool backwards, int64_t otherwise) {
    if (!hr_given(call, bound))
        return otherwise;
    int64_t index = (int64_t)hr_number(call, bound);
    index += index < 0 ? extent : 0;
    return index < 0 ? -backwards : index < extent ? index : extent - backwards;
}

static hr_error *find_slice(const hr_call *call, int d, int64_t extent, slice *s) {
    if (hr_given(call, &axes[d][AT])) {
        double index = hr_number(call, &axes[d][AT]);
        if (index < (double)-extent || index >= (double)extent)
            return hr_fail(HR_ERROR_DATA, "the index %.0f is outside axis %d, whose extent is %d",
                           index, d, (int)extent);
        *s = (slice){(int64_t)index + (index < 0 ? extent : 0), 1, 1};
        return NULL;
    }
    int64_t step = (int64_t)hr_number(call, &axes[d][STEP]);
    if (!step)
        return hr_fail(HR_ERROR_DATA, "the step on axis %d is 0", d);
    bool backwards = step < 0;
    int64_t start = find_bound(call, &axes[d][LO], extent, backwards, backwards ? extent - 1 : 0);
    int64_t span =
        find_bound(call, &axes[d][HI], extent, backwards, backwards ? -1 : extent) - start;
    int64_t length = (span + step + (backwards ? 1 : -1)) / step;
    *s = (slice){length > 0 ? start : 0, length > 1 ? step : 1, length > 0 ? length : 0};
    return NULL;
}

static hr_error *add_new_axes(const hr_call *call, hr_tensor *output) {
    const char *letters = hr_string(call, &new_axis_names);
    int added = hr_count(call, &new_axes);
    for (int i = 0; i < added; i++) {
        int axis = 0;
        HR_TRY(hr_resolve_axis((int)hr_number_at(call, &new_axes, i), output->ndim + 1, &axis));
        HR_TRY(hr_insert_axis(output, axis, 1, (int)strlen(letters) == added ? letters[i] : '\0'));
    }
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_gather_job *job = opaque;
    const hr_tensor *input = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    if (hr_integer(call, &count) > input->ndim)
        return hr_fail(HR_ERROR_DATA, "there are %d subscripts for %d dimension(s)",
                       hr_integer(call, &count), input->ndim);
    output->dtype = input->dtype;
    for (int d = 0; d < input->ndim; d++) {
        slice s = {0};
        HR_TRY(find_slice(call, d, input->shape[d], &s));
        int32_t stride = hr_broadcast_stride(input, d);
        job->start += (int32_t)(s.start * stride);
        hr_walk_add(&job->walk, s.length, (int32_t[HR_WALK_ARRAYS]){(int32_t)(s.step * stride)});
        if (!hr_given(call, &axes[d][AT])) {
            output->layout[output->ndim] = input->layout[0] ? input->layout[d] : '\0';
            output->shape[output->ndim++] = s.length;
        }
    }
    job->count = (uint32_t)hr_tensor_elements(output);
    job->element_size = hr_dtype_size(input->dtype);
    return add_new_axes(call, output);
}

const hr_operator hr_op_subscript = {
    .name = "_subscript",
    .help = "Indexes and slices each sample, as Python does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&count, &new_axes, &new_axis_names, ALL_OF(0), ALL_OF(1), ALL_OF(2),
                                ALL_OF(3), ALL_OF(4), ALL_OF(5), ALL_OF(6), ALL_OF(7)),
    .prepare = prepare,
    .kernel = &hr_gather_kernel,
};
