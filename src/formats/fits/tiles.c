#include "formats/fits/tiles.h"

#include "formats/fits/coding.h"
#include "formats/fits/table.h"
#include "kernels/convert.h"
#include "tensor/tensor.h"

#include <inttypes.h>
#include <pthread.h>

typedef enum method { RICE, GZIP, SHUFFLED_GZIP, UNCOMPRESSED } method;

/* A tile that could not be quantised is in FALLBACK or PLAIN instead of PACKED. */
enum { PACKED, FALLBACK, PLAIN, SCALE, ZERO, BLANK, COLUMNS };
static const char *const column_names[] = {
    "COMPRESSED_DATA", "GZIP_COMPRESSED_DATA", "UNCOMPRESSED_DATA", "ZSCALE", "ZZERO", "ZBLANK"};

/* How a float image's integers stand for floats. */
typedef struct quantisation {
    double scale, zero, blank; /* NaN where there is none */
    bool is_dithered, keeps_zeros;
    int64_t first_seed;
} quantisation;

typedef struct tiling {
    const hr_tensor *image;
    hr_fits_table table;
    hr_fits_column columns[COLUMNS];
    method method;
    int64_t rice_block, rice_size;
    quantisation quantisation;
    int64_t extents[HR_MAX_DIMENSIONS]; /* of a whole tile */
    void *numbers, *spare;              /* each has room for a tile of 8-byte elements */
} tiling;

static hr_error *read_method(const hr_fits_unit *unit, tiling *t) {
    static const char *const names[] = {"RICE_1", "GZIP_1", "GZIP_2", "NOCOMPRESS", "RICE_ONE"};
    size_t found = 0;
    while (found < HR_COUNT_OF(names) && !hr_fits_says(unit, "ZCMPTYPE", 0, names[found]))
        found++;
    if (found == HR_COUNT_OF(names))
        return hr_fail(HR_ERROR_DATA,
                       "its tiles use neither Rice nor gzip, so unpack it with funpack");
    t->method = found > UNCOMPRESSED ? RICE : (method)found;
    t->rice_block = 32;
    t->rice_size = 4;
    for (int i = 1; i <= 9; i++) {
        if (hr_fits_says(unit, "ZNAME", i, "BLOCKSIZE"))
            HR_TRY(hr_fits_count(unit, "ZVAL", i, 1, &t->rice_block));
        if (hr_fits_says(unit, "ZNAME", i, "BYTEPIX"))
            HR_TRY(hr_fits_count(unit, "ZVAL", i, 1, &t->rice_size));
    }
    if (t->method == RICE && t->rice_size != 1 && t->rice_size != 2 && t->rice_size != 4)
        return hr_fail(HR_ERROR_DATA, "its BYTEPIX is not 1, 2 or 4");
    return NULL;
}

static hr_error *read_quantisation(const hr_fits_unit *unit, quantisation *q) {
    *q = (quantisation){NAN, 0, NAN, .first_seed = 1};
    q->keeps_zeros = hr_fits_says(unit, "ZQUANTIZ", 0, "SUBTRACTIVE_DITHER_2");
    q->is_dithered = q->keeps_zeros || hr_fits_says(unit, "ZQUANTIZ", 0, "SUBTRACTIVE_DITHER_1");
    HR_TRY(hr_fits_number(unit, "ZSCALE", 0, &q->scale));
    HR_TRY(hr_fits_number(unit, "ZZERO", 0, &q->zero));
    HR_TRY(hr_fits_number(unit, "ZBLANK", 0, &q->blank));
    return hr_fits_count(unit, "ZDITHER0", 0, 0, &q->first_seed);
}

/* By default a tile is a row of the image, which must not be empty. */
static hr_error *read_extents(const hr_fits_unit *unit, hr_allocator allocator, tiling *t) {
    const hr_tensor *image = t->image;
    int64_t tiles = 1, elements = 1;
    for (int d = 0; d < image->ndim; d++) {
        int64_t extent = d + 1 == image->ndim ? image->shape[d] : 1;
        HR_TRY(hr_fits_count(unit, "ZTILE", image->ndim - d, 1, &extent));
        t->extents[d] = hr_saturate(extent, 1, image->shape[d]);
        elements *= t->extents[d];
        tiles *= (image->shape[d] + t->extents[d] - 1) / t->extents[d];
    }
    if (tiles != t->table.rows)
        return hr_fail(HR_ERROR_DATA, "it has %" PRId64 " tiles, where its size needs %" PRId64,
                       t->table.rows, tiles);
    HR_TRY(allocator.allocate(allocator.context, (size_t)elements * 8, &t->numbers));
    return allocator.allocate(allocator.context, (size_t)elements * 8, &t->spare);
}

/* Gives the bytes that each element took, or 0 if the data is damaged. */
static int decode(const tiling *t, method m, hr_bytes packed, size_t count) {
    if (m == RICE)
        return hr_fits_decode_rice(packed, t->numbers, count, (int)t->rice_size,
                                   (size_t)t->rice_block)
                   ? (int)t->rice_size
                   : 0;
    if (m != UNCOMPRESSED)
        packed = (hr_bytes){t->spare, hr_fits_gunzip(packed, t->spare, 8 * count)};
    const size_t size = packed.size / count;
    if (size * count != packed.size || (size != 1 && size != 2 && size != 4 && size != 8))
        return 0;
    if (m == SHUFFLED_GZIP)
        hr_fits_unshuffle(t->numbers, packed.data, count, (int)size);
    else
        hr_fits_swap_bytes(t->numbers, packed.data, count, (int)size);
    return (int)size;
}

enum { DITHER_COUNT = 10000, EXACT_ZERO = -INT32_MAX + 1 };
static float dither[DITHER_COUNT];

/* The standard prescribes these numbers: the start of Park and Miller's generator. */
static void fill_dither(void) {
    int64_t state = 1;
    for (int i = 0; i < DITHER_COUNT; i++) {
        state = state * 16807 % INT32_MAX;
        dither[i] = (float)((double)state / INT32_MAX);
    }
}

/* Each tile subtracts a run of `dither`, whose start comes from another of its numbers. */
static void dequantise(const tiling *t, quantisation q, int64_t row, hr_tensor *tile) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_dither);
    int64_t seed = row + q.first_seed - 1 + DITHER_COUNT;
    for (size_t i = 0, count = hr_tensor_elements(tile), next = DITHER_COUNT; i < count;
         i++, next++) {
        if (next == DITHER_COUNT)
            next = (size_t)(dither[seed++ % DITHER_COUNT] * 500);
        const double level = (double)hr_load_integer(tile->data, i, tile->dtype);
        const double value =
            (q.is_dithered ? level - dither[next] + 0.5 : level) * q.scale + q.zero;
        hr_store_double(t->spare, i, t->image->dtype,
                        level == q.blank                       ? NAN
                        : q.keeps_zeros && level == EXACT_ZERO ? 0
                                                               : value);
    }
    tile->data = t->spare;
    tile->dtype = t->image->dtype;
}

/* Gives `tile`, which has its shape, its data and a type that converts to the image's. */
static hr_error *read_tile(const tiling *t, int64_t row, hr_tensor *tile) {
    const method methods[] = {[PACKED] = t->method, [FALLBACK] = GZIP, [PLAIN] = UNCOMPRESSED};
    const bool is_float = hr_dtype_is_float(t->image->dtype);
    quantisation q = t->quantisation;
    hr_bytes packed = {0};
    int column = -1;
    while (!packed.size && column < PLAIN)
        HR_TRY(hr_fits_cell_array(&t->table, t->columns[++column], row, &packed));
    HR_TRY(hr_fits_cell_number(&t->table, t->columns[SCALE], row, &q.scale));
    HR_TRY(hr_fits_cell_number(&t->table, t->columns[ZERO], row, &q.zero));
    HR_TRY(hr_fits_cell_number(&t->table, t->columns[BLANK], row, &q.blank));
    const bool is_quantised = column == PACKED && !isnan(q.scale);
    const int size = decode(t, methods[column], packed, hr_tensor_elements(tile));
    if (is_quantised && !is_float)
        return hr_fail(HR_ERROR_DATA, "it is of integers, but has a ZSCALE");
    if (!size || (is_float && !is_quantised && (size < 4 || methods[column] == RICE)))
        return hr_fail(HR_ERROR_DATA, "its data is damaged");
    tile->data = t->numbers;
    tile->dtype = is_float && !is_quantised ? (size == 4 ? HR_FLOAT32 : HR_FLOAT64)
                  : size == 1               ? HR_UINT8
                  : size == 2               ? HR_INT16
                  : size == 4               ? HR_INT32
                                            : HR_INT64;
    if (is_quantised)
        dequantise(t, q, row, tile);
    return NULL;
}

/* Copies the tile's rows into the image, where its first element has the index `first`. */
static void place_tile(const hr_tensor *image, const hr_tensor *tile, size_t first) {
    const int last = image->ndim - 1;
    const size_t width = (size_t)tile->shape[last], size = (size_t)hr_dtype_size(image->dtype);
    for (size_t row = 0, rows = (size_t)hr_extent_of(tile, 0, last); row < rows; row++) {
        size_t to = first, rest = row;
        for (int d = last; d-- > 0; rest /= (size_t)tile->shape[d])
            to += rest % (size_t)tile->shape[d] * (size_t)hr_extent_of(image, d + 1, image->ndim);
        if (tile->dtype == image->dtype)
            memcpy((char *)image->data + to * size, (char *)tile->data + row * width * size,
                   width * size);
        else
            for (size_t x = 0; x < width; x++)
                hr_convert_element(image->data, to + x, image->dtype, tile->data, row * width + x,
                                   tile->dtype);
    }
}

/* Shapes tile number `row`, and gives the index of its first element in the image. */
static size_t locate_tile(const tiling *t, int64_t row, hr_tensor *tile) {
    const hr_tensor *image = t->image;
    int64_t first = 0;
    *tile = (hr_tensor){.ndim = image->ndim};
    for (int d = image->ndim; d-- > 0;) {
        const int64_t count = (image->shape[d] + t->extents[d] - 1) / t->extents[d],
                      begin = row % count * t->extents[d];
        tile->shape[d] = hr_saturate(image->shape[d] - begin, 1, t->extents[d]);
        first += begin * hr_extent_of(image, d + 1, image->ndim);
        row /= count;
    }
    return (size_t)first;
}

hr_error *hr_fits_read_tiles(const hr_fits_unit *unit, hr_allocator allocator,
                             const hr_tensor *image) {
    tiling t = {image};
    if (!hr_tensor_elements(image))
        return NULL;
    HR_TRY(read_method(unit, &t));
    HR_TRY(read_quantisation(unit, &t.quantisation));
    HR_TRY(hr_fits_open_table(unit, &t.table));
    for (int i = 0; i < COLUMNS; i++)
        HR_TRY(hr_fits_find_column(&t.table, column_names[i], &t.columns[i]));
    HR_TRY(read_extents(unit, allocator, &t));
    for (int64_t row = 0; row < t.table.rows; row++) {
        hr_tensor tile;
        const size_t first = locate_tile(&t, row, &tile);
        hr_error *error = read_tile(&t, row, &tile);
        if (error)
            return hr_error_within(error, "tile %" PRId64, row + 1);
        place_tile(image, &tile, first);
    }
    return NULL;
}
