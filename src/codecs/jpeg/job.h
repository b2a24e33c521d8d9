/* The GPU decoder for baseline JPEG. docs/jpeg.md explains the method.
 *
 * The job's input is the whole file. Its first output is the image, and its second a uint32 that
 * becomes 1 if the pixels are libjpeg-turbo's, or 0 if the file must be decoded on the CPU. The
 * host has checked the headers; nothing is assumed about the scan. */
#pragma once

#include "kernels/colour/colour.h"
#include "kernels/kernel.h"

enum {
    HR_JPEG_MAX_TABLES = 6,
    HR_JPEG_MAX_BLOCKS_IN_MCU = 10,
    HR_JPEG_MAX_FILE_BYTES = 1 << 27,
};

typedef enum hr_jpeg_upsampling {
    HR_JPEG_FULL_SIZE,
    HR_JPEG_SMOOTH_X,
    HR_JPEG_SMOOTH_Y,
    HR_JPEG_SMOOTH_XY,
    HR_JPEG_REPEAT,
} hr_jpeg_upsampling;

typedef struct hr_jpeg_component {
    int blocks_across, blocks_down; /* in one MCU */
    uint32_t quantizers_at;         /* in the file */
    bool wide_quantizers;
    uint8_t dc_table, ac_table;

    /* Set by hr_jpeg_job_plan. */
    uint8_t first_in_mcu;
    uint8_t table_owner; /* the first component that has the same Huffman tables */
    hr_jpeg_upsampling upsampling;
    int x_ratio, y_ratio;
    int width, height; /* in samples */
    hr_rect blocks;    /* those that the region needs */
    size_t plane_at;   /* in the scratch memory */
} hr_jpeg_component;

typedef struct hr_jpeg_job {
    hr_job base;
    hr_decode_target target;
    uint32_t file_bytes, scan_at;
    int width, height;
    uint32_t restart_interval; /* in MCUs, or 0 */
    bool stores_rgb;
    int component_count, table_count;
    hr_jpeg_component components[3];
    struct {
        uint32_t counts_at; /* in the file; the symbols follow the 16 counts */
        bool is_ac;
    } tables[HR_JPEG_MAX_TABLES];

    /* Set by hr_jpeg_job_plan. */
    uint32_t mcus_across, blocks_in_mcu, blocks_in_interval, interval_count;
    uint32_t block_count, needed_mcus, needed_blocks;
    uint32_t table_owners; /* 2 bits for each block of an MCU */
    uint32_t table_period; /* in blocks */
    uint32_t max_chunks, max_pieces;
    uint32_t piece_bits;   /* of the unstuffed stream, for one thread of the walking passes */
    uint32_t guesses;      /* for each piece */
    int output_components; /* gray output takes the luma alone */
    struct {
        size_t tables, chunks, words, interval_ends, entries, exits, queue, first_blocks,
            block_starts, dc_notes, dc_totals, guesses, end;
    } at; /* in the scratch memory */
} hr_jpeg_job;

#ifndef __CUDACC__
extern const hr_kernel hr_jpeg_kernel;

/* Derives the rest of the job from its headers and its target, whose region is not empty. */
void hr_jpeg_job_plan(hr_jpeg_job *job);
/* Suits a planned job to the size of its launch, as the sum of all its jobs' `max_pieces`. */
void hr_jpeg_job_spread(hr_jpeg_job *job, uint64_t pieces_in_launch);
#endif
