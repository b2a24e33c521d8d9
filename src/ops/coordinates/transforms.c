/* Affine transforms of n dimensions, as float32 matrices of n rows and n + 1 columns. */
#include "kernels/colour/linear.h"
#include "kernels/convert.h"
#include "op/operator.h"

#define VECTOR .max_count = HR_MAX_COMPONENTS
#define BOUND(name, help, otherwise)                                                               \
    HR_PARAMETER(FLOAT, name, help, HR_PER_SAMPLE, VECTOR, .initial = HR_NUMBERS(otherwise))
#define MAKER                                                                                      \
    .kind = HR_KIND_HOST, .devices = HR_ON_CPU, .max_inputs = 1, .outputs = 1,                     \
    .inputs = HR_INPUTS({HR_HOST_DATA, .takes_frames = true})

static const hr_parameter reverse_order = HR_PARAMETER(
    BOOL, "reverse_order", "An input transform is applied after this one, not before it.",
    .initial = HR_NUMBERS(0));
static const hr_parameter reverse_inputs = HR_PARAMETER(
    BOOL, "reverse_order", "The last input is applied first.", .initial = HR_NUMBERS(0));
static const hr_parameter center = HR_PARAMETER(
    FLOAT, "center", "The point that stays. The default is the origin.", HR_PER_SAMPLE, VECTOR);
static const hr_parameter offset =
    HR_PARAMETER(FLOAT, "offset", "Is added to a point.", HR_PER_SAMPLE | HR_REQUIRED, VECTOR);
static const hr_parameter scale = HR_PARAMETER(
    FLOAT, "scale", "One factor, or one for each dimension.", HR_PER_SAMPLE | HR_REQUIRED, VECTOR);
static const hr_parameter ndim =
    HR_PARAMETER(INT, "ndim", "The dimensions, where nothing else gives them.", .min = 1,
                 .max = HR_MAX_COMPONENTS);
static const hr_parameter angle =
    HR_PARAMETER(FLOAT, "angle", "In degrees, from x towards y.", HR_PER_SAMPLE | HR_REQUIRED);
static const hr_parameter axis = HR_PARAMETER(FLOAT, "axis", "What to turn about, in 3 dimensions.",
                                              HR_PER_SAMPLE, .max_count = 3);
static const hr_parameter shear =
    HR_PARAMETER(FLOAT, "shear", "The matrix's entries off the diagonal, row by row: 2 or 6.",
                 HR_PER_SAMPLE, .max_count = 6);
static const hr_parameter angles =
    HR_PARAMETER(FLOAT, "angles", "Instead, the degrees that they are the tangents of.",
                 HR_PER_SAMPLE, .max_count = 6, .min = -90, .max = 90);
static const hr_parameter bounds[] = {BOUND("from_start", "The corner of a box.", 0),
                                      BOUND("from_end", "Its opposite corner.", 1),
                                      BOUND("to_start", "Where the first corner goes.", 0),
                                      BOUND("to_end", "Where the second goes.", 1)};
static const hr_parameter absolute =
    HR_PARAMETER(BOOL, "absolute", "Sorts each start and end, so that nothing is mirrored.",
                 .initial = HR_NUMBERS(0));

typedef struct transform {
    int n;
    double m[HR_MAX_COMPONENTS][HR_MAX_COMPONENTS + 1];
} transform;

static transform identity(int n) {
    transform t = {n};
    for (int i = 0; i < n; i++)
        t.m[i][i] = 1;
    return t;
}

static hr_error *read_transform(const hr_tensor *input, transform *t) {
    if (input->ndim != 2 || input->shape[0] < 1 || input->shape[0] > HR_MAX_COMPONENTS ||
        input->shape[1] != input->shape[0] + 1)
        return hr_fail(HR_ERROR_DATA,
                       "expected a matrix of n rows and n + 1 columns, with n from 1 to %d",
                       HR_MAX_COMPONENTS);
    *t = identity((int)input->shape[0]);
    for (int i = 0; i < t->n * (t->n + 1); i++)
        t->m[i / (t->n + 1)][i % (t->n + 1)] = hr_load_double(input->data, (size_t)i, input->dtype);
    return NULL;
}

/* Composes `t` with the transform in `input`, which is applied first if `comes_first`, or else
 * last. */
static hr_error *take_in(transform *t, const hr_tensor *input, bool comes_first) {
    transform other = {0}, product = {t->n};
    HR_TRY(read_transform(input, &other));
    if (other.n != t->n)
        return hr_fail(HR_ERROR_DATA, "transforms of %d and %d dimensions cannot be combined",
                       other.n, t->n);
    const transform *first = comes_first ? &other : t, *second = comes_first ? t : &other;
    for (int row = 0; row < t->n; row++) {
        product.m[row][t->n] = second->m[row][t->n];
        for (int column = 0; column <= t->n; column++)
            for (int k = 0; k < t->n; k++)
                product.m[row][column] += second->m[row][k] * first->m[k][column];
    }
    *t = product;
    return NULL;
}

static hr_error *write_transform(const hr_call *call, const transform *t) {
    hr_shape_like(
        call->outputs[0],
        &(hr_tensor){.dtype = HR_FLOAT32, .ndim = 2, .shape = {t->n, t->n + 1}, .layout = "**"});
    HR_TRY(hr_allocate_output(call, 0));
    for (int i = 0; i < t->n * (t->n + 1); i++)
        ((float *)call->outputs[0]->data)[i] = (float)t->m[i / (t->n + 1)][i % (t->n + 1)];
    return NULL;
}

static hr_error *finish(const hr_call *call, transform *t) {
    HR_TRY(hr_check_value_count(call, &center, t->n));
    for (int row = 0; row < t->n; row++)
        for (int k = 0; k < t->n; k++)
            t->m[row][t->n] += ((row == k) - t->m[row][k]) * hr_number_at(call, &center, k);
    if (call->input_count)
        HR_TRY(take_in(t, call->inputs[0], !hr_flag(call, &reverse_order)));
    return write_transform(call, t);
}

/* Where the arguments have at most one value each, an input gives the dimensions. */
static int dimensions(const hr_call *call, int most_values) {
    bool follows = most_values <= 1 && call->input_count && call->inputs[0]->ndim;
    return hr_clamp(follows ? (int)call->inputs[0]->shape[0] : most_values, 1, HR_MAX_COMPONENTS);
}

static hr_error *prepare_translation(const hr_call *call, void *job) {
    transform t = identity(dimensions(call, hr_count(call, &offset)));
    for (int i = 0; i < t.n; i++)
        t.m[i][t.n] = hr_number_at(call, &offset, i);
    return finish(call, &t);
}

const hr_operator hr_op_transforms_translation = {
    .name = "transforms.translation",
    .help = "Gives the matrix that moves points, for `warp_affine` or `coord_transform`. Like the "
            "others, it extends the transform in its input, if it has one.",
    .parameters = HR_PARAMETERS(&offset, &reverse_order),
    .prepare = prepare_translation,
    MAKER,
};

static hr_error *prepare_scale(const hr_call *call, void *job) {
    transform t = identity(
        dimensions(call, hr_given(call, &ndim) ? hr_integer(call, &ndim) : hr_count(call, &scale)));
    HR_TRY(hr_check_value_count(call, &scale, t.n));
    for (int i = 0; i < t.n; i++)
        t.m[i][i] = hr_number_at(call, &scale, i);
    return finish(call, &t);
}

const hr_operator hr_op_transforms_scale = {
    .name = "transforms.scale",
    .help = "Gives the matrix that scales points.",
    .parameters = HR_PARAMETERS(&scale, &center, &ndim, &reverse_order),
    .prepare = prepare_scale,
    MAKER,
};

static hr_error *prepare_rotation(const hr_call *call, void *job) {
    transform t = identity(hr_given(call, &axis) ? 3 : 2);
    double u[3] = {0, 0, 1}, radians = hr_number(call, &angle) * (M_PI / 180);
    for (int i = 0; i < 3 && t.n == 3; i++)
        u[i] = hr_number_at(call, &axis, i);
    double length = hypot(hypot(u[0], u[1]), u[2]), c = cos(radians), s = sin(radians) / length;
    if (t.n == 3 && (hr_count(call, &axis) != 3 || !length))
        return hr_fail(HR_ERROR_DATA, "`axis` must have 3 values, not all 0");
    for (int i = 0, n = t.n == 3 ? 3 : 2; i < n; i++)
        for (int k = 0; k < n; k++)
            t.m[i][k] = u[i] / length * u[k] / length * (1 - c) +
                        (i == k ? c : u[3 - i - k] * (k == (i + 1) % 3 ? -s : s));
    return finish(call, &t);
}

const hr_operator hr_op_transforms_rotation = {
    .name = "transforms.rotation",
    .help = "Gives the matrix that turns points.",
    .parameters = HR_PARAMETERS(&angle, &axis, &center, &reverse_order),
    .prepare = prepare_rotation,
    MAKER,
};

static hr_error *prepare_shear(const hr_call *call, void *job) {
    const hr_parameter *given = hr_given(call, &angles) ? &angles : &shear;
    int count = hr_count(call, given);
    HR_TRY(hr_exclusive(call, &shear, &angles));
    if (count != 2 && count != 6)
        return hr_fail(HR_ERROR_ARGUMENT, "`shear` or `angles` must have 2 or 6 values, not %d",
                       count);
    transform t = identity(count == 2 ? 2 : 3);
    for (int i = 0; i < count; i++) {
        int row = i / (t.n - 1), column = i % (t.n - 1);
        double value = hr_number_at(call, given, i);
        t.m[row][column + (column >= row)] = given == &angles ? tan(value * (M_PI / 180)) : value;
    }
    return finish(call, &t);
}

const hr_operator hr_op_transforms_shear = {
    .name = "transforms.shear",
    .help = "Gives the matrix that shears points.",
    .parameters = HR_PARAMETERS(&shear, &angles, &center, &reverse_order),
    .prepare = prepare_shear,
    MAKER,
};

static hr_error *prepare_crop(const hr_call *call, void *job) {
    int most = 0;
    for (int k = 0; k < 4; k++)
        most = hr_max(most, hr_count(call, &bounds[k]));
    transform t = identity(dimensions(call, most));
    for (int i = 0; i < t.n; i++) {
        double v[4];
        for (int k = 0; k < 4; k++) {
            HR_TRY(hr_check_value_count(call, &bounds[k], t.n));
            v[k] = hr_count(call, &bounds[k]) ? hr_number_at(call, &bounds[k], i) : k % 2;
        }
        bool swaps_from = hr_flag(call, &absolute) && v[0] > v[1],
             swaps_to = hr_flag(call, &absolute) && v[2] > v[3];
        t.m[i][i] = (v[3] - v[2]) / (v[1] - v[0]) * (swaps_from == swaps_to ? 1 : -1);
        t.m[i][t.n] = v[2 + swaps_to] - t.m[i][i] * v[swaps_from];
    }
    return finish(call, &t);
}

const hr_operator hr_op_transforms_crop = {
    .name = "transforms.crop",
    .help = "Gives the matrix that takes one box to another.",
    .parameters =
        HR_PARAMETERS(&bounds[0], &bounds[1], &bounds[2], &bounds[3], &absolute, &reverse_order),
    .prepare = prepare_crop,
    MAKER,
};

static hr_error *prepare_combine(const hr_call *call, void *job) {
    transform t = {0};
    HR_TRY(read_transform(call->inputs[0], &t));
    for (int i = 1; i < call->input_count; i++)
        HR_TRY(take_in(&t, call->inputs[i], hr_flag(call, &reverse_inputs)));
    return write_transform(call, &t);
}

const hr_operator hr_op_transforms_combine = {
    .name = "transforms.combine",
    .help = "Gives the matrix that applies its inputs in turn.",
    .devices = HR_ON_CPU,
    .min_inputs = 2,
    .max_inputs = HR_MAX_EDGES - 1,
    .outputs = 1,
    .inputs = HR_INPUTS({HR_HOST_DATA, .takes_frames = true}),
    .kind = HR_KIND_HOST,
    .parameters = HR_PARAMETERS(&reverse_inputs),
    .prepare = prepare_combine,
};
