#include "formats/caffe/records.h"
#include "kernels/convert.h"
#include "ops/readers/caffe/database_set.h"

#include <inttypes.h>
#include <math.h>

enum { SINGLE, SPARSE, DENSE, WEIGHTED, NO_LABEL };

static const hr_parameter label_type = HR_PARAMETER(
    INT, "label_type",
    "0 is one number, 2 is a vector, and 4 is no label. 1 is a list of classes, and gives a vector "
    "with 1 at each, and then the list. 3 is such a list and a list of weights, and gives a vector "
    "with the weight at each class, and then the weights.",
    .min = SINGLE, .max = NO_LABEL, .initial = HR_NUMBERS(SINGLE));
static const hr_parameter num_labels =
    HR_PARAMETER(INT, "num_labels", "The number of classes, for a `label_type` of 1 or 3.",
                 .min = 0, .max = INT32_MAX, .initial = HR_NUMBERS(1));
static const hr_parameter additional_inputs = HR_PARAMETER(
    INT, "additional_inputs", "How many tensors follow the label. Each is a 1-D output.", .min = 0,
    .max = HR_MAX_OUTPUTS, .initial = HR_NUMBERS(0));
static const hr_parameter bbox =
    HR_PARAMETER(BOOL, "bbox", "Adds a last output: the record's last tensor, a box of four int32.",
                 .initial = HR_NUMBERS(0), .adds_outputs = 1);

static int64_t count_outputs(const hr_call *call) {
    int type = hr_integer(call, &label_type);
    int labels = type == NO_LABEL ? 0 : type == SPARSE || type == WEIGHTED ? 2 : 1;
    return hr_flag(call, &hr_image_available) + labels + hr_integer(call, &additional_inputs) +
           hr_flag(call, &bbox);
}

static hr_error *check(const hr_call *call) {
    if (count_outputs(call))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "without an image and a label, there is nothing to read");
}

/* A sample whose tensors are being made into outputs. */
typedef struct sample {
    const hr_call *call;
    hr_bytes tensors[HR_MAX_OUTPUTS];
    int next_tensor, next_output;
} sample;

/* Tensors to spare are left unread, unless they leave in doubt which ones are meant: a box is the
 * last, and after a list of classes DALI passes over one. */
static hr_error *find_tensors(sample *s, hr_bytes record) {
    bool is_sparse = hr_integer(s->call, &label_type) == SPARSE;
    size_t count, needed = (size_t)count_outputs(s->call) - is_sparse;
    HR_TRY(hr_caffe2_find_tensors(record, s->tensors, HR_MAX_OUTPUTS, &count));
    if (count == needed || (count > needed && !is_sparse && !hr_flag(s->call, &bbox)))
        return NULL;
    return hr_fail(HR_ERROR_DATA, "the record has %zu tensor(s), but the arguments call for %zu",
                   count, needed);
}

static hr_error *take_numbers(sample *s, const char *what, hr_tensor *numbers) {
    hr_error *error =
        hr_caffe2_read_numbers(s->tensors[s->next_tensor++], hr_call_allocator(s->call), numbers);
    return error ? hr_error_within(error, "%s", what) : NULL;
}

static void give(sample *s, hr_tensor array) {
    hr_give_output(s->call, s->next_output++, array);
}

/* Gives a vector with a value for every class. `weights` may be NULL. */
static hr_error *give_spread(sample *s, const hr_tensor *classes, const hr_tensor *weights) {
    int count = hr_integer(s->call, &num_labels);
    hr_tensor *vector = s->call->outputs[s->next_output];
    give(s, (hr_tensor){.dtype = weights ? HR_FLOAT32 : classes->dtype, 1, {count}});
    HR_TRY(hr_allocate_output(s->call, s->next_output - 1));
    for (size_t i = 0; i < (size_t)count; i++)
        hr_store_double(vector->data, i, vector->dtype, 0);
    for (size_t i = 0; i < (size_t)classes->shape[0]; i++) {
        double place = hr_load_double(classes->data, i, classes->dtype);
        if (!(place >= 0 && place < count) || place != floor(place))
            return hr_fail(HR_ERROR_DATA, "the label has class %.10g, but `num_labels` is %d",
                           place, count);
        hr_store_double(vector->data, (size_t)place, vector->dtype,
                        weights ? ((const float *)weights->data)[i] : 1);
    }
    return NULL;
}

static hr_error *give_labels(sample *s, int type) {
    hr_tensor labels, weights;
    HR_TRY(take_numbers(s, "the label", &labels));
    if (type == SINGLE && labels.shape[0] != 1)
        return hr_fail(HR_ERROR_DATA, "the label has %" PRId64 " numbers, but `label_type` is 0",
                       labels.shape[0]);
    if (type == SPARSE)
        HR_TRY(give_spread(s, &labels, NULL));
    if (type == WEIGHTED) {
        HR_TRY(take_numbers(s, "the label's weights", &weights));
        if (weights.dtype != HR_FLOAT32 || weights.shape[0] != labels.shape[0])
            return hr_fail(HR_ERROR_DATA, "the label lacks a float32 weight for each class");
        HR_TRY(give_spread(s, &labels, &weights));
    }
    give(s, type == WEIGHTED ? weights : labels);
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    sample s = {call};
    hr_bytes record;
    hr_tensor array;
    HR_TRY(hr_read_from_database_set(call, &record));
    HR_TRY(find_tensors(&s, record));
    if (hr_flag(call, &hr_image_available)) {
        HR_TRY(hr_caffe2_read_image(s.tensors[s.next_tensor++], &array));
        give(&s, array);
    }
    if (hr_integer(call, &label_type) != NO_LABEL)
        HR_TRY(give_labels(&s, hr_integer(call, &label_type)));
    for (int i = 0; i < hr_integer(call, &additional_inputs); i++) {
        HR_TRY(take_numbers(&s, "an additional input", &array));
        give(&s, array);
    }
    if (!hr_flag(call, &bbox))
        return NULL;
    HR_TRY(take_numbers(&s, "the box", &array));
    if (array.dtype != HR_INT32 || array.shape[0] != 4)
        return hr_fail(HR_ERROR_DATA, "the box is not four int32");
    give(&s, array);
    return NULL;
}

const hr_operator hr_op_readers_caffe2 = {
    .name = "readers.caffe2",
    .help = "Reads Caffe2's TensorProtos records from LMDB databases without end, and gives each "
            "one's image and its label.",
    .devices = HR_ON_CPU,
    .outputs = 1, /* at least */
    .count_outputs = count_outputs,
    .parameters = HR_PARAMETERS(&hr_database_paths, &hr_image_available, &label_type, &num_labels,
                                &additional_inputs, &bbox, HR_READER_PARAMETERS),
    .check = check,
    .create = hr_create_database_set,
    .destroy = hr_destroy_database_set,
    .prepare = prepare,
    HR_READER,
};
