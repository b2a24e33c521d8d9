/* The AVX2 entries of hr_jpeg_functions that have files of their own. */
#pragma once

#include "codecs/jpeg/cpu/functions.h"

bool hr_jpeg_decode_baseline_avx2(const hr_jpeg_job *job);
bool hr_jpeg_decode_progressive_avx2(const hr_jpeg_job *job, const hr_jpeg_scans *scans);
void hr_jpeg_order_coefficients_avx2(uint8_t places[64]);
bool hr_jpeg_transform_blocks_avx2(const jpeg_block_run *run, const jpeg_quantizers *quantizers);
