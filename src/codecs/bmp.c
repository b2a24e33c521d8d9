/* BMP: palettes, run lengths, bit fields and plain colour. */
#include "codecs/codec.h"

#include <stdlib.h>

enum { FILE_HEADER_BYTES = 14, CORE_BYTES = 12, INFO_BYTES = 40, INFO_WITH_ALPHA_BYTES = 56 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, FIELDS, ALPHA_FIELDS = 6 };
enum { END_OF_LINE, END_OF_IMAGE, MOVE };

typedef struct layout {
    int64_t width, height;
    bool is_top_down;
    int bits;
    uint32_t compression;
    uint32_t masks[4]; /* red, green, blue, alpha */
    hr_palette palette;
    hr_bytes pixels;
} layout;

/* 0 past the end. */
static uint32_t field(hr_bytes bytes, size_t at, int count) {
    return at + (size_t)count <= bytes.size
               ? (uint32_t)hr_read_little_endian(bytes.data + at, count)
               : 0;
}

static bool is_supported(const layout *l) {
    switch (l->compression) {
    case PLAIN:
        return l->bits == 24 || (l->bits && l->bits <= 32 && !(l->bits & (l->bits - 1)));
    case RUNS_OF_8:
        return l->bits == 8;
    case RUNS_OF_4:
        return l->bits == 4;
    case FIELDS:
    case ALPHA_FIELDS:
        return l->bits == 16 || l->bits == 32;
    default:
        return false;
    }
}

/* Masks lie inside a long header, or right after a short one. */
static void read_masks(layout *l, hr_bytes info, size_t info_bytes) {
    static const uint32_t plain[2][3] = {{0x7C00, 0x3E0, 0x1F}, {0xFF0000, 0xFF00, 0xFF}};
    for (size_t c = 0; c < 3; c++)
        l->masks[c] = l->compression ? field(info, INFO_BYTES + 4 * c, 4) : plain[l->bits > 16][c];
    if (l->compression == ALPHA_FIELDS || (l->compression && info_bytes >= INFO_WITH_ALPHA_BYTES))
        l->masks[3] = field(info, INFO_BYTES + 12, 4);
}

static void read_palette(layout *l, hr_bytes entries, size_t entry_bytes) {
    for (size_t i = 0; i < 256; i++) {
        uint32_t colour = field(entries, i * entry_bytes, 3);
        memcpy(l->palette.rgba[i], (uint8_t[]){colour >> 16, colour >> 8, colour, 255}, 4);
    }
}

static hr_error *read_layout(hr_bytes file, layout *l) {
    hr_bytes whole_info = hr_bytes_after(file, FILE_HEADER_BYTES);
    size_t info_bytes = field(whole_info, 0, 4), pixels_at = field(file, 10, 4);
    if (whole_info.size < info_bytes || pixels_at > file.size)
        return hr_fail_truncated(&hr_bmp_codec);
    hr_bytes info = hr_bytes_at_most(whole_info, info_bytes);
    bool is_core = info_bytes == CORE_BYTES;
    int64_t height = (int32_t)(is_core ? field(info, 6, 2) : field(info, 8, 4));
    *l = (layout){
        .width = field(info, 4, is_core ? 2 : 4),
        .height = llabs(height),
        .is_top_down = height < 0,
        .bits = (int)field(info, is_core ? 10 : 14, 2),
        .compression = field(info, 16, 4),
        .pixels = hr_bytes_after(file, pixels_at),
    };
    if (!is_supported(l))
        return hr_fail(HR_ERROR_DATA, "a BMP of %d bits with compression %u is not supported",
                       l->bits, l->compression);
    if (pixels_at < FILE_HEADER_BYTES + info_bytes)
        return hr_fail_undecodable(&hr_bmp_codec, "its pixels start inside its header");
    hr_bytes before_pixels = hr_bytes_at_most(file, pixels_at);
    if (l->bits > 8)
        read_masks(l, whole_info, info_bytes);
    else
        read_palette(l, hr_bytes_after(before_pixels, FILE_HEADER_BYTES + info_bytes), 4 - is_core);
    return NULL;
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    layout l = {0};
    HR_TRY(read_layout(file, &l));
    header->width = (int)l.width;
    header->height = (int)l.height;
    header->channels = l.masks[3] ? 4 : 3;
    header->has_palette = l.bits <= 8;
    return NULL;
}

static int row_number(const layout *l, int64_t stored) {
    return (int)(l->is_top_down ? stored : l->height - 1 - stored);
}

static void unpack_colours(const layout *l, const uint8_t *from, int channels, uint8_t *to) {
    for (int c = 0; c < channels; c++) {
        int shift = l->masks[c] ? __builtin_ctz(l->masks[c]) : 0, bytes = l->bits / 8;
        uint32_t most = l->masks[c] >> shift;
        for (int64_t x = 0; x < l->width; x++) {
            uint32_t value =
                (uint32_t)hr_read_little_endian(from + x * bytes, bytes) >> shift & most;
            to[x * channels + c] = most == 255 || !most ? value : hr_rescale(value, most, 255);
        }
    }
}

static hr_error *read_rows(const hr_decoding *d, const layout *l, uint8_t *row) {
    size_t row_bytes = (size_t)(l->width * l->bits + 7) / 8;
    hr_bytes rest = l->pixels;
    for (int64_t i = 0; i < l->height; i++, rest = hr_bytes_after(rest, hr_align(row_bytes, 4))) {
        if (rest.size < row_bytes)
            return hr_stop_at_truncation(d);
        if (l->bits > 8) {
            unpack_colours(l, rest.data, d->header->channels, row);
            hr_write_row(d, row_number(l, i), (hr_row){row, d->header->channels, HR_UINT8});
            continue;
        }
        for (int64_t x = 0; x < l->width; x++)
            row[x] = (uint8_t)hr_unpack_sample(rest.data, (size_t)x, l->bits);
        hr_write_indexed_row(d, row_number(l, i), row, &l->palette);
    }
    return NULL;
}

typedef struct pen {
    int64_t x, y;
    uint8_t *row;
} pen;

/* What a run passes over keeps index 0. */
static void move_down(const hr_decoding *d, const layout *l, pen *p, int64_t rows) {
    for (; rows > 0 && p->y < l->height; rows--) {
        hr_write_indexed_row(d, row_number(l, p->y++), p->row, &l->palette);
        memset(p->row, 0, (size_t)l->width);
    }
}

static void draw_run(const layout *l, pen *p, const uint8_t *from, size_t count, size_t period) {
    for (size_t i = 0; i < count && p->x < l->width; i++)
        p->row[p->x++] = (uint8_t)hr_unpack_sample(from, i % period, l->bits);
}

static hr_error *read_runs(const hr_decoding *d, const layout *l, pen p) {
    for (hr_bytes rest = l->pixels; p.y < l->height;) {
        size_t count = field(rest, 0, 1), code = field(rest, 1, 1), bytes = 2;
        if (!count && code >= MOVE)
            bytes += code == MOVE ? 2 : hr_align((code * (size_t)l->bits + 7) / 8, 2);
        bool is_complete = p.y == l->height - 1 && p.x == l->width; /* but for the end marker */
        if (rest.size < bytes && !is_complete)
            return hr_stop_at_truncation(d);
        if (is_complete || (!count && code <= END_OF_IMAGE)) {
            move_down(d, l, &p, code == END_OF_IMAGE ? l->height : 1);
            p.x = 0;
        } else if (count) {
            draw_run(l, &p, rest.data + 1, count, 8 / (size_t)l->bits);
        } else if (code == MOVE) {
            p.x += rest.data[2];
            move_down(d, l, &p, rest.data[3]);
        } else {
            draw_run(l, &p, rest.data + 2, code, code);
        }
        rest = hr_bytes_after(rest, bytes);
    }
    return NULL;
}

static hr_error *decode(const hr_decoding *d) {
    layout l = {0};
    HR_TRY(read_layout(d->file, &l));
    uint8_t *row = calloc((size_t)d->header->width, 4);
    if (!row)
        return hr_out_of_memory();
    bool has_runs = l.compression == RUNS_OF_8 || l.compression == RUNS_OF_4;
    hr_error *error = has_runs ? read_runs(d, &l, (pen){.row = row}) : read_rows(d, &l, row);
    free(row);
    return error;
}

/* Two letters are too weak a signature alone. */
static bool recognises(hr_bytes file) {
    uint32_t info_bytes = field(file, FILE_HEADER_BYTES, 4);
    return HR_BYTES_HAVE(file, 0, "BM") && info_bytes >= CORE_BYTES && info_bytes <= 124;
}

const hr_codec hr_bmp_codec = {
    .name = "BMP",
    .description = "BMP: built in",
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
