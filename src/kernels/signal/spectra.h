/* The spectra of a signal's frames, in one pass: the window and the transform, and perhaps a filter
 * bank and a logarithm. Those two give the very bits of their own kernels. */
#pragma once

#include "kernels/signal/fft_plan.h"
#include "kernels/signal/filter_bank.h"
#include "kernels/signal/logarithm.h"

enum { HR_MAX_SIGNAL_LENGTH = 1 << 29 };

/* The input is [length][signals] floats, and a frame is a window on one of the signals: frame f is
 * window f / signals of signal f % signals. The output is [frames / run][bins or filters][run].
 *
 * The constants are the transform's table, then the window's weights, and then the bank's table. */
typedef struct hr_spectra_job {
    hr_job base;
    int length, signals;
    int padded_length; /* at least `length`; the zeros that make up the rest are in no memory */
    bool reflects;     /* what lies outside that is its mirror image, and not 0 */
    int window_length, step;
    int lead; /* how far before the signal the first window starts */
    uint32_t frames, run;
    hr_fft fft;
    bool takes_root;  /* gives magnitudes, and not their squares */
    uint32_t filters; /* or 0 */
    bool takes_logarithm;
    hr_logarithm_formula logarithm;
} hr_spectra_job;

/* The size of the constants before the bank's table. */
HR_INLINE size_t hr_spectra_table_floats(const hr_spectra_job *job) {
    return job->fft.table_floats + (size_t)job->window_length;
}

#ifndef __CUDACC__
extern const hr_kernel hr_spectra_kernel;
#endif
