/* DALI's operators, in Headrace's terms. Most differ only in how their names are spelt. */
#include "base/portable.h"
#include "saving/dali.h"

#include <ctype.h>
#include <stdlib.h>

enum { NAME_BYTES = 96, MOST_NESTING = 32 };

static json_t *last_node(const hr_translation *t) {
    return json_array_get(t->nodes, json_array_size(t->nodes) - 1);
}

json_t *hr_emit(hr_translation *t, const char *op, const char *device, json_t *inputs,
                json_t *arguments) {
    t->is_out_of_memory |=
        json_array_append_new(t->nodes, json_pack("{sssssoso}", "op", op, "device", device,
                                                  "inputs", inputs, "arguments", arguments));
    return json_pack("[Ii]", (json_int_t)json_array_size(t->nodes), 0);
}

json_t *hr_emit_transfer(hr_translation *t, json_t *edge, const char *device) {
    json_t *node =
        json_array_get(t->nodes, (size_t)json_integer_value(json_array_get(edge, 0)) - 1);
    const char *place = json_string_value(json_object_get(node, "device"));
    bool wants_host = strcmp(device, "cpu") == 0;
    if (!place || (strcmp(place, "cpu") == 0) == wants_host)
        return json_incref(edge);
    return hr_emit(t, "transfer", wants_host ? "cpu" : "gpu", json_pack("[O]", edge),
                   json_object());
}

static hr_error *give(hr_translation *t, const hr_dali_operator *op, json_t *edge) {
    return json_array_append_new(op->outputs, edge) ? hr_out_of_memory() : NULL;
}

/* Names the node that was added last, which is to give the operator's result. */
static void name_last(hr_translation *t, const hr_dali_operator *op) {
    if (json_string_length(op->name))
        t->is_out_of_memory |= json_object_set(last_node(t), "name", op->name);
}

static json_t *emit_constant(hr_translation *t, json_t *value, hr_dtype dtype) {
    return hr_emit(t, "_constant", "cpu", json_array(),
                   json_pack("{s[o]s[i]}", "values", value, "dtype", dtype));
}

static json_t *emit_negation(hr_translation *t, json_t *edge) {
    json_t *zero = emit_constant(t, json_integer(0), HR_INT32);
    return hr_emit(t, "_arithmetic", "cpu", json_pack("[Oo]", edge, zero),
                   json_pack("{s[s]}", "operation", "=="));
}

static int find_word(const char *const *words, size_t count, size_t step, const char *text,
                     size_t length) {
    for (size_t i = 0; i < count; i += step)
        if (strlen(words[i]) == length && strncmp(words[i], text, length) == 0)
            return (int)i;
    return -1;
}

static hr_error *fail_expression(void) {
    return hr_fail(HR_ERROR_DATA, "its expression is damaged, or nested over %d deep",
                   MOST_NESTING);
}

/* "&N" is an input, and "$N:TYPE" a constant. */
static hr_error *read_operand(hr_translation *t, const hr_dali_operator *op, const char **text,
                              json_t **edge) {
    static const char *const types[] = {"uint8", "uint16", "uint32",  "uint64",  "int8",    "int16",
                                        "int32", "int64",  "float16", "float32", "float64", "bool"};
    bool is_input = **text == '&';
    size_t index = strtoul(*text + 1, (char **)text, 10);
    if (is_input)
        return (*edge = json_incref(json_array_get(op->inputs, index))) ? NULL : fail_expression();
    *text += **text == ':';
    size_t length = strcspn(*text, " )");
    int dtype = find_word(types, HR_COUNT_OF(types), 1, *text, length);
    bool is_real = dtype >= HR_FLOAT16 && dtype <= HR_FLOAT64;
    json_t *value = json_array_get(
        json_object_get(op->arguments, is_real ? "real_constants" : "integer_constants"), index);
    if (dtype < 0 || !value)
        return fail_expression();
    *text += length;
    *edge = emit_constant(t, json_incref(value), (hr_dtype)dtype);
    return NULL;
}

/* Reads an expression such as "mul(&0 $0:float32)". A function that is not listed has the same name
 * in Headrace. */
static hr_error *read_expression(hr_translation *t, const hr_dali_operator *op, const char **text,
                                 int depth, json_t **edge) {
    static const char *const functions[] = {
        "minus", "negate", "add", "+",  "sub",    "-", "mul",    "*",  "div",    "//",
        "fdiv",  "/",      "pow", "**", "bitand", "&", "bitor",  "|",  "bitxor", "^",
        "eq",    "==",     "neq", "!=", "lt",     "<", "leq",    "<=", "gt",     ">",
        "geq",   ">=",     "mod", "%",  "bitnot", "~", "lshift", "<<", "rshift", ">>"};
    if (**text == '&' || **text == '$')
        return read_operand(t, op, text, edge);
    const char *name = *text;
    size_t length = strcspn(name, "( )");
    int found = find_word(functions, HR_COUNT_OF(functions), 2, *text, length);
    if ((*text)[length] != '(' || depth == MOST_NESTING)
        return fail_expression();
    json_t *operands = json_array();
    hr_error *error = NULL;
    for (*text += length + 1; !error && *(*text += strspn(*text, " ")) != ')';) {
        json_t *operand = NULL;
        error = read_expression(t, op, text, depth + 1, &operand);
        t->is_out_of_memory |= !error && json_array_append_new(operands, operand);
    }
    if (error) {
        json_decref(operands);
        return error;
    }
    ++*text;
    *edge = hr_emit(t, "_arithmetic", op->device, operands,
                    found < 0 ? json_pack("{s[s%]}", "operation", name, length)
                              : json_pack("{s[s]}", "operation", functions[found + 1]));
    return NULL;
}

static hr_error *translate_arithmetic(hr_translation *t, const hr_dali_operator *op) {
    const char *text =
        json_string_value(json_array_get(json_object_get(op->arguments, "expression_desc"), 0));
    json_t *edge = NULL;
    if (!text || !isalpha((unsigned char)*text))
        return fail_expression();
    HR_TRY(read_expression(t, op, &text, 0, &edge));
    name_last(t, op);
    return give(t, op, edge);
}

static hr_error *translate_constant(hr_translation *t, const hr_dali_operator *op) {
    json_t *given = op->arguments, *reals = json_object_get(given, "fdata");
    json_t *values = reals ? reals : json_object_get(given, "idata"),
           *shape = json_object_get(given, "shape");
    json_t *arguments =
        json_pack("{sO*sO*sO*s[i]}", "values", values, "shape", shape, "layout",
                  json_object_get(given, "layout"), "dtype", reals ? HR_FLOAT32 : HR_INT32);
    if (json_object_get(given, "dtype"))
        t->is_out_of_memory |= json_object_set(arguments, "dtype", json_object_get(given, "dtype"));
    if (!shape && json_array_size(values) > 1)
        t->is_out_of_memory |= json_object_set_new(
            arguments, "shape", json_pack("[I]", (json_int_t)json_array_size(values)));
    return give(t, op, hr_emit(t, "_constant", "cpu", json_array(), arguments));
}

/* A copy usually needs no node, since each consumer moves its input to the right device. It gets
 * one only if the user named it, because that name may be an output's. */
static hr_error *translate_copy(hr_translation *t, const hr_dali_operator *op) {
    json_t *input = json_array_get(op->inputs, 0);
    const char *name = json_string_value(op->name);
    if (!input)
        return hr_fail(HR_ERROR_DATA, "it has no input");
    if (!*name || strncmp(name, "__", 2) == 0)
        return give(t, op, json_incref(input));
    json_t *inputs = json_pack("[o]", hr_emit_transfer(t, input, op->device));
    json_t *edge = hr_emit(t, "copy", op->device, inputs, json_object());
    name_last(t, op);
    return give(t, op, edge);
}

static hr_error *translate_not(hr_translation *t, const hr_dali_operator *op) {
    json_t *input = json_array_get(op->inputs, 0);
    return input ? give(t, op, emit_negation(t, input)) : hr_fail(HR_ERROR_DATA, "it has no input");
}

/* Each branch gets a copy that lacks the other's samples. */
static hr_error *translate_split(hr_translation *t, const hr_dali_operator *op) {
    json_t *predicate = json_object_get(json_object_get(op->arguments, "predicate"), "edge");
    if (!predicate)
        return hr_fail(HR_ERROR_DATA, "it has no predicate");
    for (int side = 0; side < 2; side++) {
        json_t *condition = side ? emit_negation(t, predicate) : json_incref(predicate);
        json_t *edge = hr_emit(t, "_subscript", op->device, json_incref(op->inputs), json_object());
        t->is_out_of_memory |= json_object_set_new(last_node(t), "condition", condition);
        HR_TRY(give(t, op, edge));
    }
    return NULL;
}

/* As in Python, a fed video is a source for the file, a source for the frames at which its
 * sequences start, and a decoder. */
static hr_error *translate_video_input(hr_translation *t, const hr_dali_operator *op) {
    const char *policy = json_string_value(
        json_array_get(json_object_get(op->arguments, "last_sequence_policy"), 0));
    bool pads = policy && strcmp(policy, "pad") == 0;
    if (policy && !pads && strcmp(policy, "partial") != 0)
        return hr_fail(HR_ERROR_DATA, "`last_sequence_policy` must be \"partial\" or \"pad\"");
    if (!json_string_length(op->name))
        return hr_fail(HR_ERROR_DATA, "it has no name to be fed by");
    json_t *file = hr_emit(t, "external_source", "cpu", json_array(),
                           json_pack("{s[i]s[i]}", "dtype", HR_UINT8, "ndim", 1));
    name_last(t, op);
    json_t *starts = hr_emit(t, "external_source", "cpu", json_array(), json_object());
    t->is_out_of_memory |= json_object_set_new(
        last_node(t), "name", json_pack("s+", json_string_value(op->name), " (starts)"));
    json_t *arguments =
        json_pack("{s{so}sO*s[s]s[i]}", "start_frame", "edge", starts, "sequence_length",
                  json_object_get(op->arguments, "sequence_length"), "pad_mode",
                  pads ? "constant" : "none", "adjust_orientation", 0);
    return give(t, op,
                hr_emit(t, "_video_sequences", op->device, json_pack("[o]", file), arguments));
}

/* Without case or punctuation, "decoders__ImageCrop" is "decoders.image_crop". */
static void simplify(const char *name, char simple[NAME_BYTES]) {
    for (char *end = simple + NAME_BYTES - 1; *name && simple < end; name++)
        if (isalnum((unsigned char)*name))
            *simple++ = (char)tolower((unsigned char)*name);
    *simple = 0;
}

static hr_error *translate_plainly(hr_translation *t, const hr_dali_operator *op,
                                   const char *wanted, bool is_experimental) {
    hr_operator_info info = {sizeof info};
    char simple[NAME_BYTES] = "";
    int index = -1;
    while (index < 0 || strcmp(simple, wanted) != 0) {
        if (!hr_describe_operator(++index, &info))
            return hr_fail(HR_ERROR_DATA, "Headrace does not have this operator");
        simplify(info.name, simple);
    }
    json_t *arguments = json_object();
    hr_error *error = hr_translate_arguments(t, op, index, is_experimental, arguments);
    json_decref(hr_emit(t, info.name, op->device, json_incref(op->inputs), arguments));
    HR_TRY(error);
    name_last(t, op);
    for (int i = 0; i < op->output_count; i++)
        HR_TRY(give(t, op, json_pack("[Ii]", (json_int_t)json_array_size(t->nodes), i)));
    return NULL;
}

/* Joins more inputs than one node takes in groups, and then concatenates those. */
static hr_error *translate_join(hr_translation *t, const hr_dali_operator *op, const char *name) {
    enum { MOST_INPUTS = 31 };
    size_t count = json_array_size(op->inputs);
    if (count <= MOST_INPUTS)
        return translate_plainly(t, op, name, false);
    hr_dali_operator whole = *op;
    whole.inputs = json_array();
    hr_error *error = whole.inputs ? NULL : hr_out_of_memory();
    for (size_t first = 0; !error && first < count; first += MOST_INPUTS) {
        hr_dali_operator group = {op->schema,    op->device,   NULL, json_array(),
                                  op->arguments, whole.inputs, 1};
        for (size_t i = first; i < count && i < first + MOST_INPUTS; i++)
            t->is_out_of_memory |= json_array_append(group.inputs, json_array_get(op->inputs, i));
        error = translate_plainly(t, &group, name, false);
        json_decref(group.inputs);
    }
    if (strcmp(name, "stack") == 0) /* the new axis has its name by now */
        json_object_del(op->arguments, "axis_name");
    error = error ? error : translate_join(t, &whole, "cat");
    json_decref(whole.inputs);
    return error;
}

hr_error *hr_translate_operator(hr_translation *t, const hr_dali_operator *op) {
    static const struct {
        const char *name, *other_name;
        hr_error *(*translate)(hr_translation *, const hr_dali_operator *);
    } special[] = {
        {"arithmeticgenericop", .translate = translate_arithmetic},
        {"constant", .translate = translate_constant},
        {"copy", .translate = translate_copy},
        {"subscriptdimcheck", .translate = translate_copy},
        {"conditionalvalidatelogical", .translate = translate_copy},
        {"conditionalnot", .translate = translate_not},
        {"conditionalsplit", .translate = translate_split},
        {"inputsvideo", .translate = translate_video_input},
        {"conditionalmerge", "merge"},
        {"tensorsubscript", "subscript"},
        {"shape", "shapes"},
        {"coinflip", "randomcoinflip"},
        {"uniform", "randomuniform"},
        {"normaldistribution", "randomnormal"},
        {"transformtranslation", "transformstranslation"},
        {"filereader", "readersfile"},
        {"caffereader", "readerscaffe"},
        {"caffe2reader", "readerscaffe2"},
        {"cocoreader", "readerscoco"},
        {"mxnetreader", "readersmxnet"},
        {"numpyreader", "readersnumpy"},
        {"sequencereader", "readerssequence"},
        {"inflate", "decodersinflate"},
        {"tfrecordreader", "readerstfrecord"},
        {"videoreader", "readersvideo"},
        {"videoreaderresize", "readersvideoresize"},
        {"nemoasrreader", "readersnemoasr"},
        {"audiodecoder", "decodersaudio"},
        {"fastresizecropmirror", "resizecropmirror"},
        {"imagedecoder", "decodersimage"},
        {"imagedecodercrop", "decodersimagecrop"},
        {"imagedecoderrandomcrop", "decodersimagerandomcrop"},
        {"imagedecoderslice", "decodersimageslice"},
    };
    char simple[NAME_BYTES];
    simplify(op->schema, simple);
    bool is_experimental = strncmp(simple, "experimental", strlen("experimental")) == 0;
    const char *name = simple + (is_experimental ? strlen("experimental") : 0);
    if (strcmp(name, "readersvideo") == 0) /* the experimental one is another operator */
        return translate_plainly(t, op, simple, is_experimental);
    if (strcmp(name, "cat") == 0 || strcmp(name, "stack") == 0)
        return translate_join(t, op, name);
    for (size_t i = 0; i < HR_COUNT_OF(special); i++)
        if (strcmp(special[i].name, name) == 0)
            return special[i].translate
                       ? special[i].translate(t, op)
                       : translate_plainly(t, op, special[i].other_name, is_experimental);
    return translate_plainly(t, op, name, is_experimental);
}
