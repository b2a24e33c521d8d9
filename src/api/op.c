/* An operator that runs by itself is a pipeline with one lane, which is the caller's thread. */
#include "api/pipeline.h"
#include "api/sized.h"

struct hr_op {
    hr_pipeline pipeline;
};

hr_error *hr_op_create(hr_graph *graph, const hr_pipeline_options *given, uint64_t key,
                       hr_op **op) {
    hr_pipeline_options all;
    hr_read_sized(&all, sizeof all, given);
    hr_pipeline_options options = {sizeof options, all.batch_size,      all.threads,
                                   all.gpu,        .prefetch_depth = 1, .runtime = all.runtime};
    options.is_interrupted = all.is_interrupted;
    options.interruption_context = all.interruption_context;
    return hr_pipeline_assemble(graph, options, &key, (hr_pipeline **)op);
}

void hr_op_destroy(hr_op *op) {
    hr_pipeline_destroy((hr_pipeline *)op);
}

hr_pipeline *hr_op_pipeline(hr_op *op) {
    return &op->pipeline;
}

static hr_error *check_call(const hr_plan *plan, const hr_op_call *call) {
    if (call->samples < 1 || call->samples > plan->batch_size)
        return hr_fail(HR_ERROR_ARGUMENT, "a call has from 1 to %d samples, not %d",
                       plan->batch_size, call->samples);
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->node->op->kind == HR_KIND_SOURCE && !call->inputs)
            return hr_fail(HR_ERROR_ARGUMENT, "the call has no inputs");
    for (int i = 0; call->memory && i < plan->output_count; i++)
        if ((uintptr_t)call->memory[i].data % 16)
            return hr_fail(HR_ERROR_ARGUMENT, "the memory for output %d is not aligned to 16 bytes",
                           i);
    return hr_check_position(call->batch, call->sample);
}

hr_error *hr_op_run(hr_op *op, const hr_op_call *given, hr_batch **outputs) {
    hr_op_call call;
    hr_read_sized(&call, sizeof call, given);
    HR_TRY(hr_pipeline_check_process(&op->pipeline));
    HR_TRY(check_call(op->pipeline.plan, &call));
    return hr_executor_run_call(op->pipeline.executor, &call, outputs);
}
