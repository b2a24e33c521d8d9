#include "kernels/signal/logarithm.h"
#include "ops/audio/signal.h"

#include <float.h>

static const hr_parameter multiplier =
    HR_PARAMETER(FLOAT, "multiplier", "10 suits powers, and 20 magnitudes.", .min = -1e30,
                 .max = 1e30, .initial = HR_NUMBERS(10));
static const hr_parameter reference = HR_PARAMETER(
    FLOAT, "reference", "The value that is 0 dB. The default is the sample's largest value.",
    .min = FLT_MIN, .max = FLT_MAX);
static const hr_parameter cutoff_db = HR_PARAMETER(
    FLOAT, "cutoff_db", "Lower results are raised to this.", .initial = HR_NUMBERS(-200));
static const hr_parameter shift = HR_PARAMETER(FLOAT, "shift", "Is added first.", .min = 0,
                                               .max = FLT_MAX, .initial = HR_NUMBERS(0));

static hr_error *begin(const hr_call *call, hr_logarithm_job *job, hr_logarithm_formula formula) {
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->count = (uint32_t)hr_tensor_elements(call->inputs[0]);
    job->formula = formula;
    return hr_require_floats(call);
}

static hr_error *prepare_decibels(const hr_call *call, void *opaque) {
    hr_logarithm_job *job = opaque;
    const double factor = hr_number(call, &multiplier);
    const double least = pow(10, hr_number(call, &cutoff_db) / factor);
    job->divides_by_peak = !hr_given(call, &reference);
    return begin(call, job,
                 (hr_logarithm_formula){
                     .scale = job->divides_by_peak ? 1 : (float)(1 / hr_number(call, &reference)),
                     .least = (float)fmin(fmax(least, FLT_TRUE_MIN), FLT_MAX),
                     .factor = (float)(factor / M_LN10),
                 });
}

/* The largest value is known only once every frame has been made. */
static hr_fusion_kind choose_kind(const hr_call *call) {
    return hr_given(call, &reference) ? HR_FUSION_COMPRESS : HR_FUSION_NONE;
}

const hr_operator hr_op_to_decibels = {
    .name = "to_decibels",
    .help = "Computes `multiplier * log10(x / reference)` of float32 data.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&multiplier, &reference, &cutoff_db),
    .prepare = prepare_decibels,
    .kernel = &hr_logarithm_kernel,
    .fusion = &(const hr_fusion){.choose_kind = choose_kind, .extend = hr_extend_with_logarithm},
};

static hr_error *prepare_shifted(const hr_call *call, void *job) {
    return begin(call, job,
                 (hr_logarithm_formula){1, (float)hr_number(call, &shift), FLT_TRUE_MIN, 1});
}

const hr_operator hr_op_shifted_logarithm = {
    .name = "_shifted_logarithm",
    .help = "Computes `ln(x + shift)` of float32 data.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&shift),
    .prepare = prepare_shifted,
    .kernel = &hr_logarithm_kernel,
    .fusion = &(const hr_fusion){HR_FUSION_COMPRESS, .extend = hr_extend_with_logarithm},
};
