/* The power spectra of a tile of frames, by Stockham's form of the fast Fourier transform. A
 * complex point is two items of a buffer. Every thread of a block calls each function that takes
 * buffers. */
#pragma once

#include "kernels/signal/fft_plan.h"
#include "kernels/signal/lanes.h"

typedef struct hr_complex {
    hr_lanes real, imaginary;
} hr_complex;

HR_INLINE hr_complex hr_load_complex(float *buffer, size_t point) {
    hr_complex value = {*hr_lanes_at(buffer, 2 * point), *hr_lanes_at(buffer, 2 * point + 1)};
    return value;
}

HR_INLINE void hr_store_complex(float *buffer, size_t point, hr_complex value) {
    *hr_lanes_at(buffer, 2 * point) = value.real;
    *hr_lanes_at(buffer, 2 * point + 1) = value.imaginary;
}

HR_INLINE hr_complex hr_complex_sum(hr_complex a, hr_complex b) {
    hr_complex sum = {a.real + b.real, a.imaginary + b.imaginary};
    return sum;
}

HR_INLINE hr_complex hr_complex_difference(hr_complex a, hr_complex b) {
    hr_complex difference = {a.real - b.real, a.imaginary - b.imaginary};
    return difference;
}

HR_INLINE hr_complex hr_complex_scaled(hr_complex a, float factor) {
    hr_complex scaled = {a.real * factor, a.imaginary * factor};
    return scaled;
}

/* Multiplies by entry `index` of a list of complex numbers. */
HR_INLINE hr_complex hr_complex_product(hr_complex a, const float *list, size_t index) {
    const float real = list[2 * index], imaginary = list[2 * index + 1];
    hr_complex product = {a.real * real - a.imaginary * imaginary,
                          a.real * imaginary + a.imaginary * real};
    return product;
}

/* Gives a - ib and a + ib, which are the two outputs of a butterfly that mirror each other. */
HR_INLINE void hr_mirrored_pair(hr_complex a, hr_complex b, hr_complex *low, hr_complex *high) {
    low->real = a.real + b.imaginary;
    low->imaginary = a.imaginary - b.real;
    high->real = a.real - b.imaginary;
    high->imaginary = a.imaginary + b.real;
}

HR_INLINE void hr_butterfly_of_2(hr_complex *v) {
    const hr_complex sum = hr_complex_sum(v[0], v[1]);
    v[1] = hr_complex_difference(v[0], v[1]);
    v[0] = sum;
}

HR_INLINE void hr_butterfly_of_3(hr_complex *v) {
    const float sine = 0.8660254038F; /* of a third of a turn */
    const hr_complex sum = hr_complex_sum(v[1], v[2]);
    hr_mirrored_pair(hr_complex_difference(v[0], hr_complex_scaled(sum, 0.5F)),
                     hr_complex_scaled(hr_complex_difference(v[1], v[2]), sine), &v[1], &v[2]);
    v[0] = hr_complex_sum(v[0], sum);
}

HR_INLINE void hr_butterfly_of_4(hr_complex *v) {
    const hr_complex even = hr_complex_sum(v[0], v[2]), odd = hr_complex_sum(v[1], v[3]);
    hr_mirrored_pair(hr_complex_difference(v[0], v[2]), hr_complex_difference(v[1], v[3]), &v[1],
                     &v[3]);
    v[0] = hr_complex_sum(even, odd);
    v[2] = hr_complex_difference(even, odd);
}

HR_INLINE hr_complex hr_complex_blend(hr_complex a, float of_a, hr_complex b, float of_b) {
    return hr_complex_sum(hr_complex_scaled(a, of_a), hr_complex_scaled(b, of_b));
}

HR_INLINE void hr_butterfly_of_5(hr_complex *v) {
    /* Of one and two fifths of a turn. */
    const float cosine_1 = 0.3090169944F, cosine_2 = -0.8090169944F;
    const float sine_1 = 0.9510565163F, sine_2 = 0.5877852523F;
    const hr_complex sum_1 = hr_complex_sum(v[1], v[4]), sum_2 = hr_complex_sum(v[2], v[3]);
    const hr_complex difference_1 = hr_complex_difference(v[1], v[4]),
                     difference_2 = hr_complex_difference(v[2], v[3]);
    hr_mirrored_pair(hr_complex_sum(v[0], hr_complex_blend(sum_1, cosine_1, sum_2, cosine_2)),
                     hr_complex_blend(difference_1, sine_1, difference_2, sine_2), &v[1], &v[4]);
    hr_mirrored_pair(hr_complex_sum(v[0], hr_complex_blend(sum_1, cosine_2, sum_2, cosine_1)),
                     hr_complex_blend(difference_1, sine_2, difference_2, -sine_1), &v[2], &v[3]);
    v[0] = hr_complex_sum(v[0], hr_complex_sum(sum_1, sum_2));
}

/* Joins transforms of `done` points into ones that are `radix` times as long. `radix` is a
 * constant. */
HR_INLINE void hr_fft_stage(hr_tile_buffers buffers, const float *twiddles, uint32_t points,
                            uint32_t done, uint32_t radix) {
    const uint32_t butterflies = points / radix, twiddle_step = butterflies / done;
    HR_LANES_FOR (butterfly, butterflies) {
        const uint32_t bin = done & (done - 1) ? butterfly % done : butterfly & (done - 1);
        hr_complex v[5];
        HR_UNROLL_WHOLLY
        for (uint32_t i = 0; i < radix; i++) {
            v[i] = hr_load_complex(buffers.full, butterfly + i * butterflies);
            if (i && done > 1)
                v[i] = hr_complex_product(v[i], twiddles, (size_t)i * bin * twiddle_step);
        }
        if (radix == 2)
            hr_butterfly_of_2(v);
        else if (radix == 3)
            hr_butterfly_of_3(v);
        else if (radix == 4)
            hr_butterfly_of_4(v);
        else
            hr_butterfly_of_5(v);
        HR_UNROLL_WHOLLY
        for (uint32_t i = 0; i < radix; i++)
            hr_store_complex(buffers.spare, (butterfly - bin) * radix + bin + i * done, v[i]);
    }
}

HR_INLINE void hr_run_fft_stages(hr_tile_buffers *buffers, const float *twiddles, uint32_t points) {
    for (uint32_t done = 1, radix; done < points; done *= radix) {
        const uint32_t left = points / done;
        radix = left % 4 == 0 ? 4 : left % 2 == 0 ? 2 : left % 3 == 0 ? 3 : 5;
        if (radix == 4)
            hr_fft_stage(*buffers, twiddles, points, done, 4);
        else if (radix == 2)
            hr_fft_stage(*buffers, twiddles, points, done, 2);
        else if (radix == 3)
            hr_fft_stage(*buffers, twiddles, points, done, 3);
        else
            hr_fft_stage(*buffers, twiddles, points, done, 5);
        hr_swap_tile_buffers(buffers);
    }
}

/* Multiplies each point, or its conjugate, by its entry in a list. */
HR_INLINE void hr_multiply_points(float *buffer, const float *list, uint32_t points,
                                  bool conjugates) {
    HR_LANES_FOR (point, points) {
        hr_complex value = hr_load_complex(buffer, point);
        if (conjugates)
            value.imaginary = -value.imaginary;
        hr_store_complex(buffer, point, hr_complex_product(value, list, point));
    }
    hr_barrier();
}

HR_INLINE void hr_transform_points(hr_tile_buffers *buffers, const hr_fft *fft,
                                   const float *table) {
    const bool convolves = fft->work_points != fft->points;
    if (convolves)
        hr_multiply_points(buffers->full, table + fft->chirp_at, fft->points, false);
    HR_ROLLED
    for (int round = 0; round <= (int)convolves; round++) {
        hr_run_fft_stages(buffers, table, fft->work_points);
        if (convolves)
            hr_multiply_points(buffers->full,
                               table + (round ? fft->chirp_at : fft->chirp_spectrum_at),
                               round ? fft->points : fft->work_points, true);
    }
}

HR_INLINE void hr_store_power(float *buffer, uint32_t bin, hr_complex value) {
    *hr_lanes_at(buffer, bin) = value.real * value.real + value.imaginary * value.imaginary;
}

/* The even samples were the points' real parts, and the odd ones their imaginary parts. Points k
 * and -k together give the spectra of both, and from those come two bins of the whole. */
HR_INLINE void hr_untangle_powers(hr_tile_buffers buffers, const float *roots, uint32_t points) {
    HR_LANES_FOR (bin, points / 2 + 1) {
        const hr_complex a = hr_load_complex(buffers.full, bin),
                         b = hr_load_complex(buffers.full, bin ? points - bin : 0);
        const hr_complex even = {a.real + b.real, a.imaginary - b.imaginary},
                         odd = {a.imaginary + b.imaginary, b.real - a.real};
        const hr_complex turned = hr_complex_product(odd, roots, bin);
        hr_store_power(buffers.spare, bin, hr_complex_scaled(hr_complex_sum(even, turned), 0.5F));
        hr_store_power(buffers.spare, points - bin,
                       hr_complex_scaled(hr_complex_difference(even, turned), 0.5F));
    }
}

/* The item that holds a frame's sample before the transform. The others are 0, up to twice
 * `work_points`. */
HR_INLINE uint32_t hr_fft_item_of(const hr_fft *fft, uint32_t sample) {
    return fft->size % 2 ? 2 * sample : sample;
}

/* Turns the samples in the full buffer into an item for each bin. */
HR_INLINE void hr_power_spectra(hr_tile_buffers *buffers, const hr_fft *fft, const float *table) {
    hr_transform_points(buffers, fft, table);
    if (fft->size % 2 == 0)
        hr_untangle_powers(*buffers, table + fft->untangling_at, fft->points);
    else
        HR_LANES_FOR (bin, hr_fft_bins(fft))
            hr_store_power(buffers->spare, bin, hr_load_complex(buffers->full, bin));
    hr_swap_tile_buffers(buffers);
}
