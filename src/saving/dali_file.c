#include "formats/protobuf.h"
#include "saving/dali.h"

#include <stdlib.h>

/* The numbers of the fields of DALI's messages. */
enum { THREADS = 1, BATCH_SIZE, OPERATORS = 5, OLD_INPUTS, OUTPUTS, GPU, SEED };
enum { SCHEMA = 1, OPERATOR_INPUTS, OPERATOR_OUTPUTS, ARGUMENTS, INSTANCE };
enum { NAME = 1, DEVICE, IS_ARGUMENT, ARGUMENT_NAME, DTYPE, NDIM, LAYOUT };
enum { FLOATS = 3, INTEGERS, STRINGS, FLAGS, ELEMENTS };

static int64_t integer_of(hr_message message, uint64_t number, int64_t otherwise) {
    hr_field field;
    uint64_t value;
    if (!hr_find_field(&message, number, &field))
        return otherwise;
    message = hr_inside(message, field);
    return hr_next_varint(&message, &value) ? (int64_t)value : otherwise;
}

/* A new string, which is empty if the field is missing or is not text. */
static json_t *text_of(hr_message message, uint64_t number) {
    hr_field field;
    bool is_there = hr_find_field(&message, number, &field);
    json_t *text = is_there ? json_stringn((const char *)field.bytes.data, field.bytes.size) : NULL;
    *message.is_damaged |= is_there && !text;
    return text ? text : json_string("");
}

static void set_named(hr_translation *t, json_t *object, json_t *name, json_t *value) {
    t->is_out_of_memory |= json_object_set_new(object, json_string_value(name), value);
    json_decref(name);
}

static void read_plain_values(hr_translation *t, hr_message argument, json_t *values) {
    for (hr_field field; hr_next_field(&argument, &field);) {
        hr_message inner = hr_inside(argument, field);
        uint64_t integer;
        float real;
        if (field.number == STRINGS)
            t->is_out_of_memory |= json_array_append_new(values, hr_json_of_text(field.bytes));
        while ((field.number == INTEGERS || field.number == FLAGS) &&
               hr_next_varint(&inner, &integer))
            t->is_out_of_memory |= json_array_append_new(values, json_integer((json_int_t)integer));
        for (size_t at = 0; field.number == FLOATS && at + sizeof real <= field.bytes.size;
             at += sizeof real) {
            memcpy(&real, field.bytes.data + at, sizeof real);
            t->is_out_of_memory |= json_array_append_new(values, hr_json_of_number(real));
        }
    }
}

/* A TFRecord feature is an element with named parts, and becomes an object. */
static void read_element(hr_translation *t, hr_message element, json_t *values) {
    json_t *parts = NULL;
    read_plain_values(t, element, values);
    for (hr_field field; hr_find_field(&element, ELEMENTS, &field);) {
        json_t *part = json_array();
        read_plain_values(t, hr_inside(element, field), part);
        parts = parts ? parts : json_object();
        set_named(t, parts, text_of(hr_inside(element, field), NAME), part);
    }
    t->is_out_of_memory |= parts && json_array_append_new(values, parts);
}

/* A new list. An argument that is a list has its values one level down, each in an element. */
static json_t *values_of(hr_translation *t, hr_message argument) {
    json_t *values = json_array();
    read_plain_values(t, argument, values);
    for (hr_field field; hr_find_field(&argument, ELEMENTS, &field);)
        read_element(t, hr_inside(argument, field), values);
    return values;
}

/* A new reference to the edge of a tensor, on the device that the message asks for. */
static hr_error *find_tensor(hr_translation *t, hr_message port, json_t **edge) {
    json_t *name = text_of(port, NAME), *device = text_of(port, DEVICE);
    json_t *found = json_object_get(t->values, json_string_value(name));
    hr_error *error = NULL;
    if (!name || !device)
        error = hr_out_of_memory();
    else if (!found)
        error = hr_fail(HR_ERROR_DATA, "no operator makes \"%s\"", json_string_value(name));
    else
        *edge = hr_emit_transfer(t, found, json_string_value(device));
    json_decref(name);
    json_decref(device);
    return error;
}

static hr_error *read_operator(hr_translation *t, hr_message message, hr_dali_operator *op) {
    for (hr_field field; hr_next_field(&message, &field);) {
        hr_message part = hr_inside(message, field);
        json_t *value = NULL;
        op->output_count += field.number == OPERATOR_OUTPUTS;
        if (field.number == ARGUMENTS) {
            set_named(t, op->arguments, text_of(part, NAME), values_of(t, part));
        } else if (field.number == OPERATOR_INPUTS) {
            HR_TRY(find_tensor(t, part, &value));
            if (integer_of(part, IS_ARGUMENT, 0))
                set_named(t, op->arguments, text_of(part, ARGUMENT_NAME),
                          json_pack("{so}", "edge", value));
            else
                t->is_out_of_memory |= json_array_append_new(op->inputs, value);
        }
    }
    const char *device =
        json_string_value(json_array_get(json_object_get(op->arguments, "device"), 0));
    op->device = !device                        ? "cpu"
                 : strcmp(device, "gpu") == 0   ? "gpu"
                 : strcmp(device, "mixed") == 0 ? "mixed"
                                                : "cpu";
    return NULL;
}

static hr_error *add_operator(hr_translation *t, hr_message message) {
    json_t *schema = text_of(message, SCHEMA);
    hr_dali_operator op = {json_string_value(schema),
                           NULL,
                           text_of(message, INSTANCE),
                           json_array(),
                           json_object(),
                           json_array()};
    hr_error *error = schema && op.name && op.inputs && op.arguments && op.outputs
                          ? read_operator(t, message, &op)
                          : hr_out_of_memory();
    if (!error && !t->is_damaged && (error = hr_translate_operator(t, &op)))
        error = hr_error_within(error, "DALI's %s", op.schema);
    hr_field field;
    for (size_t i = 0;
         i < json_array_size(op.outputs) && hr_find_field(&message, OPERATOR_OUTPUTS, &field); i++)
        set_named(t, t->values, text_of(hr_inside(message, field), NAME),
                  json_incref(json_array_get(op.outputs, i)));
    json_t *parts[] = {schema, op.name, op.inputs, op.arguments, op.outputs};
    for (size_t i = 0; i < sizeof parts / sizeof(json_t *); i++)
        json_decref(parts[i]);
    return error;
}

static hr_error *add_output(hr_translation *t, hr_message port, json_t *outputs) {
    json_t *edge = NULL;
    HR_TRY(find_tensor(t, port, &edge));
    t->is_out_of_memory |= json_array_append_new(
        outputs,
        json_pack("{sosisiso}", "edge", edge, "dtype", (int)integer_of(port, DTYPE, -1), "ndim",
                  (int)integer_of(port, NDIM, -1), "layout", text_of(port, LAYOUT)));
    return NULL;
}

static hr_error *read_pipeline(hr_translation *t, hr_message pipeline, json_t *outputs) {
    hr_field field;
    hr_message rest = pipeline;
    while (hr_next_field(&rest, &field)) /* a first pass, so that truncation is reported as such */
        if (field.number == OLD_INPUTS)
            return hr_fail(
                HR_ERROR_DATA,
                "it lists its inputs as only very old DALI did; save it again with a later one");
    for (rest = pipeline; !t->is_damaged && hr_find_field(&rest, OPERATORS, &field);)
        HR_TRY(add_operator(t, hr_inside(rest, field)));
    for (rest = pipeline; !t->is_damaged && hr_find_field(&rest, OUTPUTS, &field);)
        HR_TRY(add_output(t, hr_inside(rest, field), outputs));
    /* The GPU's index is written after the outputs, so a file without it may have lost outputs. */
    if (t->is_damaged || !hr_find_field(&pipeline, GPU, &field))
        return hr_fail(HR_ERROR_DATA, "it is DALI's, and is damaged or truncated");
    return NULL;
}

hr_error *hr_translate_dali(hr_bytes file, json_t **document) {
    hr_translation t = {json_array(), json_object()};
    hr_message pipeline = {file, &t.is_damaged};
    json_t *outputs = json_array();
    hr_error *error =
        t.nodes && t.values ? read_pipeline(&t, pipeline, outputs) : hr_out_of_memory();
    int threads = (int)integer_of(pipeline, THREADS, 0), gpu = (int)integer_of(pipeline, GPU, 0);
    int64_t seed = integer_of(pipeline, SEED, -1); /* DALI writes none, or -1, if none was given */
    *document =
        json_pack("{s{sisisisisIsbss}sbsoso}", "options", "batch_size",
                  (int)integer_of(pipeline, BATCH_SIZE, 0), "threads", threads > 0 ? threads : 0,
                  "gpu", gpu >= 0 ? gpu : HR_GPU_CURRENT, "prefetch_depth", 0, "seed",
                  (json_int_t)(seed & INT64_MAX), "fuse", true, "on_error", "raise", "unseeded",
                  seed == -1, "nodes", t.nodes, "outputs", outputs);
    json_decref(t.values);
    return error ? error : *document && !t.is_out_of_memory ? NULL : hr_out_of_memory();
}
