#include "op/operator.h"

static const hr_parameter layout =
    HR_PARAMETER(STRING, "layout", "The layout of fed samples. Those with another are refused.");
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The type that fed samples must have. Nothing is converted.");
static const hr_parameter ndim =
    HR_PARAMETER(INT, "ndim", "The number of dimensions that fed samples must have.", .min = 0,
                 .max = HR_MAX_DIMENSIONS);

static const hr_parameter repeat_last =
    HR_PARAMETER(BOOL, "repeat_last",
                 "Tells whoever feeds it to give the last batch again when there is no new one.",
                 .initial = HR_NUMBERS(0));

static hr_error *prepare(const hr_call *call, void *job) {
    hr_tensor *sample = call->outputs[0];
    hr_dtype wanted = hr_dtype_or(call, &dtype, sample->dtype);
    if (sample->dtype != wanted)
        return hr_fail(HR_ERROR_DATA, "expected %s, but was fed %s", hr_dtype_name(wanted),
                       hr_dtype_name(sample->dtype));
    if (hr_given(call, &ndim) && sample->ndim != hr_integer(call, &ndim))
        return hr_fail(HR_ERROR_DATA, "expected %d dimensions, but was fed %d",
                       hr_integer(call, &ndim), sample->ndim);
    const char *letters = hr_string(call, &layout);
    if (!*letters)
        return NULL;
    if ((int)strlen(letters) != sample->ndim)
        return hr_fail(
            HR_ERROR_DATA,
            "expected the layout \"%s\", but was fed %d dimensions with the layout \"%s\"", letters,
            sample->ndim, sample->layout);
    memcpy(sample->layout, letters, (size_t)sample->ndim + 1);
    return NULL;
}

const hr_operator hr_op_external_source = {
    .name = "external_source",
    .help = "Gives the batches that are fed to the pipeline under the node's name.",
    .devices = HR_ON_BOTH,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&layout, &dtype, &ndim, &repeat_last),
    .kind = HR_KIND_SOURCE,
    .prepare = prepare,
};
