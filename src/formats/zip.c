/* An archive is its members, each after a header, then a directory with an entry for each, and then
 * an end record that says where the directory is. Sizes and checksums come from the directory
 * alone, so the data descriptors that follow streamed members need no reading. */
#include "formats/zip.h"

#include "base/portable.h"
#include "base/sizes.h"
#include "formats/zip_name.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#define ZLIB_CONST
#include <zlib.h>

/* The fixed parts of the records. A name, extra fields or a comment may follow. */
enum { HEADER_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22, END64_BYTES = 56, LOCATOR_BYTES = 20 };
enum { TAIL_BYTES = END64_BYTES + LOCATOR_BYTES + END_BYTES + UINT16_MAX };
enum { STORED = 0, DEFLATED = 8 };
enum { ENCRYPTED_FLAG = 1, UTF8_FLAG = 1 << 11, DOS_FOLDER_FLAG = 0x10 };
enum { UNIX = 3, MACOS = 19 };
enum { ZIP64_FIELD = 1, UNICODE_NAME_FIELD = 0x7075 };
/* Deflate cannot pack more bytes than this into one. */
enum { BEST_RATIO = 1032 };

static uint64_t number_at(const uint8_t *record, size_t offset, int bytes) {
    return hr_read_little_endian(record + offset, bytes);
}

static uint32_t checksum_of(hr_bytes bytes) {
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
}

static hr_error *fail_damaged(const hr_file *file, const char *cause) {
    return hr_fail(HR_ERROR_DATA, "%s is damaged: %s", file->path, cause);
}

static hr_error *fail_split(const hr_file *file) {
    return hr_fail(HR_ERROR_DATA, "%s is one part of a split archive; join them with `zip -s 0`",
                   file->path);
}

/* Finding the directory. */

typedef struct directory {
    uint64_t count, size;
    uint64_t offset; /* as the archive states it, without any bytes that were put in front */
    uint64_t end;    /* in the file */
    bool is_split;
} directory;

/* Only its comment and padding may follow the end record. So the end of another archive, inside a
 * member or the comment, is not taken for it. */
static const uint8_t *find_end_record(hr_bytes tail) {
    size_t unpadded = tail.size;
    while (unpadded && !tail.data[unpadded - 1])
        unpadded--;
    for (size_t at = 0; at + END_BYTES <= tail.size; at++) {
        size_t end = at + END_BYTES + number_at(tail.data, at + 20, 2);
        if (HR_BYTES_HAVE(tail, at, "PK\5\6") && end >= unpadded && end <= tail.size)
            return tail.data + at;
    }
    return NULL;
}

static hr_error *explain_missing_end(const hr_file *file) {
    uint8_t first[4];
    hr_bytes start = hr_bytes_at_most((hr_bytes){first, sizeof first}, file->size);
    HR_TRY(hr_file_read(file, 0, first, start.size));
    if (HR_BYTES_HAVE(start, 0, "PK\7\10"))
        return fail_split(file);
    if (HR_BYTES_HAVE(start, 0, "PK\3\4"))
        return hr_fail(HR_ERROR_DATA,
                       "%s is truncated or damaged: it does not end in a zip archive's directory",
                       file->path);
    return hr_file_explain_format(file, "a zip archive");
}

/* ZIP64's own end record comes right before its locator, unless it is longer than usual. Then only
 * the locator knows where it starts. */
static hr_error *read_end64(const hr_file *file, hr_bytes tail, const uint8_t *locator,
                            directory *found) {
    uint8_t record[END64_BYTES] = {0};
    size_t before = (size_t)(locator - tail.data);
    if (number_at(locator, 16, 4) > 1)
        return fail_split(file);
    if (before >= END64_BYTES && HR_BYTES_HAVE(tail, before - END64_BYTES, "PK\6\6")) {
        found->end -= LOCATOR_BYTES + END64_BYTES;
        memcpy(record, locator - END64_BYTES, END64_BYTES);
    } else if (number_at(locator, 8, 8) < found->end) {
        found->end = number_at(locator, 8, 8);
        HR_TRY(hr_file_read(file, found->end, record, END64_BYTES));
    }
    if (memcmp(record, "PK\6\6", 4) != 0)
        return fail_damaged(file, "its ZIP64 end record is missing");
    *found = (directory){number_at(record, 32, 8), number_at(record, 40, 8),
                         number_at(record, 48, 8), found->end, number_at(record, 16, 8) != 0};
    return NULL;
}

static hr_error *find_directory(const hr_file *file, uint8_t *buffer, directory *found) {
    hr_bytes tail = hr_bytes_at_most((hr_bytes){buffer, TAIL_BYTES}, file->size);
    HR_TRY(hr_file_read(file, file->size - tail.size, buffer, tail.size));
    const uint8_t *record = find_end_record(tail);
    if (!record)
        return explain_missing_end(file);
    size_t before = (size_t)(record - tail.data);
    *found =
        (directory){number_at(record, 10, 2), number_at(record, 12, 4), number_at(record, 16, 4),
                    file->size - tail.size + before, number_at(record, 4, 4) != 0};
    if (before >= LOCATOR_BYTES && HR_BYTES_HAVE(tail, before - LOCATOR_BYTES, "PK\6\7"))
        HR_TRY(read_end64(file, tail, record - LOCATOR_BYTES, found));
    if (found->is_split)
        return fail_split(file);
    if (found->size > found->end || found->offset > found->end - found->size)
        return fail_damaged(file, "it is too short for the members and the directory it claims");
    return hr_file_check_range(file, found->end - found->size, found->size);
}

/* Reading the directory. */

/* The data of the extra field with this tag. Empty if there is none. */
static hr_bytes find_extra_field(hr_bytes fields, uint64_t tag) {
    while (fields.size >= 4) {
        size_t size = number_at(fields.data, 2, 2);
        if (number_at(fields.data, 0, 2) == tag)
            return hr_bytes_at_most(hr_bytes_after(fields, 4), size);
        fields = hr_bytes_after(fields, 4 + size);
    }
    return hr_bytes_at_most(fields, 0);
}

/* ZIP64's field has the true value of each number that is all ones in the entry. */
static void widen_numbers(hr_zip_member *member, hr_bytes field) {
    uint64_t *numbers[] = {&member->size, &member->packed_size, &member->offset};
    for (size_t i = 0; i < HR_COUNT_OF(numbers) && field.size >= 8; i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = number_at(field.data, 0, 8);
            field = hr_bytes_after(field, 8);
        }
    }
}

static hr_error *add_member(hr_zip *zip, const uint8_t *entry) {
    hr_bytes stored_name = {entry + ENTRY_BYTES, number_at(entry, 28, 2)};
    hr_bytes fields = {stored_name.data + stored_name.size, number_at(entry, 30, 2)};
    uint64_t flags = number_at(entry, 8, 2), attributes = number_at(entry, 38, 4);
    bool is_from_unix = entry[5] == UNIX || entry[5] == MACOS;
    hr_zip_member member = {
        .offset = number_at(entry, 42, 4),
        .packed_size = number_at(entry, 20, 4),
        .size = number_at(entry, 24, 4),
        .name = zip->names.count,
        .checksum = (uint32_t)number_at(entry, 16, 4),
        .name_checksum = checksum_of(stored_name),
        .method = (uint16_t)number_at(entry, 10, 2),
        .is_encrypted = flags & ENCRYPTED_FLAG,
        .is_link = is_from_unix && S_ISLNK(attributes >> 16),
    };
    widen_numbers(&member, find_extra_field(fields, ZIP64_FIELD));
    hr_zip_stored_name name = {stored_name, flags & UTF8_FLAG, is_from_unix,
                               attributes & DOS_FOLDER_FLAG && !member.size};
    /* This field has a version, the checksum of the name that it translates, and UTF-8. */
    hr_bytes unicode = find_extra_field(fields, UNICODE_NAME_FIELD);
    if (unicode.size > 5 && number_at(unicode.data, 1, 4) == member.name_checksum) {
        name.bytes = hr_bytes_after(unicode, 5);
        name.is_utf8 = true;
    }
    if (!hr_reserve(&zip->members, &zip->capacity, zip->count + 1, sizeof member))
        return hr_out_of_memory();
    HR_TRY(hr_zip_add_name(&zip->names, name));
    zip->members[zip->count++] = member;
    return NULL;
}

static hr_error *add_members(const hr_file *file, directory place, uint8_t *buffer, hr_zip *zip) {
    HR_TRY(hr_file_read(file, place.end - place.size, buffer, place.size));
    for (hr_bytes rest = {buffer, place.size}; rest.size;) {
        size_t size = ENTRY_BYTES;
        for (size_t at = 28; rest.size >= ENTRY_BYTES && at <= 32; at += 2)
            size += number_at(rest.data, at, 2);
        if (size > rest.size || !HR_BYTES_HAVE(rest, 0, "PK\1\2"))
            return fail_damaged(file, "its directory has something that is no entry");
        hr_error *error = add_member(zip, rest.data);
        if (error)
            return hr_error_within(error, "%s", file->path);
        rest = hr_bytes_after(rest, size);
    }
    /* Writers without ZIP64 let the count wrap around, or stop it at its largest value. */
    if (place.count != zip->count &&
        (zip->count <= UINT16_MAX ||
         (place.count != (uint16_t)zip->count && place.count != UINT16_MAX)))
        return fail_damaged(file, "its directory does not have as many entries as it claims");
    return NULL;
}

static int compare_offsets(const void *left, const void *right) {
    uint64_t a = ((const hr_zip_member *)left)->offset, b = ((const hr_zip_member *)right)->offset;
    return (a > b) - (a < b);
}

/* Gives each member its place in the file. A member's header may be longer than its entry suggests,
 * so only the next member's offset says how much one read must take. */
static hr_error *place_members(const hr_file *file, directory place, hr_zip *zip) {
    uint64_t bytes_in_front = place.end - place.size - place.offset, end = place.offset;
    qsort(zip->members, zip->count, sizeof *zip->members, compare_offsets);
    for (size_t i = zip->count; i-- > 0;) {
        hr_zip_member *member = &zip->members[i];
        if (member->offset > end || end - member->offset < HEADER_BYTES)
            return fail_damaged(file, "its members overlap each other or its directory");
        member->end = end + bytes_in_front;
        end = member->offset;
        member->offset += bytes_in_front;
    }
    return NULL;
}

static int compare_names(const void *left, const void *right, void *zip) {
    const hr_zip_member *a = left, *b = right;
    int order = strcmp(hr_zip_name(zip, a), hr_zip_name(zip, b));
    return order ? order : (a->name > b->name) - (a->name < b->name);
}

static void sort_by_name(hr_zip *zip) {
    qsort_r(zip->members, zip->count, sizeof *zip->members, compare_names, zip);
    size_t kept = 0;
    for (size_t i = 0; i < zip->count; i++) {
        const char *name = hr_zip_name(zip, &zip->members[i]);
        const char *next = i + 1 < zip->count ? hr_zip_name(zip, &zip->members[i + 1]) : "";
        if (*name && strcmp(name, next) != 0)
            zip->members[kept++] = zip->members[i];
    }
    zip->count = kept;
}

hr_error *hr_zip_read_directory(const hr_file *file, hr_zip *zip) {
    directory place = {0};
    uint8_t *buffer = malloc(TAIL_BYTES);
    hr_error *error = buffer ? find_directory(file, buffer, &place) : hr_out_of_memory();
    free(buffer);
    HR_TRY(error);
    buffer = malloc(place.size + 1);
    error = buffer ? add_members(file, place, buffer, zip) : hr_out_of_memory();
    free(buffer);
    if (error || !zip->count)
        return error;
    HR_TRY(place_members(file, place, zip));
    sort_by_name(zip);
    return NULL;
}

void hr_zip_free(hr_zip *zip) {
    free(zip->members);
    hr_strings_free(&zip->names);
    *zip = (hr_zip){0};
}

const hr_zip_member *hr_zip_find(const hr_zip *zip, const char *name) {
    for (size_t low = 0, high = zip->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = strcmp(name, hr_zip_name(zip, &zip->members[middle]));
        if (!order)
            return &zip->members[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

/* Reading a member. */

static const char *name_of_method(int method) {
    static const char *const names[] = {
        [9] = "Deflate64", [12] = "bzip2", [14] = "LZMA", [93] = "zstd", [95] = "xz", [98] = "PPMd",
    };
    return method < (int)HR_COUNT_OF(names) && names[method] ? names[method] : "a rare method";
}

static hr_error *check_member(const hr_file *file, const hr_zip_member *member) {
    if (member->is_encrypted)
        return hr_fail(HR_ERROR_DATA, "the member is encrypted; unpack %s first", file->path);
    if (member->is_link)
        return hr_fail(HR_ERROR_DATA, "the member is a link; pack %s without `--symlinks`",
                       file->path);
    if (member->method != STORED && member->method != DEFLATED)
        return hr_fail(HR_ERROR_DATA,
                       "the member is compressed with %s (method %d), not stored or deflated; "
                       "unpack %s first",
                       name_of_method(member->method), member->method, file->path);
    if (member->size > HR_MAX_RECORD_BYTES)
        return hr_fail(HR_ERROR_DATA, "the member's %" PRIu64 " bytes are over the limit of 2 GiB",
                       member->size);
    if (member->packed_size > member->end - member->offset ||
        (member->method == STORED ? member->size != member->packed_size
                                  : member->size / BEST_RATIO > member->packed_size))
        return fail_damaged(file, "the member cannot have the sizes that it claims");
    return NULL;
}

static hr_error *load_packed(const hr_file *file, const hr_zip_member *member,
                             hr_allocator allocator, hr_bytes *packed) {
    uint64_t room = member->end - member->offset;
    uint64_t longest = HEADER_BYTES + 2 * UINT16_MAX + member->packed_size;
    uint64_t size = room < longest ? room : longest;
    uint8_t *header;
    HR_TRY(hr_file_load(file, member->offset, size, allocator, (void **)&header));
    if (memcmp(header, "PK\3\4", 4) != 0)
        return fail_damaged(file, "the member is not where the directory says");
    hr_bytes name = {header + HEADER_BYTES, number_at(header, 26, 2)};
    uint64_t data_at = HEADER_BYTES + name.size + number_at(header, 28, 2);
    if (data_at + member->packed_size > size)
        return fail_damaged(file, "the member cannot have the sizes that it claims");
    if (checksum_of(name) != member->name_checksum)
        return fail_damaged(file, "the member has another name than the directory says");
    *packed = (hr_bytes){header + data_at, member->packed_size};
    return NULL;
}

static hr_error *inflate_exactly(const hr_file *file, size_t size, hr_allocator allocator,
                                 hr_bytes *bytes) {
    void *data;
    HR_TRY(allocator.allocate(allocator.context, size + 1, &data));
    z_stream stream = {.next_in = bytes->data,
                       .avail_in = (uInt)bytes->size,
                       .next_out = data,
                       .avail_out = (uInt)size + 1};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return hr_out_of_memory();
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        return hr_out_of_memory();
    if (status != Z_STREAM_END || stream.total_out != size)
        return fail_damaged(file, "the member does not inflate to the size that it claims");
    *bytes = (hr_bytes){data, size};
    return NULL;
}

hr_error *hr_zip_load(const hr_file *file, const hr_zip_member *member, hr_allocator allocator,
                      hr_bytes *bytes) {
    HR_TRY(check_member(file, member));
    HR_TRY(load_packed(file, member, allocator, bytes));
    if (member->method == DEFLATED)
        HR_TRY(inflate_exactly(file, member->size, allocator, bytes));
    return checksum_of(*bytes) == member->checksum
               ? NULL
               : fail_damaged(file, "the member fails its CRC-32");
}
