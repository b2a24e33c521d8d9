#include "input.h"

#include "formats/fits/image.h"
#include "tensor/tensor.h"

static hr_error *allocate_a_little(const void *context, size_t bytes, void **data) {
    if (bytes > 1 << 20)
        return hr_out_of_memory();
    *data = allocate_exactly(bytes);
    return NULL;
}

void fuzz(hr_bytes input) {
    const hr_allocator allocator = {allocate_a_little};
    hr_fits_unit unit;
    if (!succeeds(hr_fits_unpack(&input, allocator)))
        return;
    for (int number = 1; number <= 3 && succeeds(hr_fits_find_unit(input, number, &unit));
         number++) {
        hr_tensor image = {0};
        if (succeeds(hr_fits_read_image(&unit, allocator, &image)))
            touch(image.data, hr_tensor_bytes(&image));
    }
}
