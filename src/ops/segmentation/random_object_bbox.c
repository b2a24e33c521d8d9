#include "ops/segmentation/objects.h"
#include "ops/tensor/axes.h"

#include <stdlib.h>

enum { ANCHOR_SHAPE, START_END, BOX };
enum { DRAW_FOREGROUND, DRAW_CLASS, DRAW_OBJECT };

#define LABEL_RANGE .min = INT32_MIN, .max = INT32_MAX

static const hr_parameter foreground_prob = HR_PARAMETER(
    FLOAT, "foreground_prob", "The chance of an object's box. Otherwise it is the whole mask's.",
    HR_PER_SAMPLE, .min = 0, .max = 1, .initial = HR_NUMBERS(1));
static const hr_parameter background = HR_PARAMETER(
    INT, "background",
    "The label that is no object's. The default is 0 or, if that is a class, one below them all.",
    HR_PER_SAMPLE, LABEL_RANGE);
static const hr_parameter classes =
    HR_PARAMETER(INT, "classes", "The labels to choose from. The default is all that the mask has.",
                 HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, LABEL_RANGE);
static const hr_parameter class_weights =
    HR_PARAMETER(FLOAT, "class_weights",
                 "The relative chance of each class. Without `classes`, they are for the labels "
                 "from 0 up, but the background's.",
                 HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, .min = 0, .max = 1e30);
static const hr_parameter ignore_class =
    HR_PARAMETER(BOOL, "ignore_class",
                 "Chooses among all objects alike, not a class first and then one of its objects.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter threshold = HR_PARAMETER(
    INT, "threshold", "The least length of a box, on all axes or on each.", HR_SHAPE_FIELDS);
static const hr_parameter k_largest =
    HR_PARAMETER(INT, "k_largest", "Chooses only among so many of the boxes with the most volume.",
                 .min = 1, .max = INT32_MAX);
static const hr_parameter format = HR_PARAMETER(
    STRING, "format",
    "The outputs: the start and the shape, the start and the end, or those two in one.",
    .choices = HR_CHOICES("anchor_shape", "start_end", "box"));
static const hr_parameter output_class =
    HR_PARAMETER(BOOL, "output_class", "Adds an output: the object's label, or the background's.",
                 .initial = HR_NUMBERS(0), .adds_outputs = 1);

static int64_t count_outputs(const hr_call *call) {
    return 1 + (hr_integer(call, &format) != BOX) + hr_flag(call, &output_class);
}

static bool lists_classes(const hr_call *call) {
    return hr_given(call, &classes) || hr_given(call, &class_weights);
}

static hr_error *check(const hr_call *call) {
    if (hr_flag(call, &ignore_class) && (lists_classes(call) || hr_flag(call, &output_class)))
        return hr_fail(
            HR_ERROR_ARGUMENT,
            "`ignore_class` does not go with `classes`, `class_weights` or `output_class`");
    return NULL;
}

static int count_classes(const hr_call *call) {
    return hr_count(call, hr_given(call, &classes) ? &classes : &class_weights);
}

/* Without `classes`, the labels count from 0, and pass over the background's. */
static int64_t class_label(const hr_call *call, int index) {
    if (hr_given(call, &classes))
        return (int64_t)hr_number_at(call, &classes, index);
    double skipped = hr_number(call, &background);
    return index + (skipped >= 0 && skipped <= index);
}

static hr_error *find_background(const hr_call *call, int64_t *label) {
    int64_t least = 0;
    bool is_class = false;
    *label = (int64_t)hr_number(call, &background);
    for (int i = 0, count = count_classes(call); i < count; i++) {
        is_class |= class_label(call, i) == *label;
        least = class_label(call, i) < least ? class_label(call, i) : least;
    }
    if (is_class && hr_given(call, &background))
        return hr_fail(HR_ERROR_DATA, "`background` must not be among `classes`");
    *label = is_class ? least - 1 : *label;
    return NULL;
}

/* The weight of a label when classes are drawn. */
static double weigh_label(const hr_call *call, int64_t label) {
    double weight = !lists_classes(call);
    for (int i = 0, count = count_classes(call); i < count; i++)
        if (class_label(call, i) == label)
            weight += hr_given(call, &class_weights) ? hr_number_at(call, &class_weights, i) : 1;
    return weight;
}

static int64_t box_volume(const hr_object *object) {
    int64_t volume = 1;
    for (int d = 0; d < HR_MAX_DIMENSIONS && object->end[d]; d++)
        volume *= object->end[d] - object->begin[d];
    return volume;
}

/* By label, and then from the largest down. Ties go by the boxes, so that any sort gives one order.
 */
static int compare_objects(const void *first, const void *second) {
    const hr_object *a = first, *b = second;
    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    return box_volume(a) != box_volume(b) ? (int)(box_volume(b) - box_volume(a))
                                          : memcmp(a, b, sizeof *a);
}

/* Keeps the objects that are large enough, in order, and gives their count. */
static int keep_candidates(const hr_call *call, hr_object *objects, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        bool fits = true;
        for (int d = 0; d < call->inputs[0]->ndim; d++)
            fits &= objects[i].end[d] - objects[i].begin[d] >= hr_number_at(call, &threshold, d);
        objects[i].label = hr_flag(call, &ignore_class) ? 0 : objects[i].label;
        if (fits)
            objects[kept++] = objects[i];
    }
    qsort(objects, (size_t)kept, sizeof *objects, compare_objects);
    return kept;
}

static int find_class_end(const hr_object *objects, int first, int count) {
    int end = first;
    while (end < count && objects[end].label == objects[first].label)
        end++;
    return end;
}

/* Leaves `chosen` alone if there is no object to choose. */
static void choose_object(const hr_call *call, const hr_object *objects, int count,
                          hr_object *chosen) {
    double total = 0;
    for (int first = 0; first < count; first = find_class_end(objects, first, count))
        total += weigh_label(call, objects[first].label);
    double left = hr_random_unit(call->random, DRAW_CLASS) * total;
    for (int first = 0, end; first < count && left >= 0; first = end) {
        double weight = weigh_label(call, objects[first].label);
        end = find_class_end(objects, first, count);
        int choices = hr_given(call, &k_largest) ? hr_min(end - first, hr_integer(call, &k_largest))
                                                 : end - first;
        if (weight > 0)
            *chosen = objects[first + hr_random_below(call->random, DRAW_OBJECT, choices)];
        left -= weight;
    }
}

static hr_error *write_box(const hr_call *call, const hr_object *object, int ndim) {
    const int form = hr_integer(call, &format);
    int32_t box[2 * HR_MAX_DIMENSIONS];
    for (int d = 0; d < ndim; d++) {
        box[d] = object->begin[d];
        box[ndim + d] = object->end[d] - (form == ANCHOR_SHAPE ? object->begin[d] : 0);
    }
    HR_TRY(hr_write_numbers(call, 0, HR_INT32, box, HR_INT32, form == BOX ? 2 * ndim : ndim));
    if (form != BOX)
        HR_TRY(hr_write_numbers(call, 1, HR_INT32, box + ndim, HR_INT32, ndim));
    if (!hr_flag(call, &output_class))
        return NULL;
    int last = (int)count_outputs(call) - 1;
    if (object->label != (int32_t)object->label)
        return hr_fail(HR_ERROR_DATA, "the label does not fit in int32");
    return hr_write_scalar(call, last, HR_INT32, (double)object->label);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *mask = call->inputs[0];
    if (!mask->ndim || hr_dtype_is_float(mask->dtype))
        return hr_fail(HR_ERROR_DATA,
                       "expected an array of integer labels, not %d dimensions of %s", mask->ndim,
                       hr_dtype_name(mask->dtype));
    if (hr_given(call, &class_weights) && hr_count(call, &class_weights) != count_classes(call))
        return hr_fail(HR_ERROR_DATA, "`class_weights` must have a value for each of `classes`");
    HR_TRY(hr_check_value_count(call, &threshold, mask->ndim));
    hr_object chosen = {0}, *objects;
    int count;
    HR_TRY(find_background(call, &chosen.label));
    for (int d = 0; d < mask->ndim; d++)
        chosen.end[d] = (int32_t)mask->shape[d];
    if (hr_random_unit(call->random, DRAW_FOREGROUND) < hr_number(call, &foreground_prob)) {
        HR_TRY(hr_find_objects(mask, chosen.label, &objects, &count));
        choose_object(call, objects, keep_candidates(call, objects, count), &chosen);
        free(objects);
    }
    return write_box(call, &chosen, mask->ndim);
}

const hr_operator hr_op_segmentation_random_object_bbox = {
    .name = "segmentation.random_object_bbox",
    .help = "Gives the box of a random object in each mask: elements of one label that are joined "
            "through their faces. Without one, it gives the whole mask's.",
    .devices = HR_ON_CPU,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM | HR_OP_READS_DATA,
    .parameters =
        HR_PARAMETERS(&foreground_prob, &background, &classes, &class_weights, &ignore_class,
                      &threshold, &k_largest, &format, &output_class, HR_HINT("cache_objects")),
    .count_outputs = count_outputs,
    .check = check,
    .prepare = prepare,
};
