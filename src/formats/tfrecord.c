#include "formats/tfrecord.h"

#include "base/checksum.h"
#include "formats/protobuf.h"

#include <inttypes.h>

/* A record is its length, the length's checksum, its data, and the data's checksum. */
enum { LENGTH_BYTES = 8, CHECKSUM_BYTES = 4, HEADER_BYTES = LENGTH_BYTES + CHECKSUM_BYTES };
/* The fields of a Feature. */
enum { STRINGS = 1, FLOATS, INTEGERS };

/* The checksum follows the bytes. Simple writers leave it 0. */
static bool is_intact(hr_bytes bytes) {
    uint32_t stored = (uint32_t)hr_read_little_endian(bytes.data + bytes.size, CHECKSUM_BYTES);
    uint32_t crc = hr_crc32c(bytes);
    return !stored || stored == (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static hr_error *read_length(const hr_file *file, uint64_t offset, uint64_t *length) {
    uint8_t header[HEADER_BYTES] = {0};
    if (offset || file->size >= HEADER_BYTES)
        HR_TRY(hr_file_read(file, offset, header, HEADER_BYTES));
    *length = hr_read_little_endian(header, LENGTH_BYTES);
    /* An unfinished download leaves zeros, so a header of zeros does not count as an empty
     * record. */
    if (hr_read_little_endian(header + LENGTH_BYTES, CHECKSUM_BYTES) + *length &&
        is_intact((hr_bytes){header, LENGTH_BYTES}) && !(*length >> 48))
        return hr_file_check_range(file, offset + HEADER_BYTES, *length + CHECKSUM_BYTES);
    if (!offset)
        return hr_file_explain_format(file, "a TFRecord file");
    return hr_fail(HR_ERROR_DATA,
                   "%s is damaged, or its index is: no record starts at byte %" PRIu64, file->path,
                   offset);
}

static hr_error *scan(const hr_file *file, hr_archive *archive) {
    for (uint64_t offset = file->held.offset, length; offset < file->size;
         offset += HEADER_BYTES + length + CHECKSUM_BYTES) {
        HR_TRY(read_length(file, offset, &length));
        HR_TRY(hr_archive_add(archive, offset, (uint32_t)(HEADER_BYTES + length + CHECKSUM_BYTES),
                              NULL));
    }
    return NULL;
}

static hr_error *read_index(hr_text *index, const hr_file *file, hr_archive *archive) {
    return hr_archive_add_offsets(archive, index, 0, file);
}

const hr_archive_format hr_tfrecord_format = {scan, hr_cut_after_records, read_index};

hr_error *hr_tfrecord_load(const hr_file *file, uint64_t offset, hr_allocator allocator,
                           hr_bytes *record) {
    uint64_t length;
    void *data;
    HR_TRY(read_length(file, offset, &length));
    HR_TRY(hr_file_load(file, offset + HEADER_BYTES, length + CHECKSUM_BYTES, allocator, &data));
    *record = (hr_bytes){data, length};
    return is_intact(*record) ? NULL : hr_fail(HR_ERROR_DATA, "the record fails its checksum");
}

/* Field 1 of an Example is a Features message. Each field 1 of that is an entry, with a name in
 * field 1 and a Feature in field 2. */
static bool find_feature(hr_message example, const char *name, hr_field *list) {
    hr_field features, entry, key, feature;
    bool is_found = false;
    while (hr_find_field(&example, 1, &features)) {
        for (hr_message entries = hr_inside(example, features);
             hr_find_field(&entries, 1, &entry);) {
            hr_message keys = hr_inside(example, entry), values = keys;
            if (!hr_find_field(&keys, 1, &key) || key.bytes.size != strlen(name) ||
                memcmp(key.bytes.data, name, key.bytes.size) != 0 ||
                !hr_find_field(&values, 2, &feature))
                continue;
            hr_message lists = hr_inside(example, feature);
            is_found = hr_next_field(&lists, list);
        }
    }
    return is_found;
}

/* Counts a list's numbers, packed or not, and stores them if `to` is not NULL. */
static size_t read_numbers(hr_message list, bool are_floats, char *to) {
    size_t count = 0;
    for (hr_field field; hr_find_field(&list, 1, &field);) {
        hr_message numbers = hr_inside(list, field);
        for (uint64_t value; !are_floats && hr_next_varint(&numbers, &value); count++)
            if (to)
                memcpy(to + count * sizeof value, &value, sizeof value);
        if (!are_floats)
            continue;
        size_t floats = field.bytes.size / sizeof(float);
        *list.is_damaged |= field.bytes.size % sizeof(float) != 0;
        if (to)
            memcpy(to + count * sizeof(float), field.bytes.data, floats * sizeof(float));
        count += floats;
    }
    return count;
}

static hr_error *read_values(hr_message list, uint64_t kind, hr_allocator allocator, void **values,
                             size_t *count) {
    hr_field first;
    if (kind == STRINGS) {
        if (hr_find_field(&list, 1, &first)) {
            *values = (void *)first.bytes.data;
            *count = first.bytes.size;
        }
        return NULL;
    }
    *count = read_numbers(list, kind == FLOATS, NULL);
    HR_TRY(allocator.allocate(allocator.context, *count * (kind == FLOATS ? 4 : 8), values));
    read_numbers(list, kind == FLOATS, *values);
    return NULL;
}

hr_error *hr_example_feature(hr_bytes example, const char *name, hr_dtype dtype,
                             hr_allocator allocator, void **values, size_t *count) {
    static const char *const kinds[] = {"values of no known type", "strings", "floats", "integers"};
    uint64_t kind = dtype == HR_UINT8 ? STRINGS : dtype == HR_FLOAT32 ? FLOATS : INTEGERS;
    bool is_damaged = false;
    hr_message message = {example, &is_damaged};
    hr_field list;
    *values = NULL;
    *count = 0;
    if (find_feature(message, name, &list) && list.bytes.size && !is_damaged) {
        if (list.number != kind)
            return hr_fail(HR_ERROR_DATA, "the feature \"%s\" has %s, not %s", name,
                           kinds[list.number <= INTEGERS ? list.number : 0], kinds[kind]);
        HR_TRY(read_values(hr_inside(message, list), kind, allocator, values, count));
    }
    return is_damaged ? hr_fail(HR_ERROR_DATA, "the record is not a tf.train.Example") : NULL;
}
