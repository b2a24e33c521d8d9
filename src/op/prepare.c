/* What the framework does around an operator's `prepare`: it checks the inputs, the arguments and
 * the outputs, and gives a clip's frames to the operator one at a time. */
#include "op/operator.h"

#include <inttypes.h>

enum { MOST_JOBS = 1 << 20 };

static bool has_frames(const hr_tensor *tensor) {
    return tensor->layout[0] == 'F';
}

static bool is_listed(const hr_layouts *layouts, const char *layout, int ndim) {
    for (const char *const *name = layouts->names; *name; name++)
        if (*layout ? hr_same_layout(*name, layout)
                    : hr_layout_length(*name) == ndim && !strpbrk(*name, "DF"))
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

/* Edges are the inputs, and then the per-sample arguments. */
static int count_edges(const hr_call *call) {
    int count = call->input_count;
    for (int i = 0; i < call->arguments->count; i++)
        count = hr_max(count, call->arguments->items[i].edge + 1);
    return count;
}

static bool has_frame_values(const hr_operator *op, const hr_call *call, int edge) {
    return has_frames(call->inputs[edge]) &&
           (edge >= call->input_count || hr_operator_input(op, edge)->takes_frames);
}

/* How many times `prepare` is to be called for the sample's frames, or -1 to call it once. */
static int64_t count_frames(const hr_operator *op, const hr_call *call) {
    const hr_input *first = hr_operator_input(op, 0);
    if (!first->takes_frames)
        return -1;
    if (first->layouts)
        return has_frames(call->inputs[0]) ? call->inputs[0]->shape[0] : -1;
    bool has_jobs = hr_operator_has_jobs(op);
    int64_t most = -1;
    for (int edge = has_jobs, edges = count_edges(call); edge < edges; edge++)
        if (has_frame_values(op, call, edge) && call->inputs[edge]->shape[0] > most)
            most = call->inputs[edge]->shape[0];
    if (!has_jobs || most < 0)
        return most;
    return has_frames(call->inputs[0]) ? call->inputs[0]->shape[0] : -1;
}

static hr_error *fail_frame_count(const hr_call *call, int edge, int frames) {
    int64_t count = call->inputs[edge]->shape[0];
    for (int i = 0; i < call->arguments->count; i++)
        if (call->arguments->items[i].edge == edge)
            return hr_fail(HR_ERROR_DATA,
                           "`%s` has values for %" PRId64 " frames, but the input has %d",
                           call->arguments->items[i].parameter->name, count, frames);
    return hr_fail(HR_ERROR_DATA, "input %d has %" PRId64 " frames, not %d", edge, count, frames);
}

/* Whatever has a layout that starts with F has a value for each frame, or one for all. */
static hr_error *turn_to_frame(const hr_operator *op, hr_call *part, const hr_call *whole,
                               hr_tensor *slices) {
    const int frame = part->frame, frames = part->frames;
    for (int edge = 0, edges = count_edges(whole); edge < edges; edge++) {
        const hr_tensor *values = whole->inputs[edge];
        if (!has_frame_values(op, whole, edge))
            continue;
        if (values->shape[0] != frames && values->shape[0] != 1)
            return fail_frame_count(whole, edge, frames);
        bool is_operand = edge < whole->input_count && hr_is_operand(op, edge);
        bool has_address = !is_operand || whole->batch;
        slices[edge] = hr_tensor_frame(values, has_address && values->shape[0] > 1 ? frame : 0);
        if (!has_address)
            slices[edge].data = NULL;
        part->inputs[edge] = &slices[edge];
    }
    return NULL;
}

/* Shapes the clip's output, and makes room for the jobs or the results of all its frames. */
static hr_error *begin_clip(bool has_jobs, const hr_call *whole, const hr_call *part,
                            const hr_tensor *first, size_t *frame_bytes) {
    const char *letter = strchr(first->layout, 'F');
    if (letter && part->input_count && !strchr(part->inputs[0]->layout, 'F')) {
        *whole->outputs[0] = *first;
        *frame_bytes = hr_axis_stride(first, (int)(letter - first->layout));
    } else {
        HR_TRY(hr_tensor_of_frames(first, part->frames, whole->outputs[0]));
        *frame_bytes = hr_tensor_bytes(first);
    }
    if (!has_jobs)
        return hr_allocate_output(whole, 0);
    *whole->jobs = *part->jobs;
    return hr_split_into_jobs(whole, (int64_t)part->frames * part->jobs->count);
}

/* Copies `part`, with its offsets, to the place of the `index`th such part in `whole`. Gives the
 * offsets of the copies. */
static hr_job_offsets *copy_jobs(const hr_job_list *whole, int index, const hr_job_list *part) {
    const int first = index * part->count;
    memcpy(hr_job_in(whole, first), part->jobs, (size_t)part->count * part->job_size);
    if (part->offsets)
        memcpy(&whole->offsets[first], part->offsets, (size_t)part->count * sizeof *part->offsets);
    return &whole->offsets[first];
}

static void place_frame_jobs(const hr_operator *op, const hr_call *whole, const hr_call *part,
                             int frame, size_t frame_bytes) {
    hr_job_offsets *offsets = copy_jobs(whole->jobs, frame, part->jobs);
    for (int i = 0; i < part->jobs->count; i++, offsets++) {
        offsets->output[0] += (size_t)frame * frame_bytes;
        for (int edge = 0, operand = 0; edge < whole->input_count; edge++) {
            if (!hr_is_operand(op, edge))
                continue;
            if (has_frame_values(op, whole, edge) && whole->inputs[edge]->shape[0] > 1)
                offsets->input[operand] += (size_t)frame * hr_tensor_bytes(part->inputs[edge]);
            operand++;
        }
    }
}

/* Every frame gets the sample's random numbers, so a clip is changed as a whole. Outputs after the
 * first describe the sample, and each frame writes the same there. */
static hr_error *prepare_frames(const hr_operator *op, const hr_call *call, int frames) {
    if (!frames)
        return hr_fail(HR_ERROR_DATA, "the input has no frames");
    const bool has_jobs = hr_operator_has_jobs(op);
    const hr_job_list blank = *call->jobs;
    hr_job_list jobs;
    hr_tensor slices[HR_MAX_EDGES], first = {0}, output;
    size_t frame_bytes = 0;
    hr_call part = *call;
    part.frames = frames;
    part.outputs[0] = &output;
    part.jobs = &jobs;
    for (int frame = 0; frame < frames; frame++) {
        output = (hr_tensor){.source = call->outputs[0]->source};
        jobs = blank;
        part.frame = frame;
        HR_TRY(turn_to_frame(op, &part, call, slices));
        HR_TRY(prepare_job(op, &part, memset(jobs.jobs, 0, jobs.job_size)));
        if (!frame) {
            first = output;
            HR_TRY(begin_clip(has_jobs, call, &part, &first, &frame_bytes));
        }
        if (!hr_tensor_same_shape(&first, &output))
            return hr_fail(HR_ERROR_DATA,
                           "frame %d would have another shape than the first; give them one size",
                           frame);
        if (has_jobs)
            place_frame_jobs(op, call, &part, frame, frame_bytes);
        else if (output.data)
            memcpy((char *)call->outputs[0]->data + (size_t)frame * frame_bytes, output.data,
                   frame_bytes);
    }
    return NULL;
}

hr_error *hr_split_into_jobs(const hr_call *call, int64_t count) {
    hr_job_list *list = call->jobs;
    if (count > MOST_JOBS)
        return hr_fail(HR_ERROR_DATA, "a sample is over the limit of %d frames and slices",
                       MOST_JOBS);
    size_t job_bytes = hr_align((size_t)count * list->job_size, 64);
    size_t bytes = job_bytes + (size_t)count * sizeof(hr_job_offsets);
    char *memory;
    HR_TRY(hr_call_allocate(call, bytes, (void **)&memory));
    list->jobs = memset(memory, 0, bytes);
    list->count = (int)count;
    list->offsets = (hr_job_offsets *)(memory + job_bytes);
    return NULL;
}

hr_error *hr_split_into_slices(const hr_call *call, const hr_kernel *kernel, const void *job,
                               int axis) {
    const hr_tensor *output = call->outputs[0];
    hr_job_list *list = call->jobs;
    if (!output->shape[axis])
        return hr_fail(HR_ERROR_DATA, "the volume has no slices");
    list->kernel = kernel;
    list->job_size = kernel->job_size;
    HR_TRY(hr_split_into_jobs(call, output->shape[axis]));
    for (int i = 0; i < list->count; i++) {
        memcpy(hr_job_in(list, i), job, list->job_size);
        list->offsets[i].output[0] = (size_t)i * hr_axis_stride(output, axis);
    }
    return NULL;
}

hr_error *hr_repeat_jobs(const hr_call *call, int64_t count, size_t input_stride,
                         size_t output_stride) {
    const hr_job_list part = *call->jobs;
    if (!count)
        return hr_fail(HR_ERROR_DATA, "the input has no frames");
    HR_TRY(hr_split_into_jobs(call, count * part.count));
    for (int index = 0; index < count; index++) {
        hr_job_offsets *offsets = copy_jobs(call->jobs, index, &part);
        for (int i = 0; i < part.count; i++) {
            offsets[i].input[0] += (size_t)index * input_stride;
            offsets[i].output[0] += (size_t)index * output_stride;
        }
    }
    return NULL;
}

hr_error *hr_operator_prepare(const hr_operator *op, const hr_call *call) {
    if (!hr_operator_computes(op))
        return op->prepare ? op->prepare(call, NULL) : NULL;
    for (int i = 0; i < call->input_count; i++)
        HR_TRY(check_input(hr_operator_input(op, i), call->inputs[i]));
    int64_t frames = count_frames(op, call);
    return frames < 0 ? prepare_job(op, call, call->jobs->jobs)
                      : prepare_frames(op, call, (int)frames);
}
