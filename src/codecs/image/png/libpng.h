/* Decoding any PNG, or saying what is wrong with it, through libpng. */
#pragma once

#include "codecs/image/png/chunks.h"

hr_error *hr_png_decode_with_libpng(const hr_decoding *decoding, const hr_png_contents *contents);
