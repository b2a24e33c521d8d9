#include "codecs/image/codec.h"

#include "storage/sniff.h"

#include <errno.h>

static const hr_codec *const codecs[] = {&hr_jpeg_codec, &hr_png_codec,     &hr_webp_codec,
                                         &hr_tiff_codec, &hr_bmp_codec,     &hr_gif_codec,
                                         &hr_pnm_codec,  &hr_jpeg2000_codec};

const hr_codec *hr_codec_at(int index) {
    return (size_t)index < HR_COUNT_OF(codecs) ? codecs[index] : NULL;
}

hr_error *hr_image_read_header(hr_bytes file, hr_image_header *header) {
    *header = (hr_image_header){.dtype = HR_UINT8, .orientation = 1};
    for (size_t i = 0; !header->codec && i < HR_COUNT_OF(codecs); i++)
        if (codecs[i]->recognises(file))
            header->codec = codecs[i];
    if (!header->codec)
        return hr_explain_wrong_format(file, "an image in a supported format");
    errno = 0;
    HR_TRY(header->codec->read_header(file, header));
    if (!header->height || !header->width || !header->channels)
        return hr_fail(HR_ERROR_DATA, "the image's header gives it no pixels");
    if ((uint32_t)header->height > HR_MAX_IMAGE_SIDE || (uint32_t)header->width > HR_MAX_IMAGE_SIDE)
        return hr_fail(HR_ERROR_DATA, "the image is %u x %u, over the limit of %d pixels a side",
                       header->width, header->height, HR_MAX_IMAGE_SIDE);
    if (header->channels > HR_MAX_IMAGE_CHANNELS)
        return hr_fail(HR_ERROR_DATA, "the image has %d channels, over the limit of %d",
                       header->channels, HR_MAX_IMAGE_CHANNELS);
    return NULL;
}

hr_error *hr_image_decode(const hr_decoding *decoding) {
    errno = 0;
    return decoding->header->codec->decode(decoding);
}

hr_error *hr_fail_truncated(const hr_codec *codec) {
    return hr_fail(HR_ERROR_DATA, "the %s is truncated", codec->name);
}

hr_error *hr_stop_at_truncation(const hr_decoding *decoding) {
    return decoding->allows_truncation ? NULL : hr_fail_truncated(decoding->header->codec);
}

hr_error *hr_fail_undecodable(const hr_codec *codec, const char *cause) {
    if (errno == ENOMEM) /* the libraries do not tell this from a bad file */
        return hr_out_of_memory();
    return hr_fail(HR_ERROR_DATA, "the %s cannot be decoded: %.*s", codec->name,
                   (int)strcspn(cause, "\n"), cause);
}
