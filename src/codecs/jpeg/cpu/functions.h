/* The stages of our CPU decoders that an instruction set may override. */
#pragma once

#include "codecs/jpeg/scans.h"
#include "codecs/jpeg/scratch.h"

/* The rows given to `convert_row` have room for at least this many pixels, whatever their width. */
enum { JPEG_LEAST_ROW_ROOM = 16 };

/* A component's quantisation table, in the order that `order_coefficients` gives. */
typedef struct __attribute__((aligned(32))) jpeg_quantizers {
    int16_t factors[64];
    int16_t largest_safe[64]; /* the largest magnitude that may be multiplied by each factor */
} jpeg_quantizers;

/* Blocks in one row of a plane. Steps and strides count elements. */
typedef struct jpeg_block_run {
    const int16_t *coefficients; /* 64 for each block */
    uint8_t *samples;            /* the first block's top left corner */
    size_t coefficient_step, sample_step, row_stride;
    int count;
} jpeg_block_run;

/* Chroma samples to be doubled in width. Each is 3 parts of `near` and 1 part of `far`. */
typedef struct jpeg_chroma_rows {
    const uint8_t *near, *far;
    int count;
    int before, after;            /* the indices of the first and last samples' outer neighbours */
    uint16_t even_bias, odd_bias; /* for rounding, in sixteenths */
} jpeg_chroma_rows;

typedef struct hr_jpeg_functions {
    /* These decode the entropy-coded data into the components' planes, with the next two entries.
     * They return false if it is damaged. A baseline stream must already be unstuffed. */
    bool (*decode_baseline)(const hr_jpeg_job *job);
    bool (*decode_progressive)(const hr_jpeg_job *job, const hr_jpeg_scans *scans);

    /* Gives, for each zig-zag index, the place in a block where `transform_blocks` wants that
     * coefficient. The DC stays first. Portable C keeps the natural order, row by row. */
    void (*order_coefficients)(uint8_t places[64]);
    /* Dequantises, and takes the inverse DCT. Returns false, with the samples undefined, if a value
     * exceeds JPEG_LARGEST_SAFE_VALUE after dequantising or after the columns' transform. */
    bool (*transform_blocks)(const jpeg_block_run *run, const jpeg_quantizers *quantizers);

    /* Writes (3 * near + far + bias) / 4, for chroma that is subsampled only vertically. */
    void (*blend_rows)(uint8_t *to, const uint8_t *near, const uint8_t *far, int count, int bias);
    /* Writes 2 * count samples. `sums` is scratch memory for count + 2 values. */
    void (*double_row)(uint8_t *to, const jpeg_chroma_rows *rows, uint16_t *sums);
    /* Converts YCbCr to interleaved RGB. */
    void (*convert_row)(uint8_t *to, const uint8_t *luma, const uint8_t *cb, const uint8_t *cr,
                        int width);
} hr_jpeg_functions;

extern hr_jpeg_functions hr_jpeg_dispatch;
extern const hr_jpeg_functions hr_portable_jpeg;

void hr_override_jpeg_avx2(hr_jpeg_functions *functions);
void hr_override_jpeg_neon(hr_jpeg_functions *functions);

/* The portable entropy decoders. */
bool hr_jpeg_decode_baseline(const hr_jpeg_job *job);
bool hr_jpeg_decode_progressive(const hr_jpeg_job *job, const hr_jpeg_scans *scans);
