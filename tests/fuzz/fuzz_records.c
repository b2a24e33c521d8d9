/* TFRecord with its examples, and RecordIO. */
#include "input.h"

#include "formats/recordio.h"
#include "formats/tfrecord.h"

static void read_features(hr_bytes example) {
    static const hr_dtype dtypes[] = {HR_UINT8, HR_INT64, HR_FLOAT32};
    static const char *const names[] = {"image", "label", "box"};
    for (int i = 0; i < 9; i++) {
        void *values;
        size_t count;
        if (succeeds(hr_example_feature(example, names[i / 3], dtypes[i % 3], exact_allocator,
                                        &values, &count)))
            touch(values, count * hr_dtype_size(dtypes[i % 3]));
    }
}

static void read_examples(const hr_file *file, hr_archive *archive) {
    hr_bytes record;
    for (size_t i = 0; i < archive->count; i++)
        if (succeeds(hr_tfrecord_load(file, archive->records[i].offset, exact_allocator, &record)))
            read_features(record);
}

static void read_labelled(const hr_file *file, hr_archive *archive) {
    hr_labelled_record record;
    for (size_t i = 0; i < archive->count; i++) {
        if (succeeds(
                hr_recordio_load(file, archive->records[i].offset, exact_allocator, &record))) {
            touch(record.data.data, record.data.size);
            touch(record.labels, record.label_count * sizeof(float));
        }
    }
}

void fuzz(hr_bytes input) {
    read_features(input);
    check_archive(&hr_tfrecord_format, input, read_examples);
    check_archive(&hr_recordio_format, input, read_labelled);
}
