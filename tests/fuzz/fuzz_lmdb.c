/* LMDB's data files, and the records of Caffe and Caffe2. */
#include "input.h"

#include "formats/caffe/lmdb.h"
#include "formats/caffe/records.h"
#include "tensor/tensor.h"

static void touch_array(const hr_tensor *array) {
    touch(array->data, hr_tensor_bytes(array));
}

static void read_record(hr_bytes record) {
    enum { ROOM = 6 };
    hr_datum datum;
    hr_bytes tensors[ROOM];
    hr_tensor array;
    size_t count;
    if (succeeds(hr_read_datum(record, &datum)) && datum.image.ndim)
        touch_array(&datum.image);
    if (!succeeds(hr_caffe2_find_tensors(record, tensors, ROOM, &count)))
        return;
    for (size_t i = 0; i < count && i < ROOM; i++) {
        if (succeeds(hr_caffe2_read_image(tensors[i], &array)))
            touch_array(&array);
        if (succeeds(hr_caffe2_read_numbers(tensors[i], exact_allocator, &array)))
            touch_array(&array);
    }
}

void fuzz(hr_bytes input) {
    hr_file file;
    hr_lmdb lmdb = {0};
    hr_bytes record;
    read_record(input);
    assert_ok(hr_file_open(as_file(input), &file));
    succeeds(hr_lmdb_scan(&file, &lmdb));
    for (size_t i = 0; i < lmdb.keys.count; i++)
        if (succeeds(hr_lmdb_load(&file, &lmdb, i, exact_allocator, &record)))
            read_record(record);
    hr_lmdb_free(&lmdb);
    hr_file_close(&file);
}
