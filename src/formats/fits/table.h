/* FITS's binary tables, as far as compressed images need them. */
#pragma once

#include "formats/fits/unit.h"

typedef struct hr_fits_table {
    const hr_fits_unit *unit;
    int64_t rows, row_bytes;
    hr_bytes heap; /* has the arrays that the rows point to */
} hr_fits_table;

typedef struct hr_fits_column {
    char type;     /* FITS's letter for it, or 0 if the table lacks the column */
    char element;  /* the letter for an array's elements */
    size_t offset; /* in a row */
} hr_fits_column;

hr_error *hr_fits_open_table(const hr_fits_unit *unit, hr_fits_table *table);
hr_error *hr_fits_find_column(const hr_fits_table *table, const char *name, hr_fits_column *column);
/* Leaves `value` as it is if there is no such column. */
hr_error *hr_fits_cell_number(const hr_fits_table *table, hr_fits_column column, int64_t row,
                              double *value);
/* Empty if there is no such column. */
hr_error *hr_fits_cell_array(const hr_fits_table *table, hr_fits_column column, int64_t row,
                             hr_bytes *array);
