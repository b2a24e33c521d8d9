/* Small pipelines over a data set with bad files, which is made in a temporary working folder. */
#pragma once

#include "support.h"

#define TEXT(name, value)                                                                          \
    { name, .strings = (const char *[]){value}, .count = 1 }
#define NUMBER(name, value)                                                                        \
    { name, (const double[]){value}, .count = 1 }

typedef struct scenario {
    const char *source;
    hr_argument arguments[6];
    hr_placement decoder;
} scenario;

/* images/a/0.jpg. Cutting 200 bytes off it leaves its headers whole. */
extern hr_bytes jpeg;

/* For cmocka. They make and remove images/, images.tar, list.txt and coco.json. */
int make_files(void **state);
int remove_files(void **state);

/* The source, which is named "source", a decoder and a resize. */
hr_error *define(hr_graph *graph, const scenario *s);
hr_error *take_batch(hr_pipeline *pipeline, uint32_t *checksum);
