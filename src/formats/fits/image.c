#include "formats/fits/image.h"

#include "formats/fits/coding.h"
#include "formats/fits/tiles.h"
#include "kernels/convert.h"
#include "tensor/tensor.h"

hr_error *hr_fits_unpack(hr_bytes *file, hr_allocator allocator) {
    if (!HR_BYTES_HAVE(*file, 0, "\x1F\x8B\x08"))
        return NULL;
    size_t size = file->size < 18 ? 0 : hr_read_little_endian(file->data + file->size - 4, 4);
    void *data = NULL;
    if (size && size <= HR_MAX_RECORD_BYTES)
        HR_TRY(allocator.allocate(allocator.context, size, &data));
    if (!data || hr_fits_gunzip(*file, data, size) != size)
        return hr_fail(HR_ERROR_DATA,
                       "the gzip file is damaged, cut short, or over 2 GiB unpacked");
    *file = (hr_bytes){data, size};
    return NULL;
}

static hr_error *allocate_image(hr_allocator allocator, hr_tensor *image) {
    HR_TRY(hr_tensor_check(image));
    if (hr_tensor_bytes(image) > HR_MAX_RECORD_BYTES)
        return hr_fail(HR_ERROR_DATA, "the image is over the limit of 2 GiB");
    return allocator.allocate(allocator.context, hr_tensor_bytes(image), &image->data);
}

static hr_error *read_shape(const hr_fits_unit *unit, bool is_tiled, hr_tensor *image) {
    const char *stem = is_tiled ? "ZNAXIS" : "NAXIS";
    int64_t axes = -1;
    HR_TRY(hr_fits_stored_type(unit, is_tiled ? "ZBITPIX" : "BITPIX", &image->dtype));
    HR_TRY(hr_fits_count(unit, stem, 0, 0, &axes));
    if (!axes)
        return hr_fail(HR_ERROR_DATA, "it has no image");
    if (axes > HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_DATA, "it is over the limit of %d axes", HR_MAX_DIMENSIONS);
    image->ndim = (int)axes;
    for (int d = 0; d < image->ndim; d++) {
        image->shape[d] = -1;
        HR_TRY(hr_fits_count(unit, stem, image->ndim - d, 0, &image->shape[d]));
    }
    return NULL;
}

typedef struct scaling {
    double scale, zero;
    double blank; /* the stored integer that stands for no value, or NaN */
} scaling;

/* FITS stores integers of the other signedness with their top bit flipped. */
static hr_dtype other_signedness(hr_dtype stored, scaling s) {
    const int size = hr_dtype_size(stored);
    if (hr_dtype_is_float(stored) || s.scale != 1 ||
        s.zero != (size == 1 ? -128 : ldexp(1, 8 * size - 1)))
        return stored;
    return size == 1 ? HR_INT8 : size == 2 ? HR_UINT16 : size == 4 ? HR_UINT32 : HR_UINT64;
}

static hr_dtype scaled_type(hr_dtype stored, scaling s) {
    static const struct {
        hr_dtype dtype;
        double low, high;
    } whole[] = {{HR_INT16, INT16_MIN, INT16_MAX},
                 {HR_UINT16, 0, UINT16_MAX},
                 {HR_INT32, INT32_MIN, INT32_MAX},
                 {HR_UINT32, 0, UINT32_MAX},
                 {HR_INT64, -0x1p53, 0x1p53}};
    const int size = hr_dtype_size(stored);
    if (hr_dtype_is_float(stored))
        return stored;
    if (s.scale != floor(s.scale) || s.zero != floor(s.zero))
        return size <= 2 ? HR_FLOAT32 : HR_FLOAT64;
    double least = size == 1 ? 0 : -ldexp(1, 8 * size - 1), most = least + ldexp(1, 8 * size) - 1;
    double a = s.zero + s.scale * least, b = s.zero + s.scale * most;
    for (size_t i = 0; i < HR_COUNT_OF(whole); i++)
        if (fmin(a, b) >= whole[i].low && fmax(a, b) <= whole[i].high)
            return whole[i].dtype;
    return HR_FLOAT64;
}

static void flip_top_bits(const hr_tensor *image) {
    const size_t size = (size_t)hr_dtype_size(image->dtype), bytes = hr_tensor_bytes(image);
    uint8_t *data = image->data, pattern[64];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i % size == size - 1 ? 0x80 : 0;
    for (size_t at = 0; at < bytes; at += sizeof pattern)
        for (size_t i = 0, count = (size_t)hr_min(sizeof pattern, (int)(bytes - at)); i < count;
             i++)
            data[at + i] ^= pattern[i];
}

static hr_error *apply_scaling(scaling s, hr_allocator allocator, hr_tensor *image) {
    const hr_tensor stored = *image;
    if (s.scale == 1 && s.zero == 0)
        return NULL;
    image->dtype = other_signedness(stored.dtype, s);
    if (image->dtype != stored.dtype) {
        flip_top_bits(image);
        return NULL;
    }
    image->dtype = scaled_type(stored.dtype, s);
    HR_TRY(allocate_image(allocator, image));
    const bool has_blanks = hr_dtype_is_float(image->dtype) && !hr_dtype_is_float(stored.dtype);
    for (size_t i = 0, count = hr_tensor_elements(image); i < count; i++) {
        double value = hr_load_double(stored.data, i, stored.dtype);
        hr_store_double(image->data, i, image->dtype,
                        has_blanks && value == s.blank ? NAN : value * s.scale + s.zero);
    }
    return NULL;
}

hr_error *hr_fits_read_image(const hr_fits_unit *unit, hr_allocator allocator, hr_tensor *image) {
    char extension[HR_FITS_CARD];
    const bool is_tiled =
        hr_fits_says(unit, "ZIMAGE", 0, "T") && hr_fits_says(unit, "XTENSION", 0, "BINTABLE");
    if (!is_tiled && hr_fits_text(unit, "XTENSION", 0, extension) &&
        strcmp(extension, "IMAGE") != 0)
        return hr_fail(HR_ERROR_DATA, "it is a table or another extension, and not an image");
    if (hr_fits_says(unit, "GROUPS", 0, "T"))
        return hr_fail(HR_ERROR_DATA, "it has random groups, and not an image");
    scaling s = {1, 0, NAN};
    HR_TRY(hr_fits_number(unit, "BSCALE", 0, &s.scale));
    HR_TRY(hr_fits_number(unit, "BZERO", 0, &s.zero));
    HR_TRY(hr_fits_number(unit, "ZBLANK", 0, &s.blank));
    HR_TRY(hr_fits_number(unit, "BLANK", 0, &s.blank));
    HR_TRY(read_shape(unit, is_tiled, image));
    HR_TRY(allocate_image(allocator, image));
    if (is_tiled)
        HR_TRY(hr_fits_read_tiles(unit, allocator, image));
    else if (hr_tensor_bytes(image) > unit->data.size)
        return hr_fail(HR_ERROR_DATA, "its keyword GCOUNT leaves no room for the image");
    else
        hr_fits_swap_bytes(image->data, unit->data.data, hr_tensor_elements(image),
                           hr_dtype_size(image->dtype));
    return apply_scaling(s, allocator, image);
}
