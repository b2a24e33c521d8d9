/* PBM, PGM and PPM, as text or binary. */
#include "codecs/codec.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct layout {
    bool is_text, is_bitmap;
    uint32_t white;
    hr_bytes rest;
} layout;

static void skip_comment(hr_bytes *rest) {
    if (HR_BYTES_HAVE(*rest, 0, "#"))
        while (rest->size && rest->data[0] != '\n' && rest->data[0] != '\r')
            *rest = hr_bytes_after(*rest, 1);
}

/* Saturates at INT32_MAX. */
static bool read_number(hr_bytes *rest, int most_digits, uint32_t *number) {
    for (skip_comment(rest); rest->size && isspace(rest->data[0]); skip_comment(rest))
        *rest = hr_bytes_after(*rest, 1);
    int digits = 0;
    for (*number = 0; digits < most_digits && rest->size && isdigit(rest->data[0]); digits++) {
        *number = *number >= INT32_MAX / 10 ? INT32_MAX : *number * 10 + (rest->data[0] - '0');
        *rest = hr_bytes_after(*rest, 1);
    }
    return digits;
}

static hr_error *read_layout(hr_bytes file, layout *l, hr_image_header *header) {
    int kind = file.data[1] - '1';
    uint32_t width, height;
    *l = (layout){kind < 3, kind % 3 == 0, 1, hr_bytes_after(file, 2)};
    if (!read_number(&l->rest, INT32_MAX, &width) || !read_number(&l->rest, INT32_MAX, &height) ||
        (!l->is_bitmap && !read_number(&l->rest, INT32_MAX, &l->white)))
        return l->rest.size ? hr_fail_undecodable(&hr_pnm_codec, "its header lacks a number")
                            : hr_fail_truncated(&hr_pnm_codec);
    if (!l->white || l->white > UINT16_MAX)
        return hr_fail_undecodable(&hr_pnm_codec, "its largest value is not from 1 to 65535");
    header->width = (int)width;
    header->height = (int)height;
    header->channels = kind % 3 == 2 ? 3 : 1;
    header->dtype = l->white > UINT8_MAX ? HR_UINT16 : HR_UINT8;
    skip_comment(&l->rest);
    return NULL;
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    return read_layout(file, &(layout){0}, header);
}

static size_t binary_row_bytes(const layout *l, size_t samples) {
    return l->is_bitmap ? (samples + 7) / 8 : l->white > UINT8_MAX ? 2 * samples : samples;
}

/* Returns false at the end of the file, or at text that is not a number. */
static bool read_row(layout *l, size_t samples, void *row) {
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
        if (is_wide)
            ((uint16_t *)row)[i] = (uint16_t)hr_rescale(value, l->white, UINT16_MAX);
        else
            ((uint8_t *)row)[i] = (uint8_t)hr_rescale(value, l->white, UINT8_MAX);
    }
    l->rest = hr_bytes_after(l->rest, l->is_text ? 0 : binary_row_bytes(l, samples));
    return true;
}

static hr_error *read_rows(const hr_decoding *d, layout *l, size_t samples, void *buffer) {
    const hr_image_header *header = d->header;
    /* One blank ends the header, or the two that Windows writes, if the size says so. */
    size_t pixel_bytes = binary_row_bytes(l, samples) * (size_t)header->height;
    bool has_crlf = HR_BYTES_HAVE(l->rest, 0, "\r\n") && l->rest.size >= pixel_bytes + 2;
    l->rest = hr_bytes_after(l->rest, has_crlf ? 2 : 1);
    for (int y = 0; y < header->height; y++) {
        hr_row row = {buffer, header->channels, header->dtype};
        if (!l->is_text && l->white == UINT8_MAX && l->rest.size >= samples) {
            row.pixels = l->rest.data;
            l->rest = hr_bytes_after(l->rest, samples);
        } else if (!read_row(l, samples, buffer)) {
            return l->rest.size ? hr_fail_undecodable(&hr_pnm_codec, "a pixel is not a number")
                                : hr_stop_at_truncation(d);
        }
        hr_write_row(d, y, row);
    }
    return NULL;
}

static hr_error *decode(const hr_decoding *d) {
    layout l;
    HR_TRY(read_layout(d->file, &l, &(hr_image_header){0}));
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
