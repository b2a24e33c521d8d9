#include "codecs/image/tiff/file.h"

#include <stdio.h>

bool hr_tiff_has_swapped_version(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "II\0*") || HR_BYTES_HAVE(file, 0, "MM*\0");
}

static tmsize_t on_read(thandle_t handle, void *to, tmsize_t wanted) {
    hr_tiff_file *file = handle;
    hr_bytes part = hr_bytes_at_most(hr_bytes_after(file->bytes, file->position), (size_t)wanted);
    memcpy(to, part.data, part.size);
    for (int i = 0; i < file->correction_count; i++)
        if (file->corrections[i].offset - file->position < part.size)
            ((uint8_t *)to)[file->corrections[i].offset - file->position] =
                file->corrections[i].byte;
    file->position += part.size;
    file->passed_end |= part.size < (size_t)wanted;
    return (tmsize_t)part.size;
}

static tmsize_t on_write(thandle_t handle, void *from, tmsize_t count) {
    return 0;
}

static toff_t on_size(thandle_t handle) {
    return ((hr_tiff_file *)handle)->bytes.size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    hr_tiff_file *file = handle;
    toff_t base = whence == SEEK_CUR ? file->position : whence == SEEK_END ? on_size(file) : 0;
    return file->position = base + offset;
}

static int on_close(thandle_t handle) {
    return 0;
}

/* Returning 1 keeps libtiff from printing. */
static int on_error(TIFF *tiff, void *context, const char *module, const char *format,
                    va_list arguments) {
    hr_tiff_file *file = context;
    if (file)
        vsnprintf(file->message, sizeof file->message, format, arguments);
    return 1;
}

static void correct(hr_tiff_file *file, size_t offset, uint8_t byte) {
    file->corrections[file->correction_count++] = (hr_tiff_correction){offset, byte};
}

/* Pillow reads these files, but libtiff would not open them. */
static void find_corrections(hr_tiff_file *file) {
    hr_bytes bytes = file->bytes;
    if (hr_tiff_has_swapped_version(bytes)) {
        correct(file, 2, bytes.data[3]);
        correct(file, 3, bytes.data[2]);
    }
    hr_exif_entry photometric = hr_exif_find(bytes, TIFFTAG_PHOTOMETRIC);
    hr_exif_entry samples = hr_exif_find(bytes, TIFFTAG_SAMPLESPERPIXEL);
    if (photometric.number == PHOTOMETRIC_YCBCR && (!samples.exists || samples.number == 1) &&
        hr_exif_find(bytes, TIFFTAG_COMPRESSION).number != COMPRESSION_OJPEG)
        correct(file, photometric.low_byte, PHOTOMETRIC_MINISBLACK);
    hr_exif_entry planar = hr_exif_find(bytes, TIFFTAG_PLANARCONFIG);
    if (planar.low_byte && !planar.number)
        correct(file, planar.low_byte, PLANARCONFIG_CONTIG);
}

hr_error *hr_tiff_open(hr_tiff_file *file, hr_bytes bytes) {
    *file = (hr_tiff_file){.bytes = bytes};
    find_corrections(file);
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return hr_out_of_memory();
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_error, NULL);
    /* "O" puts off reading the strips' places, of which a header may claim millions. */
    file->tiff = TIFFClientOpenExt("TIFF", "rmO", file, on_read, on_write, on_seek, on_close,
                                   on_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return file->tiff ? NULL : hr_tiff_failure(file);
}

void hr_tiff_close(hr_tiff_file *file) {
    if (file->tiff)
        TIFFClose(file->tiff);
}

hr_error *hr_tiff_failure(const hr_tiff_file *file) {
    return file->passed_end ? hr_fail_truncated(&hr_tiff_codec)
                            : hr_fail_undecodable(&hr_tiff_codec, file->message);
}
