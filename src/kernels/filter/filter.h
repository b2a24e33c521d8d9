/* Correlating images with a window of weights, in float. */
#pragma once

#include "kernels/border.h"
#include "kernels/kernel.h"
#include "kernels/strides.h"

/* The data is [planes][height][width][channels]. The job's constants are the weights, as float. */
typedef struct hr_filter_job {
    hr_job base;
    hr_dtype from, to;
    int planes, height, width, channels;
    hr_divisor by_channels;
    int output_height, output_width;
    int y_window, x_window, y_anchor, x_anchor;
    hr_border border;
    float fill;
    bool keeps_edges; /* where the window reaches outside, the output is the input */
    /* The weights are a column, then a row, and the output is as large as the input. */
    bool is_separable;
} hr_filter_job;

#ifndef __CUDACC__
extern const hr_kernel hr_filter_kernel;

/* filter_lines.c */
extern const hr_pass hr_filter_lines_pass;
bool hr_filter_lines_accept(const hr_filter_job *job);
size_t hr_filter_lines_scratch_bytes(const hr_filter_job *job);
#endif
