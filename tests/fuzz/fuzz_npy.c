#include "input.h"

#include "formats/npy.h"
#include "tensor/tensor.h"

void fuzz(hr_bytes input) {
    hr_npy npy;
    if (!succeeds(
            hr_npy_read_header(hr_bytes_at_most(input, HR_NPY_MAX_HEADER_BYTES), input.size, &npy)))
        return;
    int64_t begin[HR_MAX_DIMENSIONS], end[HR_MAX_DIMENSIONS];
    hr_tensor box = npy.array;
    for (int d = 0; d < box.ndim; d++) {
        begin[d] = draw(0, 1) ? 0 : draw(-2, 3);
        end[d] = draw(0, 1) && begin[d] <= box.shape[d] ? box.shape[d] : begin[d] + draw(0, 4);
        box.shape[d] = end[d] - begin[d];
    }
    if (!succeeds(hr_tensor_check(&box)) || hr_tensor_elements(&box) > 1 << 16)
        return;
    hr_npy_span span = hr_npy_find_span(&npy, begin, end);
    size_t size = (size_t)hr_dtype_size(box.dtype), bytes = (size_t)span.count * size;
    void *read =
        memcpy(allocate_exactly(bytes), input.data + npy.data_at + span.first * size, bytes);
    void *gathered = allocate_exactly(hr_tensor_bytes(&box));
    hr_npy_gather(&npy, begin, end, read, gathered);
    if (span.is_the_box)
        assert_memory_equal(read, gathered, hr_tensor_bytes(&box));
}
