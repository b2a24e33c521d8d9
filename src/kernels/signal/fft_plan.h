/* The sizes and tables of a Fourier transform of real samples. */
#pragma once

#include "base/portable.h"

enum { HR_MAX_FFT_SIZE = 1 << 20 };

/* An even number of real samples is transformed as half as many complex points. If their count has
 * a prime factor above 5, Bluestein's algorithm turns the transform into a convolution with a
 * chirp, and that takes two transforms of a power of two. */
typedef struct hr_fft {
    uint32_t size;        /* real samples */
    uint32_t points;      /* complex points */
    uint32_t work_points; /* of the transform that is run: more than `points` for a convolution */
    /* Where each list of complex numbers starts in the table, in floats. The twiddle factors come
     * first. */
    uint32_t untangling_at, chirp_at, chirp_spectrum_at, table_floats;
} hr_fft;

HR_INLINE uint32_t hr_fft_bins(const hr_fft *fft) {
    return fft->size / 2 + 1;
}

#ifndef __CUDACC__
hr_fft hr_plan_fft(uint32_t size);
/* Returns false if there is too little memory. */
bool hr_fill_fft_table(const hr_fft *fft, float *table);
#endif
