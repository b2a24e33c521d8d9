#include "formats/recordio.h"

#include "base/portable.h"

#include <inttypes.h>

/* A writer cuts a record into parts wherever the data contains the magic number, and drops those
 * four bytes. */
enum { WHOLE, FIRST_PART, MIDDLE_PART, LAST_PART };
enum { MAGIC_BYTES = 4, PART_HEADER_BYTES = 8, LENGTH_BITS = 29 };
/* A record starts with a count of labels, one label that is used if the count is 0, and two
 * identifiers. */
enum { RECORD_HEADER_BYTES = 24 };

static const uint8_t magic[MAGIC_BYTES] = {0x0A, 0x23, 0xD7, 0xCE};

static hr_error *fail_damaged(const hr_file *file, uint64_t offset) {
    if (!offset)
        return hr_file_explain_format(file, "a RecordIO file");
    return hr_fail(HR_ERROR_DATA,
                   "%s is damaged, or its index is: no record starts at byte %" PRIu64, file->path,
                   offset);
}

/* Moves `offset` past a record, and sets `size` to its length. If `to` is not NULL, the record is
 * also read into it, and `size` must start as the room in `to`. */
static hr_error *walk_record(const hr_file *file, uint64_t *offset, uint8_t *to, uint64_t *size) {
    uint64_t room = to ? *size : HR_MAX_RECORD_BYTES;
    *size = 0;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        uint8_t header[PART_HEADER_BYTES] = {0};
        if (*offset || file->size >= sizeof header)
            HR_TRY(hr_file_read(file, *offset, header, sizeof header));
        uint64_t word = hr_read_little_endian(header + MAGIC_BYTES, 4);
        uint64_t place = word >> LENGTH_BITS, length = word & ((1 << LENGTH_BITS) - 1);
        if (memcmp(header, magic, MAGIC_BYTES) != 0 || place > LAST_PART ||
            is_first != (place <= FIRST_PART))
            return fail_damaged(file, *offset);
        is_last = place == WHOLE || place == LAST_PART;
        uint64_t at = *size, data_at = *offset + sizeof header;
        if ((*size += length + (is_last ? 0 : MAGIC_BYTES)) > room)
            return hr_fail(HR_ERROR_DATA, "%s has a record over the limit of 2 GiB", file->path);
        HR_TRY(to ? hr_file_read(file, data_at, to + at, length)
                  : hr_file_check_range(file, data_at, length));
        if (to && !is_last)
            memcpy(to + at + length, magic, MAGIC_BYTES);
        *offset = data_at + hr_align(length, 4);
    }
    return NULL;
}

static hr_error *scan(const hr_file *file, hr_archive *archive) {
    for (uint64_t offset = file->held.offset, size; offset < file->size;) {
        uint64_t start = offset;
        HR_TRY(walk_record(file, &offset, NULL, &size));
        HR_TRY(hr_archive_add(archive, start, (uint32_t)(offset - start), NULL));
    }
    return NULL;
}

static hr_error *read_index(hr_text *index, const hr_file *file, hr_archive *archive) {
    return hr_archive_add_offsets(archive, index, 1, file);
}

const hr_archive_format hr_recordio_format = {scan, hr_cut_after_records, read_index};

hr_error *hr_recordio_load(const hr_file *file, uint64_t offset, hr_allocator allocator,
                           hr_labelled_record *record) {
    uint64_t size;
    uint8_t *data;
    uint64_t end = offset;
    HR_TRY(walk_record(file, &end, NULL, &size));
    if (end - offset == PART_HEADER_BYTES + hr_align(size, 4)) { /* it is in one part */
        HR_TRY(hr_file_load(file, offset + PART_HEADER_BYTES, size, allocator, (void **)&data));
    } else {
        HR_TRY(allocator.allocate(allocator.context, size, (void **)&data));
        HR_TRY(walk_record(file, &offset, data, &size));
    }
    uint64_t labels = size >= RECORD_HEADER_BYTES ? hr_read_little_endian(data, 4) : 0;
    uint64_t data_at = RECORD_HEADER_BYTES + labels * sizeof(float);
    if (data_at > size)
        return hr_fail(HR_ERROR_DATA, "the record is too short for its header and labels");
    *record = (hr_labelled_record){{data + data_at, size - data_at},
                                   (const float *)(data + (labels ? RECORD_HEADER_BYTES : 4)),
                                   labels ? labels : 1};
    return NULL;
}
