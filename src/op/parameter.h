/* The parameters that operators declare, and the arguments that a node gives them. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

enum {
    HR_PER_SAMPLE = 1 << 0, /* may be a CPU tensor */
    HR_REQUIRED = 1 << 1,
    HR_IGNORED = 1 << 2,    /* a tuning hint: any value is accepted */
    HR_ANY_NUMBER = 1 << 3, /* may be infinite or NaN */
    HR_SHAPED = 1 << 4,     /* its shape matters, so an array is to be given as a tensor */
    HR_FOR_REPLACEMENTS =
        1 << 5, /* it may be large, and its values are read only for a replacement */
};

enum { HR_ANY_COUNT = INT32_MAX };

typedef struct hr_numbers {
    const double *values;
    int count;
} hr_numbers;

#define HR_NUMBERS(...)                                                                            \
    { (const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}) / sizeof(double) }

/* Its address is its identity. */
typedef struct hr_parameter { // NOLINT(*Padding): HR_PARAMETER relies on the order
    const char *name;
    hr_parameter_type type;
    const char *help;
    unsigned flags;
    int max_count;   /* above 1 for a list */
    double min, max; /* unchecked if equal */
    hr_numbers initial;
    const char *initial_string;
    /* For a string: its values, ending in NULL. The first is the default, and the argument reads as
     * a number, the index. */
    const char *const *choices;
    /* Optional: pairs of another spelling and its choice, ending in NULL. Case is then ignored. */
    const char *const *synonyms;
    int adds_outputs; /* if a flag is set, or for each value of a list */
} hr_parameter;

/* The arguments after the name are the help, perhaps the flags, and then named fields. */
#define HR_PARAMETER(parameter_type, name, ...)                                                    \
    { name, HR_PARAMETER_##parameter_type, __VA_ARGS__ }
#define HR_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A hint from DALI that Headrace has no use for. */
#define HR_HINT(hint_name)                                                                         \
    &(const hr_parameter) {                                                                        \
        .name = (hint_name), .type = HR_PARAMETER_FLOAT, .flags = HR_IGNORED,                      \
        .help = "Accepted and ignored."                                                            \
    }

/* A checked argument. */
typedef struct hr_binding {
    const hr_parameter *parameter;
    double *numbers;
    hr_strings strings;
    int count;
    int edge; /* for a per-sample argument: its index among the node's edges; otherwise -1 */
} hr_binding;

typedef struct hr_bindings {
    hr_binding *items;
    int count;
} hr_bindings;

/* Checks and copies an argument. `binding` is zeroed, and must be freed even after a failure. */
hr_error *hr_binding_init(hr_binding *binding, const hr_parameter *parameter,
                          const hr_argument *argument);
void hr_binding_free(hr_binding *binding);
/* Checks one sample of a per-sample argument. */
hr_error *hr_parameter_check_sample(const hr_parameter *parameter, const hr_tensor *sample);

static inline const hr_binding *hr_bindings_find(const hr_bindings *bindings,
                                                 const hr_parameter *parameter) {
    for (int i = 0; i < bindings->count; i++)
        if (bindings->items[i].parameter == parameter)
            return &bindings->items[i];
    return NULL;
}
