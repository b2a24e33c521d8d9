/* Tar's headers, DALI's index, and the grouping into samples. */
#include "input.h"

#include "formats/tar.h"
#include "formats/webdataset.h"

#include <stdio.h>

enum { BLOCK = 512, CHECKSUM_AT = 148, MAGIC_AT = 257 };

/* Or else few mutations would get past the first check. */
static void mend_checksums(uint8_t *data, size_t size) {
    for (size_t at = MAGIC_AT; at + BLOCK - MAGIC_AT <= size; at++) {
        if (data[at] != 'u' || memcmp(data + at, "usta", 4) != 0)
            continue;
        uint8_t *header = data + at - MAGIC_AT;
        unsigned sum = 0;
        memset(header + CHECKSUM_AT, ' ', 8);
        for (int i = 0; i < BLOCK; i++)
            sum += header[i];
        snprintf((char *)header + CHECKSUM_AT, 7, "%06o", sum);
    }
}

static void read_samples(const hr_file *file, hr_archive *archive) {
    hr_strings extensions = {0};
    assert_ok(hr_strings_add(&extensions, "jpg;.png;"));
    assert_ok(hr_strings_add(&extensions, "cls"));
    hr_components components = {&extensions, draw(0, 1), draw(0, 1)};
    size_t members = archive->count;
    assert_ok(hr_group_samples(archive, &components, NULL));
    hr_lost_members lost = archive->lost;
    assert_true(lost.count <= (size_t)archive->left_out.count);
    assert_true((size_t)archive->left_out.count + archive->count >= members);
    if (lost.count)
        touch(lost.name, strlen(lost.name));
    for (size_t i = 0; i < archive->count; i++) {
        const hr_record *record = &archive->records[i];
        int length;
        const char *key = hr_sample_key(archive, record - i % 2, &length);
        uint64_t offset;
        if (!record->name)
            continue;
        assert_memory_equal(key, hr_record_name(archive, record), length + 1);
        if (succeeds(hr_tar_locate(file, archive, record, &offset)))
            succeeds(hr_file_load(file, offset, record->size, exact_allocator, &(void *){0}));
    }
    hr_strings_free(&extensions);
}

void fuzz(hr_bytes input) {
    uint8_t *data = memcpy(allocate_exactly(input.size), input.data, input.size);
    mend_checksums(data, input.size);
    check_archive(&hr_tar_format, (hr_bytes){data, input.size}, read_samples);
}
