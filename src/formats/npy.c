#include "formats/npy.h"

#include "storage/sniff.h"
#include "tensor/dtype.h"

#include <stdlib.h>

static hr_error *fail_malformed(void) {
    return hr_fail(HR_ERROR_DATA, "the .npy file's header is damaged");
}

/* The header is a Python dict. Gives where a key's value starts, or an empty string. */
static const char *find_value(const char *header, const char *key) {
    const char *place = strstr(header, key);
    if (!place)
        return "";
    place += strlen(key);
    return place + strspn(place, "'\": ");
}

static hr_error *read_type(const char *text, hr_npy *npy) {
    static const char *const codes[] = {"u1", "u2", "u4", "u8", "i1", "i2",
                                        "i4", "i8", "f2", "f4", "f8", "b1"};
    if (!*text)
        return fail_malformed();
    npy->is_big_endian = *text == '>';
    const char *code = text + strspn(text, "<>|=");
    size_t length = strcspn(code, "'\"");
    for (size_t i = 0; i < HR_COUNT_OF(codes); i++) {
        npy->array.dtype = (hr_dtype)i;
        if (length == 2 && strncmp(code, codes[i], 2) == 0)
            return NULL;
    }
    const char *kind = *code == '['   ? "records"
                       : *code == 'O' ? "pickled Python objects"
                       : *code == 'c' ? "complex numbers"
                                      : "elements that are not plain numbers";
    return hr_fail(HR_ERROR_DATA, "the array has %s, which cannot be read", kind);
}

static hr_error *read_shape(const char *text, hr_npy *npy, uint64_t *bytes) {
    hr_tensor *array = &npy->array;
    uint64_t bound = *bytes = (uint64_t)hr_dtype_size(array->dtype);
    if (*text++ != '(')
        return fail_malformed();
    for (char *end; *(text += strspn(text, " ,L")) != ')'; text = end) {
        uint64_t extent = strtoull(text, &end, 10);
        if (*text < '0' || *text > '9' || extent > ((uint64_t)1 << 56) / bound)
            return fail_malformed();
        if (array->ndim == HR_MAX_DIMENSIONS)
            return hr_fail(HR_ERROR_DATA, "the array is over the limit of %d dimensions",
                           HR_MAX_DIMENSIONS);
        array->shape[array->ndim++] = (int64_t)extent;
        *bytes *= extent;
        bound *= extent ? extent : 1;
    }
    return NULL;
}

hr_error *hr_npy_read_header(hr_bytes start, uint64_t file_size, hr_npy *npy) {
    if (!HR_BYTES_HAVE(start, 0, "\x93NUMPY"))
        return hr_explain_wrong_format(start, "a .npy file");
    *npy = (hr_npy){.data_at = SIZE_MAX};
    int length_bytes = start.size > 6 && start.data[6] == 1 ? 2 : 4;
    size_t text_at = 8 + (size_t)length_bytes;
    if (start.size >= text_at)
        npy->data_at = text_at + hr_read_little_endian(start.data + 8, length_bytes);
    if (npy->data_at > file_size)
        return hr_fail(HR_ERROR_DATA, "the .npy file is truncated in its header");
    if (npy->data_at > HR_NPY_MAX_HEADER_BYTES)
        return hr_fail(HR_ERROR_DATA, "the .npy file's header is over the limit of %d bytes",
                       HR_NPY_MAX_HEADER_BYTES);
    char header[HR_NPY_MAX_HEADER_BYTES];
    *(char *)mempcpy(header, start.data + text_at, npy->data_at - text_at) = 0;
    const char *order = find_value(header, "fortran_order");
    npy->is_column_major = *order == 'T';
    uint64_t bytes = 0;
    HR_TRY(read_type(find_value(header, "descr"), npy));
    HR_TRY(read_shape(find_value(header, "shape"), npy, &bytes));
    if (*order != 'T' && *order != 'F')
        return fail_malformed();
    return bytes <= file_size - npy->data_at ? NULL
                                             : hr_fail(HR_ERROR_DATA, "the .npy file is truncated");
}

/* The part of a box that is inside the array. Strides are in elements. */
typedef struct overlap {
    int ndim;
    int64_t extents[HR_MAX_DIMENSIONS], from_strides[HR_MAX_DIMENSIONS],
        to_strides[HR_MAX_DIMENSIONS];
    int64_t from, to, elements, box_elements;
} overlap;

static overlap find_overlap(const hr_npy *npy, const int64_t *begin, const int64_t *end) {
    const hr_tensor *array = &npy->array;
    overlap o = {.ndim = array->ndim, .elements = 1, .box_elements = 1};
    for (int64_t i = 0, stride = 1; i < o.ndim; i++) {
        int64_t d = npy->is_column_major ? i : o.ndim - 1 - i;
        o.from_strides[d] = stride;
        stride *= array->shape[d];
    }
    for (int d = o.ndim; d-- > 0;) {
        int64_t first = begin[d] > 0 ? begin[d] : 0;
        int64_t past = end[d] < array->shape[d] ? end[d] : array->shape[d];
        if (past <= first)
            return (overlap){0};
        o.elements *= o.extents[d] = past - first;
        o.to_strides[d] = o.box_elements;
        o.from += first * o.from_strides[d];
        o.to += (first - begin[d]) * o.box_elements;
        o.box_elements *= end[d] - begin[d];
    }
    return o;
}

hr_npy_span hr_npy_find_span(const hr_npy *npy, const int64_t *begin, const int64_t *end) {
    overlap o = find_overlap(npy, begin, end);
    hr_npy_span span = {o.from, o.elements > 0};
    for (int d = 0; d < o.ndim; d++)
        span.count += (o.extents[d] - 1) * o.from_strides[d];
    span.is_the_box = span.count && span.count == o.elements && o.elements == o.box_elements &&
                      !npy->is_column_major && !npy->is_big_endian;
    return span;
}

static void copy_dimension(const hr_npy *npy, const overlap *o, int d, const uint8_t *from,
                           uint8_t *to) {
    int64_t size = hr_dtype_size(npy->array.dtype);
    if (d == o->ndim) {
        for (int64_t i = 0; i < size; i++)
            to[i] = from[npy->is_big_endian ? size - 1 - i : i];
    } else if (d == o->ndim - 1 && o->from_strides[d] == 1 && !npy->is_big_endian) {
        memcpy(to, from, (size_t)(o->extents[d] * size));
    } else {
        for (int64_t i = 0; i < o->extents[d]; i++)
            copy_dimension(npy, o, d + 1, from + i * o->from_strides[d] * size,
                           to + i * o->to_strides[d] * size);
    }
}

void hr_npy_gather(const hr_npy *npy, const int64_t *begin, const int64_t *end, const void *span,
                   void *to) {
    overlap o = find_overlap(npy, begin, end);
    if (o.elements)
        copy_dimension(npy, &o, 0, span, (uint8_t *)to + o.to * hr_dtype_size(npy->array.dtype));
}
