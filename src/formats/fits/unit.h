/* A FITS file is a row of header-data units (HDUs). A header is 80-character cards of keywords and
 * values. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { HR_FITS_CARD = 80 };

typedef struct hr_fits_unit {
    hr_bytes header; /* whole cards, without the one that ends them */
    hr_bytes data;
} hr_fits_unit;

/* `number` counts from 1. */
hr_error *hr_fits_find_unit(hr_bytes file, int number, hr_fits_unit *unit);

/* In these, the keyword is `stem`, followed by `index` if that is not 0. */

/* Gives whether the keyword has a value. A string comes without its quotes and trailing spaces. */
bool hr_fits_text(const hr_fits_unit *unit, const char *stem, int index, char text[HR_FITS_CARD]);
bool hr_fits_says(const hr_fits_unit *unit, const char *stem, int index, const char *expected);
/* Leaves `value` as it is if the keyword is missing. */
hr_error *hr_fits_number(const hr_fits_unit *unit, const char *stem, int index, double *value);
/* A whole number from `least` to 2^40. If the keyword is missing, `value` must be that already. */
hr_error *hr_fits_count(const hr_fits_unit *unit, const char *stem, int index, int64_t least,
                        int64_t *value);
/* The type that BITPIX or ZBITPIX names. */
hr_error *hr_fits_stored_type(const hr_fits_unit *unit, const char *keyword, hr_dtype *dtype);
