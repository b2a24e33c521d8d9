/* IMA ADPCM as WAV files hold it: blocks that each start afresh, with four bits a sample. */
#pragma once

#include "codecs/audio/sink.h"

/* The samples of each channel that a block of so many bytes holds. */
int hr_ima_block_length(size_t bytes, int channels);
/* Decodes a block whose first sample has this position. */
hr_error *hr_decode_ima_block(hr_bytes bytes, int64_t position, hr_audio_sink *sink);
