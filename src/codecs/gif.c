/* GIF, through giflib. Of an animation, the first frame. */
#include "codecs/codec.h"

#include <gif_lib.h>
#include <stdlib.h>

typedef struct reader {
    GifFileType *gif;
    hr_bytes rest;
    bool passed_end;
    int transparent; /* an index, or NO_TRANSPARENT_COLOR */
} reader;

static int on_read(GifFileType *gif, GifByteType *to, int wanted) {
    reader *r = gif->UserData;
    hr_bytes part = hr_bytes_at_most(r->rest, (size_t)wanted);
    memcpy(to, part.data, part.size);
    r->rest = hr_bytes_after(r->rest, part.size);
    r->passed_end |= part.size < (size_t)wanted;
    return (int)part.size;
}

static hr_error *fail(const reader *r, int code) {
    const char *cause = GifErrorString(code);
    return r->passed_end ? hr_fail_truncated(&hr_gif_codec)
                         : hr_fail_undecodable(&hr_gif_codec, cause ? cause : "it has no image");
}

static bool read_extension(reader *r) {
    GifByteType *block;
    GraphicsControlBlock control;
    int code;
    if (!DGifGetExtension(r->gif, &code, &block))
        return false;
    if (code == GRAPHICS_EXT_FUNC_CODE && block &&
        DGifExtensionToGCB(block[0], block + 1, &control))
        r->transparent = control.TransparentColor;
    while (block)
        if (!DGifGetExtensionNext(r->gif, &block))
            return false;
    return true;
}

/* Reads up to the first frame's pixels. The reader must be closed even after a failure. */
static hr_error *open_reader(reader *r, hr_bytes file) {
    int code = 0;
    *r = (reader){.rest = file, .transparent = NO_TRANSPARENT_COLOR};
    if (!(r->gif = DGifOpen(r, on_read, &code)))
        return fail(r, code);
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    while (DGifGetRecordType(r->gif, &type) && type == EXTENSION_RECORD_TYPE && read_extension(r))
        continue;
    if (type != IMAGE_DESC_RECORD_TYPE || !DGifGetImageDesc(r->gif))
        return fail(r, r->gif->Error);
    return NULL;
}

static void close_reader(reader *r) {
    if (r->gif)
        DGifCloseFile(r->gif, NULL);
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    reader r;
    hr_error *error = open_reader(&r, file);
    if (!error) {
        const GifImageDesc *frame = &r.gif->Image;
        header->height = hr_max(r.gif->SHeight, frame->Top + frame->Height);
        header->width = hr_max(r.gif->SWidth, frame->Left + frame->Width);
        header->channels = r.transparent == NO_TRANSPARENT_COLOR ? 3 : 4;
        header->has_palette = true;
    }
    close_reader(&r);
    return error;
}

/* Without a colour table, the indices are gray levels. */
static hr_palette make_palette(const reader *r) {
    const ColorMapObject *map = r->gif->Image.ColorMap ? r->gif->Image.ColorMap : r->gif->SColorMap;
    hr_palette palette;
    for (int i = 0; i < 256; i++) {
        uint8_t gray = map ? 0 : (uint8_t)i;
        GifColorType colour =
            map && i < map->ColorCount ? map->Colors[i] : (GifColorType){gray, gray, gray};
        memcpy(palette.rgba[i],
               (uint8_t[]){colour.Red, colour.Green, colour.Blue, i == r->transparent ? 0 : 255},
               4);
    }
    return palette;
}

/* Like Pillow, this fills the canvas around the frame with the transparent index, or else 0. */
static hr_error *read_rows(reader *r, const hr_decoding *d, uint8_t *row) {
    static const int starts[] = {0, 4, 2, 1}, steps[] = {8, 8, 4, 2};
    const GifImageDesc *frame = &r->gif->Image;
    hr_palette palette = make_palette(r);
    memset(row, hr_max(r->transparent, 0), (size_t)d->header->width);
    for (int y = 0; y < d->header->height; y++)
        if (y < frame->Top || y >= frame->Top + frame->Height || !frame->Width)
            hr_write_indexed_row(d, y, row, &palette);
    for (int pass = 0; frame->Width && pass < (frame->Interlace ? 4 : 1); pass++) {
        for (int y = starts[pass]; y < frame->Height; y += frame->Interlace ? steps[pass] : 1) {
            if (!DGifGetLine(r->gif, row + frame->Left, frame->Width))
                return r->passed_end ? hr_stop_at_truncation(d) : fail(r, r->gif->Error);
            hr_write_indexed_row(d, frame->Top + y, row, &palette);
        }
    }
    return NULL;
}

static hr_error *decode(const hr_decoding *d) {
    reader r;
    uint8_t *row = malloc((size_t)d->header->width);
    hr_error *error = open_reader(&r, d->file);
    if (!error)
        error = row ? read_rows(&r, d, row) : hr_out_of_memory();
    close_reader(&r);
    free(row);
    return error;
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "GIF8");
}

const hr_codec hr_gif_codec = {
    .name = "GIF",
    .description = "GIF: giflib " HR_QUOTE_VALUE(GIFLIB_MAJOR) "." HR_QUOTE_VALUE(
        GIFLIB_MINOR) "." HR_QUOTE_VALUE(GIFLIB_RELEASE),
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
