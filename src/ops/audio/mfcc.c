#include "ops/audio/signal.h"
#include "ops/tensor/axes.h"

static const hr_parameter n_mfcc =
    HR_PARAMETER(INT, "n_mfcc", "The number of coefficients, if the axis has that many values.",
                 .min = 1, .max = INT32_MAX, .initial = HR_NUMBERS(20));
static const hr_parameter dct_type =
    HR_PARAMETER(INT, "dct_type", "Which of the four discrete cosine transforms to take.", .min = 1,
                 .max = 4, .initial = HR_NUMBERS(2));
static const hr_parameter normalize = HR_PARAMETER(
    BOOL, "normalize", "The transform is orthonormal. Type 1 cannot be.", .initial = HR_NUMBERS(0));
static const hr_parameter axis =
    HR_PARAMETER(INT, "axis", "The axis of the mel bands.", .min = -HR_MAX_DIMENSIONS,
                 .max = HR_MAX_DIMENSIONS, .initial = HR_NUMBERS(0));
static const hr_parameter lifter = HR_PARAMETER(
    FLOAT, "lifter",
    "Unless it is 0, coefficient k is multiplied by `1 + lifter / 2 * sin(pi * (k + 1) / lifter)`.",
    .min = -1e9, .max = 1e9, .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    if (hr_flag(call, &normalize) && hr_integer(call, &dct_type) == 1)
        return hr_fail(HR_ERROR_ARGUMENT, "`normalize` needs a `dct_type` of 2, 3 or 4");
    return NULL;
}

/* The weight of band `n` of `count` in coefficient `k`. */
static double cosine_weight(int type, bool is_orthonormal, int k, int n, int count) {
    if (type == 1)
        return cos(M_PI * k * n / (count - 1)) * (n == 0 || n == count - 1 ? 0.5 : 1);
    const double weight =
        cos(M_PI * (k + (type == 2 ? 0 : 0.5)) * (n + (type == 3 ? 0 : 0.5)) / count);
    if (!is_orthonormal)
        return type == 3 && n == 0 ? weight / 2 : weight;
    const bool is_constant_term = (type == 2 && k == 0) || (type == 3 && n == 0);
    return weight * sqrt((is_constant_term ? 1.0 : 2.0) / count);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    const int type = hr_integer(call, &dct_type);
    const bool is_orthonormal = hr_flag(call, &normalize);
    const float lift = (float)hr_number(call, &lifter);
    int along;
    hr_bank_filter *filters;
    HR_TRY(hr_require_floats(call));
    HR_TRY(hr_resolve_axis(hr_integer(call, &axis), input->ndim, &along));
    const int bands = (int)input->shape[along], count = hr_min(hr_integer(call, &n_mfcc), bands);
    if (bands < (type == 1 ? 2 : 1))
        return hr_fail(HR_ERROR_DATA, "%d band(s) are too few for a transform", bands);
    HR_TRY(hr_begin_filter_bank(call, job, along, count, (size_t)count * (size_t)bands, &filters));
    float *weights = hr_bank_weights(filters, (uint32_t)count);
    for (int k = 0; k < count; k++) {
        const double gain = lift ? 1 + lift / 2 * sin(M_PI * (k + 1) / lift) : 1;
        filters[k] = (hr_bank_filter){0, (uint32_t)bands, (uint32_t)(k * bands)};
        for (int n = 0; n < bands; n++)
            *weights++ = (float)(gain * cosine_weight(type, is_orthonormal, k, n, bands));
    }
    return NULL;
}

const hr_operator hr_op_mfcc = {
    .name = "mfcc",
    .help = "Gives the cepstral coefficients of a float32 mel spectrogram. It takes no logarithm, "
            "so `to_decibels` comes first.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&n_mfcc, &dct_type, &normalize, &axis, &lifter),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_filter_bank_kernel,
};
