/* GIF. Of an animation, the first frame. */
#include "codecs/image/gif_lzw.h"

#include <stdlib.h>

enum { GRAPHIC_CONTROL = 0xF9, NO_INDEX = -1 };
enum { SCREEN_BYTES = 13, DESCRIPTOR_BYTES = 10, HAS_TABLE = 0x80, IS_INTERLACED = 0x40 };

typedef struct layout {
    int width, height; /* of the screen, which grows to hold the frame */
    hr_rect frame;
    bool is_interlaced;
    int transparent; /* an index, or NO_INDEX */
    hr_bytes colours;
    hr_bytes pixels; /* to the end of the file */
} layout;

static int number_at(hr_bytes bytes, size_t at) {
    return (int)hr_read_little_endian(bytes.data + at, 2);
}

/* Returns what follows the colour table, if the flags announce one. */
static hr_bytes read_colours(hr_bytes rest, int flags, layout *l) {
    size_t size = flags & HAS_TABLE ? (size_t)6 << (flags & 7) : 0;
    if (size)
        l->colours = hr_bytes_at_most(rest, size);
    return hr_bytes_after(rest, size);
}

/* Returns what follows the extension: a label, and blocks that start with their lengths. */
static hr_bytes read_extension(hr_bytes rest, layout *l) {
    if (rest.size > 6 && rest.data[1] == GRAPHIC_CONTROL && rest.data[2] >= 4 && rest.data[3] & 1)
        l->transparent = rest.data[6];
    rest = hr_bytes_after(rest, 2);
    while (rest.size && rest.data[0])
        rest = hr_bytes_after(rest, 1 + (size_t)rest.data[0]);
    return hr_bytes_after(rest, 1);
}

static hr_error *read_layout(hr_bytes file, layout *l) {
    *l = (layout){.transparent = NO_INDEX, .colours = {file.data, 0}};
    if (file.size < SCREEN_BYTES)
        return hr_fail_truncated(&hr_gif_codec);
    hr_bytes rest = read_colours(hr_bytes_after(file, SCREEN_BYTES), file.data[10], l);
    while (rest.size && rest.data[0] != ',') { /* which starts a frame */
        if (rest.data[0] == ';')
            return hr_fail(HR_ERROR_DATA, "the GIF ends before any image data");
        rest = rest.data[0] == '!' ? read_extension(rest, l) : hr_bytes_after(rest, 1);
    }
    if (rest.size < DESCRIPTOR_BYTES)
        return hr_fail_truncated(&hr_gif_codec);
    int left = number_at(rest, 1), top = number_at(rest, 3);
    l->frame = (hr_rect){top, left, top + number_at(rest, 7), left + number_at(rest, 5)};
    l->width = hr_max(number_at(file, 6), l->frame.right);
    l->height = hr_max(number_at(file, 8), l->frame.bottom);
    l->is_interlaced = rest.data[9] & IS_INTERLACED;
    l->pixels = read_colours(hr_bytes_after(rest, DESCRIPTOR_BYTES), rest.data[9], l);
    return l->pixels.size ? NULL : hr_fail_truncated(&hr_gif_codec);
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    layout l;
    HR_TRY(read_layout(file, &l));
    header->height = l.height;
    header->width = l.width;
    header->channels = l.transparent == NO_INDEX ? 3 : 4;
    header->has_palette = true;
    return NULL;
}

/* Like Pillow, this fills the canvas around the frame with the transparent index, or else 0. */
static void write_rows(const hr_decoding *d, const layout *l, hr_bytes indices, uint8_t *row) {
    static const int starts[] = {0, 4, 2, 1}, steps[] = {8, 8, 4, 2};
    hr_rect frame = l->frame;
    size_t width = (size_t)(frame.right - frame.left);
    hr_palette palette = hr_make_palette(l->colours, 3, false);
    if (l->transparent != NO_INDEX)
        palette.rgba[l->transparent][3] = 0;
    memset(row, hr_max(l->transparent, 0), (size_t)l->width);
    for (int y = 0; y < l->height; y++)
        if (y < frame.top || y >= frame.bottom)
            hr_write_indexed_row(d, y, row, &palette);
    for (int pass = 0; pass < (l->is_interlaced ? 4 : 1); pass++) {
        int step = l->is_interlaced ? steps[pass] : 1;
        for (int y = frame.top + starts[pass]; y < frame.bottom && indices.size >= width;
             y += step) {
            memcpy(row + frame.left, indices.data, width);
            indices = hr_bytes_after(indices, width);
            hr_write_indexed_row(d, y, row, &palette);
        }
    }
}

static hr_error *decode(const hr_decoding *d) {
    layout l;
    HR_TRY(read_layout(d->file, &l));
    size_t wanted = (size_t)(l.frame.right - l.frame.left) * (size_t)(l.frame.bottom - l.frame.top);
    size_t count = 0;
    uint8_t *indices = malloc(wanted + (size_t)d->header->width); /* and a row of the canvas */
    hr_error *error =
        indices ? hr_gif_decompress(l.pixels, indices, wanted, &count) : hr_out_of_memory();
    if (!error && count < wanted)
        error = hr_stop_at_truncation(d);
    if (!error)
        write_rows(d, &l, (hr_bytes){indices, count}, indices + wanted);
    free(indices);
    return error;
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "GIF8");
}

const hr_codec hr_gif_codec = {
    .name = "GIF",
    .description = "GIF: built in",
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
