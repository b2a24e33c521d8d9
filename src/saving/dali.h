/* Translating the protocol buffer that DALI's Pipeline.serialize writes. */
#pragma once

#include "saving/document.h"

/* The document so far. An edge is a JSON pair, and nodes are numbered from 1. */
typedef struct hr_translation {
    json_t *nodes;
    json_t *values; /* from the name of each of DALI's tensors to its edge */
    bool is_damaged, is_out_of_memory;
} hr_translation;

/* One of DALI's operators. Its arguments are as in the document. */
typedef struct hr_dali_operator {
    const char *schema, *device;
    json_t *name; /* may be empty */
    json_t *inputs, *arguments;
    json_t *outputs; /* the translation appends an edge for each output */
    int output_count;
} hr_dali_operator;

/* Adds a node, and returns a new reference to its first output's edge. Consumes `inputs` and
 * `arguments`. */
json_t *hr_emit(hr_translation *t, const char *op, const char *device, json_t *inputs,
                json_t *arguments);
json_t *hr_emit_transfer(hr_translation *t, json_t *edge, const char *device);
hr_error *hr_translate_operator(hr_translation *t, const hr_dali_operator *op);
/* Fills `arguments` for Headrace's operator `index`. An input that becomes an argument is removed
 * from `op->inputs`. */
hr_error *hr_translate_arguments(hr_translation *t, const hr_dali_operator *op, int index,
                                 bool is_experimental, json_t *arguments);
