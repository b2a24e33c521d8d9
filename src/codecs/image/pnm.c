/* PBM, PGM and PPM, as text or binary. */
#include "codecs/image/codec.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct layout {
    bool is_text, is_bitmap;
    int channels;
    uint32_t width, height, white;
    hr_bytes rest;
} layout;

static void skip_comment(hr_bytes *rest) {
    if (HR_BYTES_HAVE(*rest, 0, "#"))
        while (rest->size && rest->data[0] != '\n' && rest->data[0] != '\r')
            *rest = hr_bytes_after(*rest, 1);
}

/* Reads digits and appends them to `number`, which saturates at INT32_MAX. Returns whether there
 * were any. */
static bool read_digits(hr_bytes *rest, int most_digits, uint32_t *number) {
    int digits = 0;
    for (; digits < most_digits && rest->size && isdigit(rest->data[0]); digits++) {
        *number = *number >= INT32_MAX / 10 ? INT32_MAX : *number * 10 + (rest->data[0] - '0');
        *rest = hr_bytes_after(*rest, 1);
    }
    return digits;
}

static bool read_number(hr_bytes *rest, int most_digits, uint32_t *number) {
    for (skip_comment(rest); rest->size && isspace(rest->data[0]); skip_comment(rest))
        *rest = hr_bytes_after(*rest, 1);
    *number = 0;
    return read_digits(rest, most_digits, number);
}

/* By the standard a comment may stand inside a number, though most readers end the number there. */
static bool read_header_number(hr_bytes *rest, bool spans_comments, uint32_t *number) {
    if (!read_number(rest, INT32_MAX, number))
        return false;
    while (spans_comments && HR_BYTES_HAVE(*rest, 0, "#")) {
        skip_comment(rest);
        *rest = hr_bytes_after(*rest, 1);
        read_digits(rest, INT32_MAX, number);
    }
    return true;
}

static bool read_numbers(hr_bytes file, bool spans_comments, layout *l) {
    int kind = file.data[1] - '1';
    *l = (layout){.is_text = kind < 3,
                  .is_bitmap = kind % 3 == 0,
                  .channels = kind % 3 == 2 ? 3 : 1,
                  .white = 1,
                  .rest = hr_bytes_after(file, 2)};
    return read_header_number(&l->rest, spans_comments, &l->width) &&
           read_header_number(&l->rest, spans_comments, &l->height) &&
           (l->is_bitmap || read_header_number(&l->rest, spans_comments, &l->white));
}

static size_t binary_row_bytes(const layout *l, size_t samples) {
    return l->is_bitmap ? (samples + 7) / 8 : l->white > UINT8_MAX ? 2 * samples : samples;
}

/* Whether a blank ends the header, and what follows is long enough for the pixels. */
static bool fits_file(const layout *l) {
    size_t row_bytes = binary_row_bytes(l, (size_t)l->width * (size_t)l->channels);
    return l->rest.size && isspace(l->rest.data[0]) && l->height &&
           (l->rest.size - 1) / l->height >= row_bytes;
}

static hr_error *read_layout(hr_bytes file, layout *l) {
    if (!(read_numbers(file, true, l) && fits_file(l)) && !read_numbers(file, false, l))
        return l->rest.size ? hr_fail_undecodable(&hr_pnm_codec, "its header lacks a number")
                            : hr_fail_truncated(&hr_pnm_codec);
    if (!l->white || l->white > UINT16_MAX)
        return hr_fail_undecodable(&hr_pnm_codec, "its largest value is not from 1 to 65535");
    skip_comment(&l->rest);
    return NULL;
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    layout l;
    HR_TRY(read_layout(file, &l));
    header->width = (int)l.width;
    header->height = (int)l.height;
    header->channels = l.channels;
    header->dtype = l.white > UINT8_MAX ? HR_UINT16 : HR_UINT8;
    return NULL;
}

/* Ties round to the even level, as in Pillow. */
static uint32_t stretch(uint32_t value, uint32_t white, uint32_t range) {
    return white == range ? value : (uint32_t)lrint((double)value / white * range);
}

/* Returns false at the end of the file, or at text that is not a number. */
static bool read_row(layout *l, size_t samples, hr_dtype dtype, void *row) {
    bool is_wide = l->white > UINT8_MAX;
    if (!l->is_text && l->rest.size < binary_row_bytes(l, samples)) {
        l->rest.size = 0;
        return false;
    }
    for (size_t i = 0; i < samples; i++) {
        uint32_t value = 0;
        if (!l->is_text)
            value = hr_unpack_sample(l->rest.data, i, l->is_bitmap ? 1 : is_wide ? 16 : 8);
        else if (!read_number(&l->rest, l->is_bitmap ? 1 : INT32_MAX, &value))
            return false;
        value = l->is_bitmap ? !value : value < l->white ? value : l->white;
        if (dtype == HR_UINT16)
            ((uint16_t *)row)[i] = (uint16_t)stretch(value, l->white, UINT16_MAX);
        else
            ((uint8_t *)row)[i] = (uint8_t)stretch(value, l->white, UINT8_MAX);
    }
    l->rest = hr_bytes_after(l->rest, l->is_text ? 0 : binary_row_bytes(l, samples));
    return true;
}

static hr_error *read_rows(const hr_decoding *d, layout *l, size_t samples, void *buffer) {
    const hr_image_header *header = d->header;
    /* The header ends with one whitespace byte, or with Windows' CR LF if the file's size shows
     * that. */
    size_t pixel_bytes = binary_row_bytes(l, samples) * (size_t)header->height;
    bool has_crlf = HR_BYTES_HAVE(l->rest, 0, "\r\n") && l->rest.size >= pixel_bytes + 2;
    l->rest = hr_bytes_after(l->rest, has_crlf ? 2 : 1);
    /* Pillow rounds wide colours to 8 bits here, where it takes the high bytes of other formats. */
    hr_dtype dtype = header->channels == 3 && d->dtype == HR_UINT8 ? HR_UINT8 : header->dtype;
    for (int y = 0; y < header->height; y++) {
        hr_row row = {buffer, header->channels, dtype};
        if (!l->is_text && l->white == UINT8_MAX && l->rest.size >= samples) {
            row.pixels = l->rest.data;
            l->rest = hr_bytes_after(l->rest, samples);
        } else if (!read_row(l, samples, dtype, buffer)) {
            return l->rest.size ? hr_fail_undecodable(&hr_pnm_codec, "a pixel is not a number")
                                : hr_stop_at_truncation(d);
        }
        hr_write_row(d, y, row);
    }
    return NULL;
}

static hr_error *decode(const hr_decoding *d) {
    layout l;
    HR_TRY(read_layout(d->file, &l));
    size_t samples = (size_t)d->header->width * (size_t)d->header->channels;
    void *buffer = malloc(samples * sizeof(uint16_t));
    hr_error *error = buffer ? read_rows(d, &l, samples, buffer) : hr_out_of_memory();
    free(buffer);
    return error;
}

static bool recognises(hr_bytes file) {
    return file.size > 2 && file.data[0] == 'P' && file.data[1] >= '1' && file.data[1] <= '6' &&
           (isspace(file.data[2]) || file.data[2] == '#');
}

const hr_codec hr_pnm_codec = {
    .name = "PNM",
    .description = "PNM: built in",
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
