/* What the framework does around an operator's `prepare`: it checks the inputs, the arguments and
 * the outputs, and gives a clip's frames to the operator one at a time. */
#include "op/operator.h"

#include <inttypes.h>

static bool has_frames(const hr_tensor *tensor) {
    return tensor->layout[0] == 'F';
}

static bool is_listed(const hr_layouts *layouts, const char *layout, int ndim) {
    for (const char *const *name = layouts->names; *name; name++)
        if (*layout ? hr_same_layout(*name, layout) : hr_layout_length(*name) == ndim)
            return true;
    return false;
}

static hr_error *check_input(const hr_input *described, const hr_tensor *input) {
    const hr_layouts *layouts = described->layouts;
    bool is_clip = described->takes_frames && has_frames(input) && input->layout[1];
    if (layouts && !is_listed(layouts, input->layout + is_clip, input->ndim))
        return hr_fail(HR_ERROR_DATA, "expected %s%s, not %d dimensions with the layout \"%s\"",
                       layouts->description, described->takes_frames ? " or frames of one" : "",
                       input->ndim, input->layout);
    /* Only a clip can be over the limit of one job. */
    return has_frames(input) && !is_clip ? hr_tensor_check(input) : NULL;
}

static hr_error *prepare_job(const hr_operator *op, const hr_call *call, void *job) {
    for (int i = 0; i < call->arguments->count; i++) {
        const hr_binding *binding = &call->arguments->items[i];
        if (binding->edge >= 0)
            HR_TRY(hr_parameter_check_sample(binding->parameter, call->inputs[binding->edge]));
    }
    HR_TRY(op->prepare(call, job));
    for (int i = 0; i < HR_MAX_OUTPUTS && call->outputs[i]; i++)
        HR_TRY(hr_tensor_check(call->outputs[i]));
    return NULL;
}

/* An argument whose layout starts with F has a value for each frame, or one for all. */
static hr_error *turn_to_frame(hr_call *part, const hr_call *whole, int frame, hr_tensor *slices) {
    int64_t frames = whole->inputs[0]->shape[0];
    slices[0] = hr_tensor_frame(whole->inputs[0], 0);
    slices[0].data = NULL; /* an operand's data may not exist yet */
    part->inputs[0] = &slices[0];
    for (int i = 0; i < whole->arguments->count; i++) {
        const hr_binding *binding = &whole->arguments->items[i];
        const hr_tensor *values = binding->edge >= 0 ? whole->inputs[binding->edge] : NULL;
        if (!values || !has_frames(values))
            continue;
        if (values->shape[0] != frames && values->shape[0] != 1)
            return hr_fail(HR_ERROR_DATA,
                           "`%s` has values for %" PRId64 " frames, but the input has %" PRId64,
                           binding->parameter->name, values->shape[0], frames);
        slices[binding->edge] = hr_tensor_frame(values, values->shape[0] == 1 ? 0 : frame);
        part->inputs[binding->edge] = &slices[binding->edge];
    }
    return NULL;
}

/* Every frame gets the sample's random numbers, so a clip is changed as a whole. Outputs after the
 * first describe the sample, and each frame writes the same there. */
static hr_error *prepare_frames(const hr_operator *op, const hr_call *call) {
    int frames = (int)call->inputs[0]->shape[0];
    if (!frames)
        return hr_fail(HR_ERROR_DATA, "the input has no frames");
    HR_TRY(hr_split_into_jobs(call, frames));
    hr_tensor slices[HR_MAX_EDGES], first = {0}, output;
    hr_call part = *call;
    part.is_frame = true;
    part.outputs[0] = &output;
    for (int frame = 0; frame < frames; frame++) {
        output = (hr_tensor){.source = call->outputs[0]->source};
        HR_TRY(turn_to_frame(&part, call, frame, slices));
        HR_TRY(prepare_job(op, &part, hr_job_in(call->jobs, frame)));
        first = frame ? first : output;
        if (!hr_tensor_same_shape(&first, &output))
            return hr_fail(HR_ERROR_DATA,
                           "frame %d would have another shape than the first; give them one size",
                           frame);
        call->jobs->offsets[frame].input[0] = (size_t)frame * hr_tensor_bytes(&slices[0]);
        call->jobs->offsets[frame].output[0] = (size_t)frame * hr_tensor_bytes(&output);
    }
    return hr_tensor_of_frames(&first, frames, call->outputs[0]);
}

hr_error *hr_split_into_jobs(const hr_call *call, int count) {
    hr_job_list *list = call->jobs;
    size_t job_bytes = hr_align((size_t)count * list->job_size, 64);
    size_t bytes = job_bytes + (size_t)count * sizeof(hr_job_offsets);
    char *memory;
    HR_TRY(hr_call_allocate(call, bytes, (void **)&memory));
    *list = (hr_job_list){memset(memory, 0, bytes), list->job_size, count,
                          (hr_job_offsets *)(memory + job_bytes)};
    return NULL;
}

hr_error *hr_operator_prepare(const hr_operator *op, const hr_call *call) {
    if (!hr_operator_computes(op))
        return op->prepare ? op->prepare(call, NULL) : NULL;
    for (int i = 0; i < call->input_count; i++)
        HR_TRY(check_input(hr_operator_input(op, i), call->inputs[i]));
    if (call->input_count && hr_operator_input(op, 0)->takes_frames && has_frames(call->inputs[0]))
        return prepare_frames(op, call);
    return prepare_job(op, call, call->jobs->jobs);
}
