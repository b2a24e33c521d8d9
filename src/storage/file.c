#include "storage/file.h"

#include "base/sizes.h"
#include "storage/address.h"
#include "storage/local.h"
#include "storage/remote/remote.h"
#include "storage/sniff.h"
#include "storage/waiting.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A buffer is filled with twice as much each time, as long as little is passed over between reads.
 * A request costs about as much as reading `gap` bytes for nothing. */
static const struct {
    size_t least, most, gap;
} buffering[] = {
    [HR_FILE_LOCAL] = {8 << 10, 512 << 10, 16 << 10},
    [HR_FILE_REMOTE] = {256 << 10, 4 << 20, 1 << 20},
};

static hr_error *open_remote(hr_file *file, uint64_t size, hr_allocator allocator) {
    file->place = HR_FILE_REMOTE;
    HR_TRY(hr_remote_read(file->path, &file->version, 0, size, allocator, &file->held.bytes));
    file->size = file->version.size;
    return NULL;
}

static hr_error *open_local(hr_file *file, uint64_t size, hr_allocator allocator) {
    HR_TRY(hr_before_local_read());
    HR_TRY(hr_local_open(file));
    hr_error *error =
        size ? hr_file_hold(file, 0, size == HR_WHOLE_FILE || size > file->size ? file->size : size,
                            allocator)
             : NULL;
    if (error)
        hr_file_close(file);
    return error;
}

hr_error *hr_file_open_holding(int directory, const char *path, uint64_t size,
                               hr_allocator allocator, hr_file *file) {
    *file = (hr_file){path, -1, .directory = directory};
    return (hr_is_address(path) ? open_remote : open_local)(file, size, allocator);
}

hr_error *hr_file_open_at(int directory, const char *path, hr_file *file) {
    return hr_file_open_holding(directory, path, 0, (hr_allocator){0}, file);
}

hr_error *hr_file_open(const char *path, hr_file *file) {
    return hr_file_open_at(AT_FDCWD, path, file);
}

hr_file hr_file_in_memory(const char *path, hr_file_part stretch) {
    return (hr_file){path, -1, stretch.offset + stretch.bytes.size, HR_FILE_IN_MEMORY,
                     .held = stretch};
}

void hr_file_close(hr_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

hr_error *hr_fail_changed(const char *path) {
    return hr_fail(HR_ERROR_STORAGE, "%s has changed since it was first read", path);
}

hr_error *hr_file_check_version(const hr_file *file, const hr_file_version *earlier) {
    bool is_same = file->place == HR_FILE_LOCAL ? hr_local_has_same_time(&file->version, earlier)
                                                : strcmp(file->version.tag, earlier->tag) == 0;
    return is_same && file->version.size == earlier->size ? NULL : hr_fail_changed(file->path);
}

hr_error *hr_file_check_range(const hr_file *file, uint64_t offset, uint64_t size) {
    bool is_past_end = offset > file->size || size > file->size - offset;
    if (is_past_end && file->goes_on)
        return hr_fail_would_block();
    if (is_past_end)
        return hr_fail(HR_ERROR_DATA,
                       "%s is truncated: it has %" PRIu64 " bytes, but should have %" PRIu64
                       " more from byte %" PRIu64,
                       file->path, file->size, size, offset);
    if (size > HR_MAX_RECORD_BYTES)
        return hr_fail(HR_ERROR_DATA,
                       "%s: %" PRIu64 " bytes are over the limit of 2 GiB for one file or record",
                       file->path, size);
    return NULL;
}

/* Where the bytes lie, or NULL unless the stretch has them all. */
static const uint8_t *find_in(const hr_file_part *stretch, uint64_t offset, uint64_t size) {
    bool has_all = stretch->bytes.data && offset >= stretch->offset &&
                   offset - stretch->offset + size <= stretch->bytes.size;
    return has_all ? stretch->bytes.data + (offset - stretch->offset) : NULL;
}

static hr_error *give_context(const void *context, size_t bytes, void **data) {
    *data = (void *)context;
    return NULL;
}

hr_allocator hr_fixed_allocator(void *memory) {
    return (hr_allocator){give_context, memory};
}

static hr_error *read_from_storage(const hr_file *file, uint64_t offset, void *to, size_t size) {
    if (file->place == HR_FILE_LOCAL) {
        HR_TRY(hr_before_local_read());
        return hr_local_read(file, offset, to, size);
    }
    if (file->place == HR_FILE_IN_MEMORY)
        return hr_fail(HR_ERROR_DATA, "%s is damaged: it points back to byte %" PRIu64, file->path,
                       offset);
    hr_file_version version = file->version;
    hr_error *error =
        hr_remote_read(file->path, &version, offset, size, hr_fixed_allocator(to), &(hr_bytes){0});
    /* It was there before, so this is no bad sample. */
    return error && hr_error_kind_of(error) == HR_ERROR_IO ? hr_error_as(HR_ERROR_STORAGE, error)
                                                           : error;
}

static hr_error *fill_buffer(const hr_file *file, uint64_t offset, size_t needed) {
    hr_read_buffer *buffer = file->buffer;
    hr_file_part last = buffer->stretch;
    bool follows = offset >= last.offset &&
                   offset <= last.offset + last.bytes.size + buffering[file->place].gap;
    size_t size = follows ? 2 * last.bytes.size : 0;
    size = size < buffering[file->place].least ? buffering[file->place].least : size;
    size = size > buffering[file->place].most ? buffering[file->place].most : size;
    size = size < needed ? needed : size > file->size - offset ? file->size - offset : size;
    buffer->stretch = (hr_file_part){0};
    if (!hr_reserve(&buffer->memory, &buffer->capacity, size, 1))
        return hr_out_of_memory();
    HR_TRY(read_from_storage(file, offset, buffer->memory, size));
    buffer->stretch = (hr_file_part){offset, {buffer->memory, size}};
    return NULL;
}

hr_error *hr_file_read(const hr_file *file, uint64_t offset, void *to, size_t size) {
    HR_TRY(hr_file_check_range(file, offset, size));
    if (!size)
        return NULL;
    const uint8_t *found = find_in(&file->held, offset, size);
    if (!found && file->buffer && file->place != HR_FILE_IN_MEMORY &&
        !(found = find_in(&file->buffer->stretch, offset, size))) {
        HR_TRY(fill_buffer(file, offset, size));
        found = file->buffer->memory;
    }
    if (!found)
        return read_from_storage(file, offset, to, size);
    memcpy(to, found, size);
    return NULL;
}

hr_error *hr_file_explain_format(const hr_file *file, const char *expected) {
    uint8_t start[256];
    hr_bytes bytes = hr_bytes_at_most((hr_bytes){start, sizeof start}, file->size);
    HR_TRY(hr_file_read(file, 0, start, bytes.size));
    return hr_error_within(hr_explain_wrong_format(bytes, expected), "%s", file->path);
}

hr_error *hr_file_load_copy(const hr_file *file, uint64_t offset, uint64_t size,
                            hr_allocator allocator, void **data) {
    HR_TRY(hr_file_check_range(file, offset, size));
    if (file->place != HR_FILE_IN_MEMORY) /* before any memory is taken for nothing */
        HR_TRY(file->place == HR_FILE_REMOTE ? hr_before_blocking() : hr_before_local_read());
    HR_TRY(allocator.allocate(allocator.context, size, data));
    return hr_file_read(file, offset, *data, size);
}

hr_error *hr_file_load(const hr_file *file, uint64_t offset, uint64_t size, hr_allocator allocator,
                       void **data) {
    /* The memory of a file in memory is not the caller's to keep. */
    bool may_lend = file->place != HR_FILE_IN_MEMORY && size <= HR_MAX_RECORD_BYTES;
    if (may_lend && (*data = (void *)find_in(&file->held, offset, size)))
        return NULL;
    return hr_file_load_copy(file, offset, size, allocator, data);
}

hr_error *hr_file_hold(hr_file *file, uint64_t offset, uint64_t size, hr_allocator allocator) {
    void *data;
    if (file->place == HR_FILE_IN_MEMORY)
        return NULL;
    HR_TRY(hr_file_load_copy(file, offset, size, allocator, &data));
    file->held = (hr_file_part){offset, {data, size}};
    return NULL;
}
