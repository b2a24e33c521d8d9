/* The arguments that the image decoders share, and their jobs. */
#pragma once

#include "decoding/image.h"

extern const hr_parameter hr_output_type, hr_adjust_orientation, hr_adjust_tiff_orientation,
    hr_decoded_dtype, hr_use_fast_idct, hr_max_pixels, hr_allow_truncated, hr_palette_indices;

#define HR_DECODER_PARAMETERS                                                                      \
    &hr_output_type, &hr_adjust_orientation, &hr_decoded_dtype, &hr_use_fast_idct, &hr_max_pixels, \
        &hr_allow_truncated, &hr_palette_indices, &hr_adjust_tiff_orientation, HR_HINT("affine"),  \
        HR_HINT("cache_batch_copy"), HR_HINT("cache_debug"), HR_HINT("cache_size"),                \
        HR_HINT("cache_threshold"), HR_HINT("cache_type"), HR_HINT("device_memory_padding"),       \
        HR_HINT("device_memory_padding_jpeg2k"), HR_HINT("host_memory_padding"),                   \
        HR_HINT("host_memory_padding_jpeg2k"), HR_HINT("hw_decoder_load"),                         \
        HR_HINT("hybrid_huffman_threshold"), HR_HINT("jpeg_fancy_upsampling"),                     \
        HR_HINT("memory_stats"), HR_HINT("preallocate_height_hint"),                               \
        HR_HINT("preallocate_width_hint"), HR_HINT("split_stages"), HR_HINT("use_chunk_allocator")

/* Reads the headers of the first input. The header's orientation is set to 1 (upright) unless the
 * arguments ask for it to be applied. */
hr_error *hr_peek_at_image(const hr_call *call, hr_bytes *file, hr_image_header *header);
hr_error *hr_check_pixel_count(const hr_call *call, const hr_image_header *header);

hr_error *hr_check_decoder(const hr_call *call);
hr_error *hr_begin_decode_job(const hr_call *call, hr_decode_job *job);
/* Gives the output the size of `window`, a part of the upright image that is not empty. */
hr_error *hr_finish_decode_job(const hr_call *call, hr_decode_job *job, hr_rect window);

extern const hr_fusion hr_decoder_fusion;
