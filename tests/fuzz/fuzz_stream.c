/* An archive, which may be compressed, gives the same samples however it is cut into parts. */
#include "input.h"

#include "base/checksum.h"
#include "streaming/archive_parts.h"

#include <fcntl.h>

enum { MOST_SAMPLES = 200 };

static uint32_t digest_sample(const hr_archive_part *part, size_t index, size_t width) {
    uint32_t digest = 0;
    for (size_t i = 0; i < width; i++) {
        const hr_record *record = &part->archive.records[index * width + i];
        void *data;
        if (width > 1 && !record->name)
            continue;
        hr_error *error =
            hr_file_load(&part->file, record->offset, record->size, exact_allocator, &data);
        if (succeeds(error)) /* RecordIO's last record may lack its padding */
            digest = 3 * digest + hr_crc32c((hr_bytes){data, record->size});
        digest += (uint32_t)record->offset;
    }
    return digest;
}

/* Gives the number of samples, or -1 after an error. */
static int64_t read_stream(hr_streamed_archives archives, uint32_t *digest) {
    hr_part_source *source;
    hr_sample_stream *stream;
    hr_pool *pool;
    void *cursor = NULL;
    int64_t samples = 0;
    assert_ok(hr_pool_create(NULL, &pool));
    assert_ok(hr_create_archive_parts(archives, &source));
    assert_ok(hr_stream_create(source, (hr_stream_options){0}, &stream));
    hr_part_request request = {stream, pool, 0, archives.window_bytes, &cursor};
    for (bool has_ended = false; !has_ended;) {
        hr_part *part = NULL;
        has_ended = !succeeds(source->read(source, request, &part)) || part->is_last;
        assert_true(!part || part->first_sample == samples);
        for (int64_t i = 0; part && i < part->samples && samples + i < MOST_SAMPLES; i++)
            *digest = 5 * *digest + digest_sample((hr_archive_part *)part, (size_t)i,
                                                  archives.components ? 2 : 1);
        samples = part ? samples + part->samples : -1;
        hr_part_release(part);
    }
    source->close(cursor);
    hr_stream_close(stream);
    hr_pool_close(pool);
    return samples;
}

void fuzz(hr_bytes input) {
    hr_strings paths = {0}, extensions = {0};
    assert_ok(hr_strings_add(&paths, "%s", as_file(input)));
    assert_ok(hr_strings_add(&extensions, "jpg"));
    assert_ok(hr_strings_add(&extensions, "cls"));
    const hr_archive_format *formats[] = {&hr_tar_format, &hr_tfrecord_format, &hr_recordio_format};
    for (size_t i = 0; i < HR_COUNT_OF(formats); i++) {
        hr_streamed_archives archives = {
            &paths, AT_FDCWD, formats[i], i ? NULL : &(hr_components){&extensions}, 32 << 20, true};
        uint32_t whole = 0, cut = 0;
        int64_t samples = read_stream(archives, &whole);
        archives.window_bytes = (size_t)draw(1, 6000);
        int64_t samples_when_cut = read_stream(archives, &cut);
        if (samples_when_cut < 0 && !i) /* members that lie apart */
            continue;
        assert_int_equal(samples_when_cut, samples);
        assert_int_equal(cut, whole);
    }
    hr_strings_free(&paths);
    hr_strings_free(&extensions);
}
