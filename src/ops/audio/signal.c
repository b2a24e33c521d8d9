#include "ops/audio/signal.h"

#include "kernels/signal/spectra.h"
#include "ops/tensor/axes.h"

enum { MOST_WEIGHTS = 1 << 24 };

hr_error *hr_require_floats(const hr_call *call) {
    const hr_dtype dtype = call->inputs[0]->dtype;
    if (dtype == HR_FLOAT32)
        return NULL;
    return hr_fail(HR_ERROR_DATA, "expected float32, not %s", hr_dtype_name(dtype));
}

hr_error *hr_begin_filter_bank(const hr_call *call, hr_filter_bank_job *job, int axis, int filters,
                               size_t weights, hr_bank_filter **table) {
    const hr_tensor *input = call->inputs[0];
    hr_shape_like(call->outputs[0], input);
    call->outputs[0]->shape[axis] = filters;
    if (weights > MOST_WEIGHTS)
        return hr_fail(HR_ERROR_DATA, "%zu weights are over the limit of %d", weights,
                       MOST_WEIGHTS);
    job->outer = (uint32_t)hr_extent_of(input, 0, axis);
    job->bins = (uint32_t)input->shape[axis];
    job->inner = (uint32_t)hr_extent_of(input, axis + 1, input->ndim);
    job->filters = (uint32_t)filters;
    return hr_call_constants(
        call, &job->base, job->filters * sizeof **table + weights * sizeof(float), (void **)table);
}

/* Replaces the call's job with a copy of a transform's. The old job stays where it is. */
static hr_error *take_over_spectra(const hr_call *call, const void *earlier, hr_spectra_job **job) {
    HR_TRY(hr_call_allocate(call, sizeof **job, (void **)job));
    *call->jobs = (hr_job_list){memcpy(*job, earlier, sizeof **job), sizeof **job, 1,
                                .kernel = &hr_spectra_kernel};
    return NULL;
}

static hr_error *extend_with_filter_bank(const hr_call *call, const void *earlier) {
    const hr_filter_bank_job *bank = (const hr_filter_bank_job *)call->jobs->jobs;
    hr_spectra_job *job;
    HR_TRY(take_over_spectra(call, earlier, &job));
    const void *tables = job->base.constants;
    const size_t bytes = hr_spectra_table_floats(job) * sizeof(float);
    void *joined;
    HR_TRY(hr_call_constants(call, &job->base, bytes + bank->base.constant_bytes, &joined));
    memcpy(mempcpy(joined, tables, bytes), bank->base.constants, bank->base.constant_bytes);
    job->filters = bank->filters;
    return NULL;
}

hr_error *hr_extend_with_logarithm(const hr_call *call, const void *earlier) {
    const hr_logarithm_formula formula = ((const hr_logarithm_job *)call->jobs->jobs)->formula;
    hr_spectra_job *job;
    HR_TRY(take_over_spectra(call, earlier, &job));
    job->takes_logarithm = true;
    job->logarithm = formula;
    return NULL;
}

const hr_fusion hr_transform_fusion = {HR_FUSION_TRANSFORM};
const hr_fusion hr_filter_bank_fusion = {HR_FUSION_FILTER_BANK, .extend = extend_with_filter_bank};
