/* The headers, the GPU's passes and our CPU decoders, against libjpeg-turbo. */
#include "input.h"
#include "jpeg_comparison.h"

void fuzz(hr_bytes input) {
    if (hr_jpeg_codec.recognises(input))
        compare_decoders(input);
}
