/* Our own decoder, for a PNG that has no fault and is not interlaced. */
#pragma once

#include "codecs/image/png/chunks.h"

/* Gives libpng's pixels. For any other file it returns false, and has written nothing. The choice
 * does not depend on the target's region. */
bool hr_png_decode_plain(const hr_decoding *decoding, const hr_png_contents *contents);
