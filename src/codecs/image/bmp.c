/* BMP, and DIB, which lacks its file header: palettes, run lengths, bit fields and plain colour. */
#include "codecs/image/codec.h"

#include <stdlib.h>

enum { FILE_HEADER_BYTES = 14, CORE_BYTES = 12, INFO_BYTES = 40, INFO_WITH_ALPHA_BYTES = 56 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, FIELDS, ALPHA_FIELDS = 6 };
enum { END_OF_LINE, END_OF_IMAGE, MOVE };

typedef struct layout {
    int64_t width, height;
    bool is_top_down;
    int bits;
    uint32_t compression;
    uint32_t masks[4];     /* red, green, blue, alpha */
    uint32_t colour_count; /* of the palette, which even an image that needs none may have */
    hr_palette palette;
    hr_bytes pixels;
} layout;

/* Reads a little-endian field, or gives 0 if it lies past the end. */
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
        return l->bits == 16 || l->bits == 24 || l->bits == 32;
    default:
        return false;
    }
}

/* Masks lie inside a long header, or right after a short one. Returns where they end. */
static size_t read_masks(layout *l, hr_bytes info, size_t info_bytes) {
    static const uint32_t plain[2][3] = {{0x7C00, 0x3E0, 0x1F}, {0xFF0000, 0xFF00, 0xFF}};
    bool has_alpha = l->compression == ALPHA_FIELDS || info_bytes >= INFO_WITH_ALPHA_BYTES;
    size_t count = l->compression ? 3 + has_alpha : 0;
    for (size_t c = 0; c < count; c++)
        l->masks[c] = field(info, INFO_BYTES + 4 * c, 4);
    if (!(l->masks[0] | l->masks[1] | l->masks[2])) {
        memcpy(l->masks, plain[l->bits > 16], sizeof plain[0]);
        l->masks[3] = count && l->bits == 32 ? 0xFF000000 : 0;
    }
    return count && INFO_BYTES + 4 * count > info_bytes ? INFO_BYTES + 4 * count : info_bytes;
}

/* Returns where the palette ends. */
static size_t read_palette(layout *l, hr_bytes info, size_t info_bytes) {
    size_t entry_bytes = info_bytes == CORE_BYTES ? 3 : 4;
    size_t size = entry_bytes * (l->colour_count ? l->colour_count : 1U << l->bits);
    hr_bytes table = hr_bytes_at_most(hr_bytes_after(info, info_bytes), size);
    l->palette = hr_make_palette(table, entry_bytes, true);
    return info_bytes + size;
}

/* `info` starts with the header that BMP and DIB share. */
static layout read_info(hr_bytes info) {
    info = hr_bytes_at_most(info, field(info, 0, 4));
    bool is_core = info.size == CORE_BYTES;
    int64_t height = (int32_t)(is_core ? field(info, 6, 2) : field(info, 8, 4));
    return (layout){
        .width = field(info, 4, is_core ? 2 : 4),
        .height = llabs(height),
        .is_top_down = height < 0,
        .bits = (int)field(info, is_core ? 10 : 14, 2),
        .compression = field(info, 16, 4),
        .colour_count = field(info, 32, 4),
    };
}

static size_t count_row_bytes(const layout *l) {
    return (size_t)(l->width * l->bits + 7) / 8;
}

/* Finds the pixels of a file that gives no offset for them. They follow its tables, but a file may
 * announce a palette that it does not need, and then leave it out. */
static size_t find_pixels(const layout *l, hr_bytes info, size_t tables_end) {
    size_t spare_bytes = l->bits > 8 ? 4 * (size_t)l->colour_count : 0;
    size_t room = hr_bytes_after(info, tables_end + spare_bytes).size;
    bool fits = l->height && room / (size_t)l->height >= hr_align(count_row_bytes(l), 4);
    return tables_end + (fits ? spare_bytes : 0);
}

static hr_error *read_layout(hr_bytes file, layout *l) {
    size_t info_at = HR_BYTES_HAVE(file, 0, "BM") ? FILE_HEADER_BYTES : 0;
    hr_bytes info = hr_bytes_after(file, info_at);
    size_t info_bytes = field(info, 0, 4), pixels_at = info_at ? field(file, 10, 4) : 0;
    if (info.size < info_bytes)
        return hr_fail_truncated(&hr_bmp_codec);
    *l = read_info(info);
    if (!is_supported(l))
        return hr_fail(HR_ERROR_DATA, "a BMP of %d bits with compression %u is not supported",
                       l->bits, l->compression);
    size_t tables_end = (l->bits > 8 ? read_masks : read_palette)(l, info, info_bytes);
    /* Some writers leave the offset at 0, and some forget to count the palette. */
    if (!pixels_at || (l->bits <= 8 && pixels_at == info_at + info_bytes))
        pixels_at = info_at + find_pixels(l, info, tables_end);
    if (pixels_at < info_at + info_bytes)
        return hr_fail_undecodable(&hr_bmp_codec, "its pixels start inside its header");
    l->pixels = hr_bytes_after(file, pixels_at);
    return pixels_at > file.size ? hr_fail_truncated(&hr_bmp_codec) : NULL;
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

/* A narrow field is stretched and rounded down, as in Pillow. */
static void unpack_colours(const layout *l, const uint8_t *from, int channels, uint8_t *to) {
    for (int c = 0; c < channels; c++) {
        int shift = l->masks[c] ? __builtin_ctz(l->masks[c]) : 0, bytes = l->bits / 8;
        uint32_t most = l->masks[c] >> shift;
        for (int64_t x = 0; x < l->width; x++) {
            uint32_t value =
                (uint32_t)hr_read_little_endian(from + x * bytes, bytes) >> shift & most;
            to[x * channels + c] = most == 255 || !most ? value : value * UINT64_C(255) / most;
        }
    }
}

static hr_error *read_rows(const hr_decoding *d, const layout *l, uint8_t *row) {
    size_t row_bytes = count_row_bytes(l);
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

/* Pixels that the run-length data skips keep index 0. */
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
        /* Only the end marker is missing. */
        bool is_complete = p.y == l->height - 1 && p.x == l->width;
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

/* A DIB has no signature, so each of its first fields must be one that an image can have. */
static bool is_dib(hr_bytes file) {
    static const uint32_t sizes[] = {CORE_BYTES, INFO_BYTES, 52, 56, 64, 108, 124};
    uint32_t info_bytes = field(file, 0, 4);
    bool has_known_size = false;
    for (size_t i = 0; i < HR_COUNT_OF(sizes); i++)
        has_known_size |= info_bytes == sizes[i];
    layout l = read_info(file);
    uint32_t planes = field(file, info_bytes == CORE_BYTES ? 8 : 12, 2);
    return has_known_size && planes == 1 && is_supported(&l) && l.width && l.height &&
           l.width <= HR_MAX_IMAGE_SIDE && l.height <= HR_MAX_IMAGE_SIDE;
}

/* Two letters are too weak a signature alone. */
static bool recognises(hr_bytes file) {
    uint32_t info_bytes = field(file, FILE_HEADER_BYTES, 4);
    return HR_BYTES_HAVE(file, 0, "BM") ? info_bytes >= CORE_BYTES && info_bytes <= 124
                                        : is_dib(file);
}

const hr_codec hr_bmp_codec = {
    .name = "BMP",
    .description = "BMP: built in",
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
