#include "kernels/signal/standardize.h"
#include "ops/audio/signal.h"

static const hr_parameter guard =
    HR_PARAMETER(FLOAT, "guard", "Is added to the deviation.", .min = 1e-30, .max = 1e30,
                 .initial = HR_NUMBERS(1e-5));

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_standardize_job *job = opaque;
    const hr_tensor *input = call->inputs[0];
    hr_shape_like(call->outputs[0], input);
    job->rows = (uint32_t)input->shape[0];
    job->length = (uint32_t)input->shape[1];
    job->guard = (float)hr_number(call, &guard);
    return hr_require_floats(call);
}

static const hr_layouts spectrograms = {"a spectrogram, whose layout is ft", HR_CHOICES("ft")};

const hr_operator hr_op_standardize_bins = {
    .name = "_standardize_bins",
    .help = "Gives each bin of a spectrogram a mean of 0 and a deviation of 1 over the frames.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS({HR_DATA, &spectrograms}),
    .parameters = HR_PARAMETERS(&guard),
    .prepare = prepare,
    .kernel = &hr_standardize_kernel,
};
