#include "ops/tensor/slicing.h"

#include "kernels/convert.h"
#include "ops/tensor/axes.h"

#include <inttypes.h>

const hr_box_parameters hr_slice_box = HR_DEFINE_BOX_PARAMETERS("");
const hr_parameter hr_slice_axes =
    HR_PARAMETER(INT, "axes", "The axes that the coordinates belong to.", HR_PER_SAMPLE,
                 .max_count = HR_MAX_DIMENSIONS, .initial = HR_NUMBERS(1, 0));
const hr_parameter hr_slice_axis_names = HR_PARAMETER(
    STRING, "axis_names", "The same, as letters of the layout.", .initial_string = "WH");
const hr_parameter hr_normalized_anchor = HR_PARAMETER(
    BOOL, "normalized_anchor", "A floating-point second input is a share of the extent.",
    .initial = HR_NUMBERS(1));
const hr_parameter hr_normalized_shape =
    HR_PARAMETER(BOOL, "normalized_shape", "A floating-point third input is a share of the extent.",
                 .initial = HR_NUMBERS(1));

/* A number for each chosen axis, or none. */
typedef struct coordinates {
    int count;
    bool is_relative;
    bool is_float32; /* products are rounded to float32, as DALI does with arguments */
    double values[HR_MAX_DIMENSIONS];
} coordinates;

typedef struct request {
    coordinates start, end, shape;
    int axis_count, axes[HR_MAX_DIMENSIONS];
} request;

static int count_given(const hr_call *call, const hr_parameter pair[2]) {
    return hr_given(call, &pair[0]) + hr_given(call, &pair[1]);
}

hr_error *hr_check_box(const hr_call *call, const hr_box_parameters *p) {
    HR_TRY(hr_exclusive(call, &p->start[0], &p->start[1]));
    if (count_given(call, p->end) + count_given(call, p->shape) <= 1)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give only one of `%s`, `%s`, `%s` and `%s`", p->end[0].name,
                   p->end[1].name, p->shape[0].name, p->shape[1].name);
}

static coordinates read_pair(const hr_call *call, const hr_parameter pair[2]) {
    bool is_relative = hr_given(call, &pair[1]);
    coordinates c = {hr_count(call, &pair[is_relative]), is_relative, is_relative};
    for (int i = 0; i < c.count; i++) {
        double value = hr_number_at(call, &pair[is_relative], i);
        c.values[i] = is_relative ? (float)fmin(fmax(value, -1e20), 1e20) : value;
    }
    return c;
}

static request read_arguments(const hr_call *call, const hr_box_parameters *p) {
    return (request){read_pair(call, p->start), read_pair(call, p->end), read_pair(call, p->shape)};
}

static hr_error *read_axes(const hr_call *call, const hr_parameter *axes, int ndim, request *r) {
    int listed = hr_count(call, axes);
    r->axis_count = listed ? listed : ndim;
    for (int i = 0; i < r->axis_count; i++) {
        double axis = listed ? fmin(fmax(hr_number_at(call, axes, i), -1000), 1000) : i;
        HR_TRY(hr_resolve_axis((int)axis, ndim, &r->axes[i]));
    }
    return NULL;
}

/* A single value stands for every axis. */
static double in_indices(const coordinates *c, int i, int64_t extent) {
    double indices = c->values[c->count == 1 ? 0 : i] * (c->is_relative ? (double)extent : 1);
    return c->is_float32 ? (float)indices : indices;
}

static hr_error *make_box(const request *r, const hr_tensor *array, hr_box *box) {
    const int counts[] = {r->start.count, r->end.count, r->shape.count};
    for (size_t i = 0; i < HR_COUNT_OF(counts); i++)
        if (counts[i] > 1 && counts[i] != r->axis_count)
            return hr_fail(HR_ERROR_DATA, "there are %d coordinates for %d axes", counts[i],
                           r->axis_count);
    *box = (hr_box){0};
    memcpy(box->end, array->shape, sizeof box->end);
    for (int i = 0; i < r->axis_count; i++) {
        int64_t extent = array->shape[r->axes[i]];
        double begin = in_indices(&r->start, i, extent);
        double end = r->end.count     ? in_indices(&r->end, i, extent)
                     : r->shape.count ? begin + in_indices(&r->shape, i, extent)
                                      : (double)extent;
        if (r->shape.is_relative && r->start.is_relative)
            end = (in_indices(&r->start, i, 1) + in_indices(&r->shape, i, 1)) * (double)extent;
        if (!(fabs(begin) <= INT32_MAX && fabs(end) <= INT32_MAX && begin <= end))
            return hr_fail(HR_ERROR_DATA, "a box cannot run from %g to %g on axis %d", begin, end,
                           r->axes[i]);
        box->begin[r->axes[i]] = llround(begin);
        box->end[r->axes[i]] = llround(end);
    }
    return NULL;
}

hr_error *hr_read_box(const hr_call *call, const hr_box_parameters *parameters,
                      const hr_parameter *axes, const hr_tensor *array, hr_box *box) {
    request r = read_arguments(call, parameters);
    HR_TRY(read_axes(call, axes, array->ndim, &r));
    return make_box(&r, array, box);
}

hr_error *hr_check_slice(const hr_call *call) {
    const hr_box_parameters *p = &hr_slice_box;
    int named =
        count_given(call, p->start) + count_given(call, p->end) + count_given(call, p->shape);
    if (call->input_count == 2 || (call->input_count == 3 && named))
        return hr_fail(HR_ERROR_ARGUMENT,
                       "give the start and the shape either as two inputs or as arguments");
    return hr_check_box(call, p);
}

static hr_error *read_input(const hr_tensor *input, bool is_normalized, coordinates *c) {
    if (hr_tensor_elements(input) > HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_DATA, "a start or a shape has over %d values", HR_MAX_DIMENSIONS);
    c->count = (int)hr_tensor_elements(input);
    c->is_relative = is_normalized && hr_dtype_is_float(input->dtype);
    for (int i = 0; i < c->count; i++)
        c->values[i] = hr_load_double(input->data, (size_t)i, input->dtype);
    return NULL;
}

static hr_error *read_slice_axes(const hr_call *call, const hr_tensor *array, request *r) {
    bool is_named = hr_given(call, &hr_slice_axis_names);
    if (!is_named && (hr_given(call, &hr_slice_axes) || !array->layout[0]))
        return read_axes(call, &hr_slice_axes, array->ndim, r);
    const char *letters = hr_string(call, &hr_slice_axis_names);
    r->axis_count = (int)strnlen(letters, HR_MAX_DIMENSIONS);
    for (int i = 0; i < r->axis_count; i++)
        HR_TRY(hr_find_axis(array, letters[i], &r->axes[i]));
    return NULL;
}

hr_error *hr_read_slice(const hr_call *call, const hr_tensor *array, hr_box *box) {
    request r = read_arguments(call, &hr_slice_box);
    if (call->input_count == 3) {
        HR_TRY(read_input(call->inputs[1], hr_flag(call, &hr_normalized_anchor), &r.start));
        HR_TRY(read_input(call->inputs[2], hr_flag(call, &hr_normalized_shape), &r.shape));
    }
    HR_TRY(read_slice_axes(call, array, &r));
    return make_box(&r, array, box);
}

static hr_error *check_extension(const hr_box *box, const hr_tensor *array) {
    enum { FURTHEST = 1 << 29 }; /* so that the kernels' indices fit in an int */
    for (int d = 0; d < array->ndim; d++) {
        if (!array->shape[d] && box->begin[d] < box->end[d])
            return hr_fail(HR_ERROR_DATA, "axis %d is empty, so it has no edge to continue", d);
        if (box->begin[d] < -FURTHEST || box->end[d] > FURTHEST || array->shape[d] > FURTHEST)
            return hr_fail(HR_ERROR_DATA, "axis %d is continued past the limit of %d", d, FURTHEST);
    }
    return NULL;
}

hr_error *hr_fit_box(hr_box *box, const hr_tensor *array, hr_bounds_policy policy) {
    if (policy >= HR_BOUNDS_EXTEND)
        return check_extension(box, array);
    for (int d = 0; policy != HR_BOUNDS_PAD && d < array->ndim; d++) {
        int64_t extent = array->shape[d];
        if (policy == HR_BOUNDS_ERROR && (box->begin[d] < 0 || box->end[d] > extent))
            return hr_fail(HR_ERROR_DATA,
                           "the box from %" PRId64 " to %" PRId64
                           " reaches outside axis %d, whose extent is %" PRId64,
                           box->begin[d], box->end[d], d, extent);
        box->begin[d] = hr_saturate(box->begin[d], 0, extent);
        box->end[d] = hr_saturate(box->end[d], 0, extent);
    }
    return NULL;
}
