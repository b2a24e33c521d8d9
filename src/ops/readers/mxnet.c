#include "formats/recordio.h"
#include "ops/readers/archive_set.h"

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_archive_source source = {&hr_recordio_format, &hr_record_paths, &hr_record_indexes};
    return hr_create_archive_set(call, setup, source, state);
}

static hr_error *read_sample(const hr_call *call, hr_archived_sample sample) {
    hr_labelled_record record;
    HR_TRY(hr_hold_record(call, sample));
    HR_TRY(hr_recordio_load(sample.file, sample.records->offset, hr_call_allocator(call), &record));
    hr_set_vector(call->outputs[0], record.data.data, HR_UINT8, record.data.size);
    hr_set_vector(call->outputs[1], record.labels, HR_FLOAT32, record.label_count);
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    return hr_read_from_archive_set(call, read_sample);
}

const hr_operator hr_op_readers_mxnet = {
    .name = "readers.mxnet",
    .help =
        "Reads MXNet's RecordIO files without end, and gives each record's bytes and its float32 "
        "labels.",
    .devices = HR_ON_CPU,
    .outputs = 2,
    .parameters = HR_PARAMETERS(&hr_record_paths, &hr_record_indexes, HR_READER_PARAMETERS,
                                HR_ARCHIVE_PARAMETERS),
    .create = create,
    .destroy = hr_destroy_archive_set,
    .prepare = prepare,
    HR_READER,
};
