/* Translating the arguments that Headrace's operators take differently from DALI's. */
#include "base/portable.h"
#include "saving/dali.h"

static bool has_parameter(int operator_index, const char *name) {
    hr_parameter_info info = {sizeof info};
    for (int i = 0; hr_describe_parameter(operator_index, i, &info); i++)
        if (strcmp(info.name, name) == 0)
            return true;
    return false;
}

static json_t *first_of(const json_t *object, const char *name) {
    return json_array_get(json_object_get(object, name), 0);
}

/* Copies the arguments to `kept`, except for DALI's internal ones and those that only tell DALI how
 * to take fed data. */
static void keep_arguments(hr_translation *t, const hr_dali_operator *op, int index, bool is_source,
                           json_t *kept) {
    json_t *value;
    const char *name;
    json_object_foreach(op->arguments, name, value) {
        json_t *first = json_array_get(value, 0);
        bool is_unset = strcmp(name, "dtype") == 0 && json_integer_value(first) < 0;
        bool is_note = *name == '_' || !strcmp(name, "device") || !strcmp(name, "preserve_name");
        if (is_note || is_unset || (is_source && !has_parameter(index, name)))
            continue;
        if (strcmp(name, "seed") == 0 && json_integer_value(first) > 0)
            json_integer_set(first, json_integer_value(first) % ((json_int_t)1 << 53));
        t->is_out_of_memory |= json_object_set(kept, name, value);
    }
}

/* DALI's file does not give the shape of a variable-length feature's rows, so such a feature is
 * read as 1-D. */
static hr_error *spread_features(hr_translation *t, json_t *arguments) {
    static const hr_dtype types[] = {HR_INT64, HR_UINT8, HR_FLOAT32};
    json_t *features = json_object_get(arguments, "features");
    json_t *spread = json_pack("{s[]s[]s[]s[]}", "feature_dtypes", "feature_ndims",
                               "feature_shapes", "feature_defaults");
    json_t *shapes = json_object_get(spread, "feature_shapes");
    bool is_known = true, failed = false;
    for (size_t i = 0; i < json_array_size(features); i++) {
        const json_t *feature = json_array_get(features, i), *type = first_of(feature, "type");
        size_t kind = (size_t)json_integer_value(type), before = json_array_size(shapes);
        if (!(is_known = type && kind < HR_COUNT_OF(types)))
            break;
        bool is_text = types[kind] == HR_UINT8;
        json_t *shape = json_object_get(feature, "shape"),
               *filler = first_of(feature, "default_value");
        if (!is_text && !json_integer_value(first_of(feature, "has_shape")))
            failed |= json_array_append_new(shapes, json_integer(-1));
        else if (!is_text && shape)
            failed |= json_array_extend(shapes, shape);
        json_int_t rank = (json_int_t)(json_array_size(shapes) - before);
        failed |= json_array_append_new(json_object_get(spread, "feature_dtypes"),
                                        json_integer(types[kind]));
        failed |=
            json_array_append_new(json_object_get(spread, "feature_ndims"), json_integer(rank));
        failed |= json_array_append_new(json_object_get(spread, "feature_defaults"),
                                        filler && !is_text ? json_incref(filler) : json_integer(0));
    }
    json_object_del(arguments, "features");
    t->is_out_of_memory |= failed | json_object_update_new(arguments, spread);
    return is_known ? NULL : hr_fail(HR_ERROR_DATA, "a feature has a type that is not known");
}

hr_error *hr_translate_arguments(hr_translation *t, const hr_dali_operator *op, int index,
                                 bool is_experimental, json_t *arguments) {
    hr_operator_info info = {sizeof info};
    hr_describe_operator(index, &info);
    keep_arguments(t, op, index, strcmp(info.name, "external_source") == 0, arguments);
    /* In DALI 1.x, the decoders that are not experimental ignore an image's orientation. */
    if (!is_experimental && has_parameter(index, "adjust_orientation") &&
        !json_object_get(arguments, "adjust_orientation"))
        t->is_out_of_memory |=
            json_object_set_new(arguments, "adjust_orientation", json_pack("[i]", 0));
    bool reshapes = strcmp(info.name, "reshape") == 0 || strcmp(info.name, "reinterpret") == 0;
    if (reshapes && json_array_size(op->inputs) == 2 && !json_object_get(arguments, "shape")) {
        t->is_out_of_memory |= json_object_set_new(
            arguments, "shape", json_pack("{sO}", "edge", json_array_get(op->inputs, 1)));
        json_array_remove(op->inputs, 1);
    }
    return strcmp(info.name, "readers.tfrecord") == 0 ? spread_features(t, arguments) : NULL;
}
