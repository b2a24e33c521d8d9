#include "input.h"

#include "base/checksum.h"
#include "base/sizes.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void **allocations;
static size_t allocation_count, allocation_capacity;

bool succeeds(hr_error *error) {
    if (error)
        assert_true(strlen(hr_error_message(error)) > 0);
    hr_error_free(error);
    return !error;
}

const char *as_file(hr_bytes bytes) {
    static int file;
    static char path[32];
    if (!file)
        snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", 0));
    assert_int_equal(ftruncate(file, (off_t)bytes.size), 0);
    assert_int_equal(pwrite(file, bytes.data, bytes.size, 0), bytes.size);
    return path;
}

void *allocate_exactly(size_t bytes) {
    assert_true(
        hr_reserve(&allocations, &allocation_capacity, allocation_count + 1, sizeof(void *)));
    return allocations[allocation_count++] = noise(bytes);
}

static hr_error *allocate(const void *context, size_t bytes, void **data) {
    *data = allocate_exactly(bytes);
    return NULL;
}

const hr_allocator exact_allocator = {allocate};

void touch(const void *data, size_t size) {
    if (size)
        memcpy(allocate_exactly(size), data, size);
}

void check_archive(const hr_archive_format *format, hr_bytes input, archive_check *check) {
    hr_archive archive = {.is_from_index = HR_BYTES_HAVE(input, 0, "index")};
    hr_text index = {0};
    if (archive.is_from_index) {
        input = hr_bytes_after(input, strlen("index"));
        hr_text_append(&index, "%.*s", (int)input.size, input.data);
        input = hr_bytes_after(input, index.length + 1);
    }
    hr_file file;
    assert_ok(hr_file_open(as_file(input), &file));
    succeeds(archive.is_from_index ? format->read_index(&index, &file, &archive)
                                   : format->scan(&file, &archive));
    check(&file, &archive);
    hr_file_close(&file);
    hr_archive_free(&archive);
    hr_text_free(&index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    restart_draws(hr_crc32c((hr_bytes){data, size}));
    fuzz((hr_bytes){data, size});
    while (allocation_count)
        free(allocations[--allocation_count]);
    return 0;
}
