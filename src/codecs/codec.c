#include "codecs/codec.h"

#include <ctype.h>

static const hr_codec *const codecs[] = {&hr_jpeg_codec, &hr_png_codec};

const hr_codec *hr_codec_at(int index) {
    return (size_t)index < HR_COUNT_OF(codecs) ? codecs[index] : NULL;
}

static bool starts_with(hr_bytes file, const char *signature) {
    size_t length = strlen(signature);
    return file.size >= length && memcmp(file.data, signature, length) == 0;
}

static hr_error *explain_unknown_format(hr_bytes file) {
    static const struct {
        const char *signature, *format;
    } others[] = {
        {"GIF8", "GIF"}, {"RIFF", "WebP or another RIFF format"}, {"BM", "BMP"}, {"II*", "TIFF"},
        {"MM", "TIFF"},
    };
    if (!file.size)
        return hr_fail(HR_ERROR_DATA, "the file is empty");
    for (size_t i = 0; i < HR_COUNT_OF(others); i++)
        if (starts_with(file, others[i].signature))
            return hr_fail(HR_ERROR_DATA, "the file is %s, but only JPEG and PNG can be decoded",
                           others[i].format);
    size_t first = starts_with(file, "\xEF\xBB\xBF") ? 3 : 0;
    while (first < file.size && isspace(file.data[first]))
        first++;
    if (first < file.size && file.data[first] == '<')
        return hr_fail(HR_ERROR_DATA, "the file is an HTML or XML page, not an image");
    return hr_fail(HR_ERROR_DATA, "the file is neither JPEG nor PNG");
}

hr_error *hr_image_read_header(hr_bytes file, hr_image_header *header) {
    *header = (hr_image_header){.orientation = 1};
    for (size_t i = 0; i < HR_COUNT_OF(codecs); i++)
        if (starts_with(file, codecs[i]->signature))
            header->codec = codecs[i];
    if (!header->codec)
        return explain_unknown_format(file);
    HR_TRY(header->codec->read_header(file, header));
    if (header->height <= 0 || header->width <= 0)
        return hr_fail(HR_ERROR_DATA, "the image's header gives it no pixels");
    if ((int64_t)header->height * header->width > HR_MAX_PIXELS)
        return hr_fail(HR_ERROR_DATA, "the image is %d x %d, over the limit of %d pixels",
                       header->width, header->height, HR_MAX_PIXELS);
    return NULL;
}
