#include "kernels/signal/preemphasis.h"
#include "op/operator.h"

enum { CLAMP, ZERO, REFLECT };

static const hr_parameter preemph_coeff =
    HR_PARAMETER(FLOAT, "preemph_coeff", "The share of the sample before that is taken away.",
                 HR_PER_SAMPLE, .min = -1e30, .max = 1e30, .initial = HR_NUMBERS(0.97));
static const hr_parameter border = HR_PARAMETER(
    STRING, "border", "What stands before the first sample: itself, 0, or the second sample.",
    .choices = HR_CHOICES("clamp", "zero", "reflect"));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_preemphasis_job *job = opaque;
    const int policy = hr_integer(call, &border);
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->count = (uint32_t)hr_tensor_elements(call->inputs[0]);
    job->from = call->inputs[0]->dtype;
    job->to = call->outputs[0]->dtype = (hr_dtype)hr_integer(call, &dtype);
    job->coefficient = (float)hr_number(call, &preemph_coeff);
    job->before_first = policy == ZERO ? -1 : policy == REFLECT && job->count > 1;
    return NULL;
}

const hr_operator hr_op_preemphasis_filter = {
    .name = "preemphasis_filter",
    .help = "Computes `x[t] - preemph_coeff * x[t - 1]`, which lifts high frequencies. All the "
            "elements count as one signal, whatever the shape.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&preemph_coeff, &border, &dtype),
    .prepare = prepare,
    .kernel = &hr_preemphasis_kernel,
};
