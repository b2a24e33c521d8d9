#include "op/operator.h"

#include "kernels/convert.h"

const hr_parameter hr_seed_parameter = HR_PARAMETER(
    INT, "seed",
    "Gives a random operator a stream of its own. When negative, it follows the pipeline's seed.",
    .initial = HR_NUMBERS(-1));

static const hr_parameter *const common_parameters[] = {
    &hr_seed_parameter, HR_HINT("bytes_per_sample_hint"), HR_HINT("preserve")};

const hr_parameter *hr_operator_parameter(const hr_operator *op, int index) {
    int own = 0;
    while (op->parameters && op->parameters[own])
        own++;
    if (index < 0 || index >= own + (int)HR_COUNT_OF(common_parameters))
        return NULL;
    return index < own ? op->parameters[index] : common_parameters[index - own];
}

const hr_parameter *hr_operator_find_parameter(const hr_operator *op, const char *name) {
    const hr_parameter *parameter;
    for (int i = 0; (parameter = hr_operator_parameter(op, i)); i++)
        if (name && strcmp(parameter->name, name) == 0)
            break;
    return parameter;
}

hr_placement hr_operator_placement(const hr_operator *op, hr_placement asked, bool has_gpu_input) {
    if (asked != HR_FOLLOW_INPUTS)
        return asked;
    return has_gpu_input && op->devices & HR_ON_GPU ? HR_GPU : HR_CPU;
}

/* The arguments have not been checked yet, so the operator sees only single numbers that are in
 * their range, and choices that exist. Of a list it sees the length, and no values. */
static int64_t ask_for_output_count(const hr_operator *op, const hr_node_spec *spec) {
    enum { ROOM = 64 };
    hr_binding items[ROOM];
    double choices[ROOM];
    hr_bindings bindings = {items, 0};
    for (int i = 0; spec->arguments && i < spec->argument_count && bindings.count < ROOM; i++) {
        const hr_argument *a = &spec->arguments[i];
        const hr_parameter *parameter = hr_operator_find_parameter(op, a->name);
        if (parameter && parameter->choices) {
            for (int k = 0; a->count == 1 && a->strings && a->strings[0] && parameter->choices[k];
                 k++)
                if (strcmp(parameter->choices[k], a->strings[0]) == 0) {
                    choices[bindings.count] = k;
                    items[bindings.count] =
                        (hr_binding){parameter, &choices[bindings.count], .count = 1, .edge = -1};
                    bindings.count++;
                }
        } else if (parameter && parameter->max_count > 1) {
            items[bindings.count++] = (hr_binding){parameter, .count = (int)a->count, .edge = -1};
        } else if (parameter && a->count == 1 && a->numbers &&
                   (parameter->min == parameter->max ||
                    (a->numbers[0] >= parameter->min && a->numbers[0] <= parameter->max)))
            items[bindings.count++] =
                (hr_binding){parameter, (double *)a->numbers, .count = 1, .edge = -1};
    }
    return op->count_outputs(&(hr_call){&bindings});
}

int64_t hr_operator_output_count(const hr_operator *op, const hr_node_spec *spec) {
    if (op->count_outputs)
        return ask_for_output_count(op, spec);
    int64_t count = op->outputs;
    if (op->flags & HR_OP_OUTPUT_PER_INPUT)
        count += hr_max(spec->input_count - op->min_inputs, 0);
    for (const hr_parameter *const *p = op->parameters; p && *p; p++)
        count += (*p)->max_count > 1 ? (*p)->adds_outputs * (*p)->initial.count : 0;
    for (const hr_argument *a = spec->arguments; a && a < spec->arguments + spec->argument_count;
         a++) {
        const hr_parameter *parameter = hr_operator_find_parameter(op, a->name);
        if (!parameter || !parameter->adds_outputs)
            continue;
        bool is_set = a->count && a->numbers && a->numbers[0] != 0;
        int64_t over_default = (int64_t)a->count - parameter->initial.count;
        count += parameter->adds_outputs * (parameter->max_count > 1 ? over_default : is_set);
    }
    return count;
}

const hr_tensor *hr_argument_tensor(const hr_call *call, const hr_parameter *parameter) {
    const hr_binding *binding = hr_bindings_find(call->arguments, parameter);
    return binding && binding->edge >= 0 ? call->inputs[binding->edge] : NULL;
}

double hr_sample_number_at(const hr_tensor *sample, int index) {
    const size_t count = hr_tensor_elements(sample), place = count == 1 ? 0 : (size_t)index;
    return place < count ? hr_load_double(sample->data, place, sample->dtype) : 0;
}

int hr_integer(const hr_call *call, const hr_parameter *parameter) {
    double number = hr_number(call, parameter);
    return number >= INT32_MAX ? INT32_MAX : number > INT32_MIN ? (int)number : INT32_MIN;
}

hr_dtype hr_dtype_or(const hr_call *call, const hr_parameter *parameter, hr_dtype otherwise) {
    return hr_count(call, parameter) ? (hr_dtype)hr_integer(call, parameter) : otherwise;
}

const hr_strings *hr_string_list(const hr_call *call, const hr_parameter *parameter) {
    static const hr_strings none;
    const hr_binding *binding = hr_bindings_find(call->arguments, parameter);
    return binding ? &binding->strings : &none;
}

const char *hr_string(const hr_call *call, const hr_parameter *parameter) {
    const hr_strings *list = hr_string_list(call, parameter);
    if (list->count)
        return hr_strings_at(list, 0);
    return parameter->initial_string ? parameter->initial_string : "";
}

hr_error *hr_exclusive(const hr_call *call, const hr_parameter *a, const hr_parameter *b) {
    if (!hr_given(call, a) || !hr_given(call, b))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give `%s` or `%s`, not both", a->name, b->name);
}

hr_error *hr_together(const hr_call *call, const hr_parameter *a, const hr_parameter *b) {
    if (hr_given(call, a) == hr_given(call, b))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give both `%s` and `%s`, or neither", a->name, b->name);
}

hr_error *hr_check_value_count(const hr_call *call, const hr_parameter *parameter, int count) {
    int given = hr_count(call, parameter);
    if (given <= 1 || given == count)
        return NULL;
    return hr_fail(HR_ERROR_DATA, "`%s` must have 1 or %d values, not %d", parameter->name, count,
                   given);
}

static hr_error *prepare_nothing(const hr_call *call, hr_batch_view *batch) {
    return NULL;
}

const hr_batch_methods hr_reaches_other_samples = {.prepare = prepare_nothing};

hr_error *hr_batch_sample(const hr_call *call, int index, hr_tensor *sample) {
    if (index < 0 || index >= call->batch->count)
        return hr_fail(HR_ERROR_ARGUMENT, "there is no sample %d in a batch of %d", index,
                       call->batch->count);
    call->batch->taken[call->place] = index;
    *sample = *call->batch->samples[index];
    if (!call->frames)
        return NULL;
    if (sample->layout[0] != 'F' || sample->shape[0] != call->frames)
        return hr_fail(HR_ERROR_DATA, "sample %d is not a clip of %d frame(s), as this one is",
                       index, call->frames);
    *sample = hr_tensor_frame(sample, call->frame);
    return NULL;
}

hr_error *hr_input_bytes(const hr_call *call, const char *what, hr_bytes *bytes) {
    const hr_tensor *input = call->inputs[0];
    if ((input->dtype != HR_UINT8 && input->dtype != HR_INT8) || input->ndim != 1)
        return hr_fail(HR_ERROR_DATA, "expected %s (1-D uint8), not %d-D %s", what, input->ndim,
                       hr_dtype_name(input->dtype));
    *bytes = (hr_bytes){input->data ? input->data : "", (size_t)input->shape[0]};
    return NULL;
}

/* Threads that all cut from the workspace's chunk wait for each other, so they do it seldom. */
static hr_error *allocate_outside_arena(const hr_call *call, size_t bytes, void **data) {
    return call->memory ? call->memory->allocate(call->memory->context, bytes, data)
                        : hr_workspace_allocate(call->workspace, bytes, data);
}

hr_error *hr_call_allocate(const hr_call *call, size_t bytes, void **data) {
    enum { ARENA_BYTES = 512 };
    hr_arena *arena = call->arena;
    if (!arena || bytes > ARENA_BYTES / 2)
        return allocate_outside_arena(call, bytes, data);
    if (bytes >= arena->left) {
        HR_TRY(allocate_outside_arena(call, ARENA_BYTES, (void **)&arena->next));
        arena->left = ARENA_BYTES;
    }
    *data = arena->next;
    arena->next += hr_align(bytes, 64);
    arena->left -= hr_align(bytes, 64);
    return NULL;
}

hr_error *hr_allocate_output(const hr_call *call, int index) {
    hr_tensor *output = call->outputs[index];
    HR_TRY(hr_tensor_check(output));
    return hr_call_allocate(call, hr_tensor_bytes(output), &output->data);
}

hr_error *hr_call_constants(const hr_call *call, hr_job *job, size_t bytes, void **table) {
    HR_TRY(hr_call_allocate(call, bytes, table));
    job->constants = *table;
    job->constant_bytes = bytes;
    return NULL;
}

void hr_shape_like(hr_tensor *to, const hr_tensor *from) {
    const char *source = to->source;
    *to = *from;
    to->data = NULL;
    to->source = source;
}

static hr_error *allocate_for_call(const void *call, size_t bytes, void **data) {
    return hr_call_allocate(call, bytes, data);
}

hr_allocator hr_call_allocator(const hr_call *call) {
    return (hr_allocator){allocate_for_call, call};
}
