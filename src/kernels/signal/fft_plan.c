#include "kernels/signal/fft_plan.h"

#include <complex.h>
#include <stdlib.h>

static bool has_only_small_factors(uint32_t count) {
    for (uint32_t factor = 2; factor <= 5; factor++)
        while (count % factor == 0)
            count /= factor;
    return count == 1;
}

hr_fft hr_plan_fft(uint32_t size) {
    hr_fft fft = {size, size % 2 ? size : size / 2};
    const bool convolves = !has_only_small_factors(fft.points);
    fft.work_points = convolves ? 1 : fft.points;
    while (convolves && fft.work_points < 2 * fft.points - 1)
        fft.work_points *= 2;
    fft.untangling_at = 2 * fft.work_points;
    fft.chirp_at = fft.untangling_at + 2 * (fft.points / 2 + 1);
    fft.chirp_spectrum_at = fft.chirp_at + (convolves ? 2 * fft.points : 0);
    fft.table_floats = fft.chirp_spectrum_at + (convolves ? 2 * fft.work_points : 0);
    return fft;
}

/* The point that is `index` / `count` of the way clockwise round the unit circle. */
static double complex root_of_unity(uint64_t index, uint64_t count) {
    const double angle = -2 * M_PI * (double)(index % count) / (double)count;
    return cos(angle) + I * sin(angle);
}

static void store(float *list, size_t index, double complex value) {
    list[2 * index] = (float)creal(value);
    list[2 * index + 1] = (float)cimag(value);
}

/* The transform of `count` points that lie `stride` apart. The count is a power of two, and `roots`
 * has half of the roots of unity for a stride of 1. */
static void transform(const double complex *from, size_t stride, size_t count,
                      const double complex *roots, double complex *to) {
    const size_t half = count / 2;
    if (!half) {
        *to = *from;
        return;
    }
    transform(from, 2 * stride, half, roots, to);
    transform(from + stride, 2 * stride, half, roots, to + half);
    for (size_t k = 0; k < half; k++) {
        const double complex odd = to[half + k] * roots[k * stride];
        to[half + k] = to[k] - odd;
        to[k] += odd;
    }
}

/* The chirp's spectrum is kept conjugated and scaled, so that a second forward transform serves as
 * the inverse one. */
static bool fill_chirps(const hr_fft *fft, float *table) {
    const size_t count = fft->work_points;
    double complex *filter = calloc(2 * count + count / 2, sizeof *filter);
    if (!filter)
        return false;
    double complex *spectrum = filter + count, *roots = spectrum + count;
    for (uint64_t n = 0; n < fft->points; n++) {
        const double complex chirp = root_of_unity(n * n, 2 * (uint64_t)fft->points);
        store(table + fft->chirp_at, n, chirp);
        filter[n] = filter[n ? count - n : 0] = conj(chirp);
    }
    for (size_t k = 0; k < count / 2; k++)
        roots[k] = root_of_unity(k, count);
    transform(filter, 1, count, roots, spectrum);
    for (size_t k = 0; k < count; k++)
        store(table + fft->chirp_spectrum_at, k, conj(spectrum[k]) / (double)count);
    free(filter);
    return true;
}

bool hr_fill_fft_table(const hr_fft *fft, float *table) {
    if (fft->work_points > fft->points && !fill_chirps(fft, table))
        return false;
    for (size_t k = 0; k < fft->work_points; k++)
        store(table, k, root_of_unity(k, fft->work_points));
    for (size_t k = 0; k <= fft->points / 2; k++)
        store(table + fft->untangling_at, k, root_of_unity(k, fft->size));
    return true;
}
