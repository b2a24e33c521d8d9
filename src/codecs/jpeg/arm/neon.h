/* The NEON entry of hr_jpeg_functions that has a file of its own. */
#pragma once

#include "codecs/jpeg/cpu/functions.h"

bool hr_jpeg_transform_blocks_neon(const jpeg_block_run *run, const jpeg_quantizers *quantizers);
