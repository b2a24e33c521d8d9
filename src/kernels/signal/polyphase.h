/* Resampling sound with a polyphase filter. The table has a row of weights for each of some evenly
 * spaced positions between two input samples. An output between two of those blends their sums. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

/* A row's length is a multiple of this. */
enum { HR_POLYPHASE_SUMS = 8 };

/* The input is [length][channels], with zeros around it. The constants are `phases` + 1 rows of
 * `taps` floats. */
typedef struct hr_polyphase_job {
    hr_job base;
    hr_dtype from, to;
    uint32_t length, output_length, channels;
    double step; /* in the input, from one output to the next */
    uint32_t phases, taps;
    uint32_t lead; /* the taps that come before the last input at or before an output */
    float input_scale, input_shift, output_scale;
} hr_polyphase_job;

#ifndef __CUDACC__
extern const hr_kernel hr_polyphase_kernel;

/* Chooses the phases and the taps of a sinc filter under a Hann window, for a job that has its
 * length and its step. Returns the bytes of its table. */
size_t hr_plan_polyphase(hr_polyphase_job *job, int lobes);
void hr_fill_polyphase_table(const hr_polyphase_job *job, int lobes, float *table);
#endif
