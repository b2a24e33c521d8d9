#include "formats/fits/unit.h"

#include "base/portable.h"
#include "base/text.h"
#include "tensor/dtype.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 2880, KEYWORD = 8, MOST_AXES = 999, MOST_CARDS = 100000 };

static void name_keyword(const char *stem, int index, char name[HR_FITS_CARD]) {
    snprintf(name, HR_FITS_CARD, "%s%.0d", stem, index); /* this prints nothing for 0 */
}

bool hr_fits_text(const hr_fits_unit *unit, const char *stem, int index, char text[HR_FITS_CARD]) {
    char name[HR_FITS_CARD], start[HR_FITS_CARD], field[HR_FITS_CARD] = "";
    name_keyword(stem, index, name);
    snprintf(start, sizeof start, "%-8.8s=", name);
    const uint8_t *card = unit->header.data, *end = card + unit->header.size;
    while (card < end && memcmp(card, start, KEYWORD + 1) != 0)
        card += HR_FITS_CARD;
    if (card < end)
        memcpy(field, card + KEYWORD + 1, HR_FITS_CARD - KEYWORD - 1);
    const char *value = field + strspn(field, " ");
    const bool is_string = *value == '\'';
    value += is_string;
    size_t length = strcspn(value, is_string ? "'" : "/");
    while (length && value[length - 1] == ' ')
        length--;
    snprintf(text, HR_FITS_CARD, "%.*s", (int)length, value);
    return length;
}

bool hr_fits_says(const hr_fits_unit *unit, const char *stem, int index, const char *expected) {
    char text[HR_FITS_CARD];
    return hr_fits_text(unit, stem, index, text) && strcasecmp(text, expected) == 0;
}

static hr_error *fail_keyword(const char *stem, int index, const char *fault) {
    char name[HR_FITS_CARD];
    name_keyword(stem, index, name);
    return hr_fail(HR_ERROR_DATA, "its keyword %s %s", name, fault);
}

hr_error *hr_fits_number(const hr_fits_unit *unit, const char *stem, int index, double *value) {
    char text[HR_FITS_CARD], *end;
    if (!hr_fits_text(unit, stem, index, text))
        return NULL;
    char *exponent = strpbrk(text, "Dd"); /* as Fortran writes doubles */
    if (exponent)
        *exponent = 'E';
    *value = hr_parse_number(text, &end);
    return *end || !isfinite(*value) ? fail_keyword(stem, index, "is not a number") : NULL;
}

hr_error *hr_fits_count(const hr_fits_unit *unit, const char *stem, int index, int64_t least,
                        int64_t *value) {
    double number = (double)*value;
    HR_TRY(hr_fits_number(unit, stem, index, &number));
    if (number < (double)least || number > 0x1p40 || number != floor(number))
        return fail_keyword(stem, index, "is missing or out of range");
    *value = (int64_t)number;
    return NULL;
}

hr_error *hr_fits_stored_type(const hr_fits_unit *unit, const char *keyword, hr_dtype *dtype) {
    static const hr_dtype types[] = {HR_UINT8, HR_INT16,   HR_INT32,
                                     HR_INT64, HR_FLOAT32, HR_FLOAT64};
    double bits = 0;
    HR_TRY(hr_fits_number(unit, keyword, 0, &bits));
    for (size_t i = 0; i < HR_COUNT_OF(types); i++) {
        *dtype = types[i];
        if (bits == hr_dtype_size(*dtype) * (hr_dtype_is_float(*dtype) ? -8 : 8))
            return NULL;
    }
    return fail_keyword(keyword, 0, "is missing, or names no type");
}

static hr_error *measure_data(const hr_fits_unit *unit, double *bytes) {
    hr_dtype dtype;
    int64_t axes = -1, extra = 0, groups = 1;
    HR_TRY(hr_fits_stored_type(unit, "BITPIX", &dtype));
    HR_TRY(hr_fits_count(unit, "NAXIS", 0, 0, &axes));
    HR_TRY(hr_fits_count(unit, "PCOUNT", 0, 0, &extra));
    HR_TRY(hr_fits_count(unit, "GCOUNT", 0, 0, &groups));
    if (axes > MOST_AXES)
        return fail_keyword("NAXIS", 0, "is out of range");
    double elements = axes > 0;
    /* A unit of "random groups" has a first axis of length 0, which does not count. */
    for (int axis = 1 + hr_fits_says(unit, "GROUPS", 0, "T"); axis <= axes; axis++) {
        int64_t extent = -1;
        HR_TRY(hr_fits_count(unit, "NAXIS", axis, 0, &extent));
        elements = fmin(elements * (double)extent, 0x1p60);
    }
    *bytes = (double)groups * ((double)extra + elements) * hr_dtype_size(dtype);
    return NULL;
}

/* Takes a unit off the front of `rest`. The file's last one may lack its padding. */
static hr_error *take_unit(hr_bytes *rest, hr_fits_unit *unit) {
    size_t at = 0;
    for (; !HR_BYTES_HAVE(*rest, at, "END     "); at += HR_FITS_CARD) {
        if (at + HR_FITS_CARD > rest->size)
            return hr_fail(HR_ERROR_DATA, "the file is cut short in its header");
        if (at == (size_t)MOST_CARDS * HR_FITS_CARD)
            return hr_fail(HR_ERROR_DATA, "its header is over the limit of %d cards", MOST_CARDS);
    }
    double bytes;
    unit->header = hr_bytes_at_most(*rest, at);
    HR_TRY(measure_data(unit, &bytes));
    *rest = hr_bytes_after(*rest, hr_divide_up((uint32_t)at + 1, BLOCK) * (size_t)BLOCK);
    if (bytes > (double)rest->size)
        return hr_fail(HR_ERROR_DATA, "the file is cut short: it has %zu of the %.0f bytes of data",
                       rest->size, bytes);
    unit->data = hr_bytes_at_most(*rest, (size_t)bytes);
    *rest = hr_bytes_after(*rest, (unit->data.size + BLOCK - 1) / BLOCK * BLOCK);
    return NULL;
}

hr_error *hr_fits_find_unit(hr_bytes file, int number, hr_fits_unit *unit) {
    if (!HR_BYTES_HAVE(file, 0, "SIMPLE  ="))
        return hr_fail(HR_ERROR_DATA, file.size ? "this is not a FITS file" : "the file is empty");
    for (int i = 1; i <= number; i++) {
        if (i > 1 && !HR_BYTES_HAVE(file, 0, "XTENSION="))
            return hr_fail(HR_ERROR_DATA, "there is no HDU %d: the file has %d, counted from 1",
                           number, i - 1);
        hr_error *error = take_unit(&file, unit);
        if (error)
            return hr_error_within(error, "HDU %d", i);
    }
    return NULL;
}
