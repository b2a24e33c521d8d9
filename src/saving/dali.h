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
    json_t *outputs; /* to be given the edges */
    int output_count;
} hr_dali_operator;

/* Adds a node, and gives a new reference to its first edge. It consumes the last two. */
json_t *hr_emit(hr_translation *t, const char *op, const char *device, json_t *inputs,
                json_t *arguments);
json_t *hr_emit_transfer(hr_translation *t, json_t *edge, const char *device);
hr_error *hr_translate_operator(hr_translation *t, const hr_dali_operator *op);
/* Fills `arguments` for Headrace's operator `index`. An input that becomes one leaves `op`. */
hr_error *hr_translate_arguments(hr_translation *t, const hr_dali_operator *op, int index,
                                 bool is_experimental, json_t *arguments);
