#include "formats/fits/table.h"

#include "formats/fits/coding.h"
#include "kernels/convert.h"

#include <stdlib.h>

/* An image's table has a few. */
enum { MOST_COLUMNS = 32 };

hr_error *hr_fits_open_table(const hr_fits_unit *unit, hr_fits_table *table) {
    *table = (hr_fits_table){unit, -1, -1};
    HR_TRY(hr_fits_count(unit, "NAXIS", 1, 1, &table->row_bytes));
    HR_TRY(hr_fits_count(unit, "NAXIS", 2, 0, &table->rows));
    if (table->rows > (int64_t)unit->data.size / table->row_bytes)
        return hr_fail(HR_ERROR_DATA, "its table is larger than its data");
    int64_t heap_at = table->rows * table->row_bytes;
    HR_TRY(hr_fits_count(unit, "THEAP", 0, 0, &heap_at));
    table->heap = hr_bytes_after(unit->data, (size_t)heap_at);
    return NULL;
}

/* 0 for a letter that names no type. P and Q point to an array. */
static size_t bits_of(char type) {
    static const char letters[] = "XLBAIJEKDCPMQ";
    static const uint8_t bits[] = {1, 8, 8, 8, 16, 32, 32, 64, 64, 64, 64, 128, 128, 0};
    return bits[strchrnul(letters, type) - letters];
}

hr_error *hr_fits_find_column(const hr_fits_table *table, const char *name,
                              hr_fits_column *column) {
    char form[HR_FITS_CARD], *type;
    *column = (hr_fits_column){0};
    for (int i = 1; hr_fits_text(table->unit, "TFORM", i, form); i++) {
        size_t repeats = strtoul(form, &type, 10);
        repeats += type == form;
        size_t bytes = (repeats * bits_of(*type) + 7) / 8;
        if (i > MOST_COLUMNS || !bits_of(*type) || repeats > INT32_MAX ||
            column->offset + bytes > (size_t)table->row_bytes)
            return hr_fail(HR_ERROR_DATA, "its keyword TFORM%d does not fit its table", i);
        if (bytes && hr_fits_says(table->unit, "TTYPE", i, name)) {
            column->type = type[0];
            column->element = type[1];
            break;
        }
        column->offset += bytes;
    }
    return NULL;
}

static const uint8_t *cell_at(const hr_fits_table *table, hr_fits_column column, int64_t row) {
    return table->unit->data.data + row * table->row_bytes + column.offset;
}

hr_error *hr_fits_cell_number(const hr_fits_table *table, hr_fits_column column, int64_t row,
                              double *value) {
    static const char letters[] = "BIJKED";
    static const hr_dtype types[] = {HR_UINT8, HR_INT16,   HR_INT32,
                                     HR_INT64, HR_FLOAT32, HR_FLOAT64};
    if (!column.type)
        return NULL;
    const char *letter = strchr(letters, column.type);
    if (!letter)
        return hr_fail(HR_ERROR_DATA, "a column of its table does not hold numbers");
    const hr_dtype dtype = types[letter - letters];
    uint64_t number = 0;
    hr_fits_swap_bytes(&number, cell_at(table, column, row), 1, hr_dtype_size(dtype));
    *value = hr_load_double(&number, 0, dtype);
    return NULL;
}

hr_error *hr_fits_cell_array(const hr_fits_table *table, hr_fits_column column, int64_t row,
                             hr_bytes *array) {
    *array = hr_bytes_at_most(table->heap, 0);
    if (!column.type)
        return NULL;
    if ((column.type != 'P' && column.type != 'Q') || bits_of(column.element) < 8)
        return hr_fail(HR_ERROR_DATA, "a column of its table does not hold arrays");
    const size_t size = bits_of(column.type) / 16, element = bits_of(column.element) / 8;
    uint64_t count = 0, offset = 0;
    hr_fits_swap_bytes(&count, cell_at(table, column, row), 1, (int)size);
    hr_fits_swap_bytes(&offset, cell_at(table, column, row) + size, 1, (int)size);
    const hr_bytes rest = hr_bytes_after(table->heap, offset);
    if (count > rest.size / element)
        return hr_fail(HR_ERROR_DATA, "its data lies outside the table");
    *array = hr_bytes_at_most(rest, count * element);
    return NULL;
}
