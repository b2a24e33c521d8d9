#include "op/parameter.h"

#include "kernels/convert.h"

#include <inttypes.h>
#include <stdlib.h>

/* Beyond this a double no longer holds every integer. */
#define LARGEST_INTEGER 9007199254740992.0

static hr_error *check_number(const hr_parameter *parameter, double value) {
    const char *name = parameter->name;
    if (!isfinite(value) && !(parameter->flags & HR_ANY_NUMBER))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` must be finite, not %g", name, value);
    if (parameter->type != HR_PARAMETER_FLOAT &&
        (value != floor(value) || fabs(value) > LARGEST_INTEGER))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` must be an integer of at most 53 bits, not %g",
                       name, value);
    if (parameter->type == HR_PARAMETER_DTYPE &&
        (value < 0 || value > HR_BFLOAT16 || !hr_dtype_size((hr_dtype)value)))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` must be an element type, not %g", name, value);
    if (parameter->min != parameter->max && (value < parameter->min || value > parameter->max))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` must be from %.10g to %.10g, not %.10g", name,
                       parameter->min, parameter->max, value);
    return NULL;
}

static hr_error *check_count(const hr_parameter *parameter, size_t count) {
    if (parameter->max_count <= 1 && count != 1)
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` takes one value, not %zu", parameter->name, count);
    if (parameter->max_count > 1 && count > (size_t)parameter->max_count)
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` takes at most %d values, not %zu", parameter->name,
                       parameter->max_count, count);
    return NULL;
}

/* Operators read their arguments as doubles. A type's largest value survives that, since storing
 * saturates. A required real, such as an angle or a condition, is never stored, and may round. */
static hr_error *check_exact(const hr_parameter *parameter, const hr_tensor *sample, size_t index) {
    if ((sample->dtype != HR_INT64 && sample->dtype != HR_UINT64) ||
        (parameter->type == HR_PARAMETER_FLOAT && parameter->flags & HR_REQUIRED))
        return NULL;
    uint64_t given = ((const uint64_t *)sample->data)[index], stored;
    hr_store_double(&stored, 0, sample->dtype, hr_load_double(sample->data, index, sample->dtype));
    if (stored == given)
        return NULL;
    bool is_negative = sample->dtype == HR_INT64 && (int64_t)given < 0;
    return hr_fail(HR_ERROR_ARGUMENT,
                   "`%s` has %s%" PRIu64
                   ", which would be rounded, since an argument keeps 53 bits",
                   parameter->name, is_negative ? "-" : "", is_negative ? -given : given);
}

hr_error *hr_parameter_check_sample(const hr_parameter *parameter, const hr_tensor *sample) {
    size_t count = hr_tensor_elements(sample);
    HR_TRY(check_count(parameter, count));
    for (size_t i = 0; i < count; i++) {
        HR_TRY(check_number(parameter, hr_load_double(sample->data, i, sample->dtype)));
        HR_TRY(check_exact(parameter, sample, i));
    }
    return NULL;
}

static hr_error *bind_numbers(hr_binding *binding, const double *numbers, size_t count) {
    binding->numbers = calloc(count + 1, sizeof(double));
    if (!binding->numbers)
        return hr_out_of_memory();
    for (size_t i = 0; i < count; i++) {
        HR_TRY(check_number(binding->parameter, numbers[i]));
        binding->numbers[i] = numbers[i];
    }
    return NULL;
}

static hr_error *bind_choice(hr_binding *binding, const char *choice) {
    const char *const *choices = binding->parameter->choices;
    const char *const *synonyms = binding->parameter->synonyms, *meant = choice;
    for (int i = 0; synonyms && synonyms[i]; i += 2)
        if (strcasecmp(synonyms[i], choice) == 0)
            meant = synonyms[i + 1];
    for (int i = 0; choices[i]; i++)
        if ((synonyms ? strcasecmp : strcmp)(choices[i], meant) == 0)
            return bind_numbers(binding, &(double){i}, 1);
    hr_text list = {0};
    for (int i = 0; choices[i]; i++)
        hr_text_append(&list, "%s\"%s\"", i ? ", " : "", choices[i]);
    hr_error *error = hr_fail(HR_ERROR_ARGUMENT, "`%s` must be one of %s, not \"%s\"",
                              binding->parameter->name, list.failed ? "" : list.data, choice);
    hr_text_free(&list);
    return error;
}

hr_error *hr_binding_init(hr_binding *binding, const hr_parameter *parameter,
                          const hr_argument *argument) {
    *binding = (hr_binding){.parameter = parameter, .edge = -1};
    if (argument->per_sample.node)
        return parameter->flags & HR_PER_SAMPLE
                   ? NULL
                   : hr_fail(HR_ERROR_ARGUMENT, "`%s` must be a constant", parameter->name);
    HR_TRY(check_count(parameter, argument->count));
    binding->count = (int)argument->count;
    bool wants_strings = parameter->type == HR_PARAMETER_STRING;
    if (argument->count && !(wants_strings ? (const void *)argument->strings : argument->numbers))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` takes %s", parameter->name,
                       wants_strings ? "text" : "numbers");
    if (!wants_strings)
        return bind_numbers(binding, argument->numbers, argument->count);
    for (size_t i = 0; i < argument->count; i++)
        HR_TRY(hr_strings_add(&binding->strings, "%s", argument->strings[i]));
    return parameter->choices ? bind_choice(binding, argument->strings[0]) : NULL;
}

void hr_binding_free(hr_binding *binding) {
    free(binding->numbers);
    hr_strings_free(&binding->strings);
}
