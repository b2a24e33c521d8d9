#include "formats/tar.h"

#include "base/bytes.h"
#include "base/portable.h"
#include "formats/webdataset.h"
#include "storage/text_file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = HR_TAR_BLOCK, MAX_EXTENSION_BYTES = 1 << 20 };
/* The end marker is two blocks of zeros, and writers then fill up a record of 20 blocks. */
enum { MOST_PADDING_BLOCKS = 21 };
/* The offset of the flag that says that a GNU sparse file's map continues: in the header, and in
 * each later block of the map. */
enum { MAP_GOES_ON_IN_HEADER = 482, MAP_GOES_ON_IN_BLOCK = 504 };

typedef struct header {
    char name[100], ownership[24], size[12], time[12], checksum[8], type, link[100];
    char magic[8], users_and_devices[80], prefix[155], padding[12];
} header;

typedef struct member {
    enum { REGULAR, FOLDER, SPECIAL, PADDING, NO_HEADER } kind;
    uint64_t data_at, size;
    bool has_size, is_sparse, has_sparse_name; /* from an extended header */
    char name[PATH_MAX];
} member;

/* A number is octal text, or big-endian binary if the first byte has its high bit set. */
static bool read_number(const char *field, size_t length, uint64_t *number) {
    size_t i = 0;
    *number = 0;
    if (field[0] & 0x80) {
        for (i = 1; i < length && !(*number >> 54); i++)
            *number = *number << 8 | (uint8_t)field[i];
        return i == length;
    }
    while (i < length && field[i] == ' ')
        i++;
    for (; i < length && field[i] >= '0' && field[i] <= '7'; i++)
        *number = *number * 8 + (uint64_t)(field[i] - '0');
    return i == length || !field[i] || field[i] == ' ';
}

/* Old writers summed signed bytes. */
static bool has_right_checksum(header h) {
    uint64_t stored;
    int64_t sum = 0, signed_sum = 0;
    bool is_number = read_number(h.checksum, sizeof h.checksum, &stored);
    memset(h.checksum, ' ', sizeof h.checksum);
    for (size_t i = 0; i < BLOCK; i++) {
        sum += ((const uint8_t *)&h)[i];
        signed_sum += ((const int8_t *)&h)[i];
    }
    return is_number && ((int64_t)stored == sum || (int64_t)stored == signed_sum);
}

static hr_error *fail_damaged(const hr_file *file, uint64_t offset) {
    if (!offset)
        return hr_file_explain_format(file, "a tar archive");
    return hr_fail(HR_ERROR_DATA, "%s is damaged: byte %" PRIu64 " does not start a tar header",
                   file->path, offset);
}

static bool set_name(member *m, const char *name, size_t length) {
    return snprintf(m->name, sizeof m->name, "%.*s", (int)length, name) < (int)sizeof m->name;
}

/* Records are "LENGTH key=value\n". `text` is terminated. */
static bool read_pax_records(char *text, size_t size, member *m) {
    for (char *end = text + size, *key; text < end && *text;) {
        unsigned long length = strtoul(text, &key, 10);
        if (*key++ != ' ' || length > (size_t)(end - text) || text + length <= key)
            return false;
        text += length;
        text[-1] = 0;
        bool is_sparse_name = strncmp(key, "GNU.sparse.name=", 16) == 0;
        if (is_sparse_name || (strncmp(key, "path=", 5) == 0 && !m->has_sparse_name)) {
            const char *name = strchr(key, '=') + 1;
            if (!set_name(m, name, strlen(name)))
                return false;
        }
        m->has_sparse_name |= is_sparse_name;
        if (strncmp(key, "size=", 5) == 0 && !(m->has_size = hr_parse_count(key + 5, &m->size)))
            return false;
        m->is_sparse |= strncmp(key, "GNU.sparse", 10) == 0;
    }
    return true;
}

static hr_error *read_extension(const hr_file *file, char type, uint64_t at, uint64_t size,
                                member *m) {
    if (size > MAX_EXTENSION_BYTES)
        return hr_fail(HR_ERROR_DATA, "%s has an extended header over the limit of 1 MiB",
                       file->path);
    char *text = calloc(size + 1, 1);
    hr_error *error = text ? hr_file_read(file, at, text, size) : hr_out_of_memory();
    if (!error && !(type == 'L' ? set_name(m, text, size) : read_pax_records(text, size, m)))
        error = hr_fail(HR_ERROR_DATA,
                        "%s: the extended header at byte %" PRIu64
                        " is damaged, or its name is over the limit of %d bytes",
                        file->path, at, PATH_MAX - 1);
    free(text);
    return error;
}

static void describe_member(const header *h, uint64_t size, member *m) {
    bool has_prefix = memcmp(h->magic, "ustar", 6) == 0 && h->prefix[0];
    if (!m->name[0])
        snprintf(m->name, sizeof m->name, "%.*s%s%.100s", has_prefix ? (int)sizeof h->prefix : 0,
                 h->prefix, has_prefix ? "/" : "", h->name);
    bool is_file = !h->type || h->type == '0' || h->type == '7';
    /* GNU's D lists a folder and V names a volume. Old writers mark a folder only by its name. */
    bool is_folder = h->type ? strchr("5DV", h->type) != NULL : !*basename(m->name);
    m->kind = is_folder ? FOLDER : is_file && !m->is_sparse ? REGULAR : SPECIAL;
    m->size = h->type >= '1' && h->type <= '6' ? 0 : m->has_size ? m->size : size;
}

static hr_error *skip_sparse_map(const hr_file *file, const header *h, member *m) {
    for (char goes_on = ((const char *)h)[MAP_GOES_ON_IN_HEADER]; goes_on; m->data_at += BLOCK)
        HR_TRY(hr_file_read(file, m->data_at + MAP_GOES_ON_IN_BLOCK, &goes_on, 1));
    return NULL;
}

/* Reads the headers from `offset` on, up to a member's data. */
static hr_error *read_member(const hr_file *file, uint64_t offset, member *m) {
    static const header zeros;
    m->kind = SPECIAL;
    m->name[0] = 0;
    m->has_size = m->is_sparse = m->has_sparse_name = false;
    for (header h;;) {
        uint64_t size;
        if (!offset && file->size < BLOCK)
            return fail_damaged(file, 0);
        HR_TRY(hr_file_read(file, offset, &h, BLOCK));
        m->data_at = offset + BLOCK;
        if (memcmp(&h, &zeros, BLOCK) == 0) {
            m->kind = PADDING;
            m->size = 0;
            return NULL;
        }
        if (!has_right_checksum(h) || !read_number(h.size, sizeof h.size, &size)) {
            m->kind = NO_HEADER;
            return fail_damaged(file, offset);
        }
        if (!h.type || !strchr("xXLgK", h.type)) {
            describe_member(&h, size, m);
            return h.type == 'S' ? skip_sparse_map(file, &h, m) : NULL;
        }
        if (h.type == 'x' || h.type == 'X' || h.type == 'L')
            HR_TRY(read_extension(file, h.type, m->data_at, size, m));
        offset = m->data_at + hr_align(size, BLOCK);
    }
}

/* Some archives have a signature or the like after the end marker, which other tar readers never
 * reach. */
static hr_error *add_stray_bytes(hr_archive *archive, uint64_t offset) {
    char name[64];
    snprintf(name, sizeof name, "(all from byte %" PRIu64 ", after the end marker)", offset);
    archive->ignores_rest = true;
    return hr_archive_add(archive, HR_TAR_STRAY_BYTES, 0, name);
}

/* The scan continues past an end marker, since archives may have been joined. */
static hr_error *scan(const hr_file *file, hr_archive *archive) {
    member m;
    uint64_t offset = file->held.offset, empty_blocks = 0;
    do {
        hr_error *error = read_member(file, offset, &m);
        if (error && m.kind == NO_HEADER && empty_blocks >= 2 && archive->count) {
            hr_error_free(error);
            return add_stray_bytes(archive, offset);
        }
        HR_TRY(error);
        /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): set unless the call before has failed */
        bool is_too_large = m.size > HR_MAX_RECORD_BYTES;
        error = hr_file_check_range(file, m.data_at + (is_too_large ? m.size : 0),
                                    is_too_large ? 0 : m.size);
        if (error)
            return hr_error_within(error, "member %s", m.name);
        if (m.kind == REGULAR) /* a member that is too large is refused if it is ever read */
            HR_TRY(hr_archive_add(archive, m.data_at, is_too_large ? UINT32_MAX : (uint32_t)m.size,
                                  m.name));
        if (m.kind == SPECIAL)
            HR_TRY(hr_archive_add(archive, HR_TAR_NO_DATA, 0, m.name));
        empty_blocks = m.kind == PADDING ? empty_blocks + 1 : 0;
        archive->has_many_zeros |= empty_blocks > MOST_PADDING_BLOCKS;
        offset = m.data_at + hr_align(m.size, BLOCK);
    } while (offset + (m.kind == PADDING ? BLOCK - 1 : 0) < file->size);
    archive->lacks_end = m.kind != PADDING;
    return NULL;
}

/* The last sample may have more members, so the cut comes after the sample before it. */
static uint64_t cut(hr_archive *archive, uint64_t start) {
    const char *last_key = NULL;
    size_t key_length = 0;
    for (; archive->count; archive->count--) {
        const hr_record *record = &archive->records[archive->count - 1];
        const char *name = hr_record_name(archive, record), *dot = hr_find_extension(name);
        if (!dot || !hr_tar_is_readable(record))
            continue;
        if (last_key && strncmp(name, last_key, key_length + 1) != 0)
            return record->offset + hr_align(record->size, BLOCK);
        last_key = name;
        key_length = (size_t)(dot - name);
    }
    return start;
}

/* For each member, a line has its extension, offset and size, and from version 1.2 its name. */
static hr_error *read_index_line(char *line, size_t number, bool has_names, const hr_file *file,
                                 hr_archive *archive) {
    while (*line) {
        char numbered[PATH_MAX];
        uint64_t offset, size;
        const char *extension = hr_next_word(&line);
        snprintf(numbered, sizeof numbered, "%zu.%s", number, extension);
        if (!hr_parse_count(hr_next_word(&line), &offset) ||
            !hr_parse_count(hr_next_word(&line), &size) || offset < BLOCK || size > UINT32_MAX ||
            offset + size > file->size)
            return hr_fail_index_line(number);
        const char *name = has_names ? hr_next_word(&line) : numbered;
        if (strlen(name) <= strlen(extension) ||
            strcmp(name + strlen(name) - strlen(extension), extension) != 0)
            return hr_fail_index_line(number);
        HR_TRY(hr_archive_add(archive, offset, (uint32_t)size, name));
    }
    return NULL;
}

static hr_error *read_index(hr_text *index, const hr_file *file, hr_archive *archive) {
    hr_lines lines = hr_lines_of(index);
    char *line = hr_next_line(&lines);
    const char *version = line ? hr_next_word(&line) : "";
    bool has_names = strcmp(version, "v1.2") == 0;
    uint64_t samples, found = 0;
    if ((!has_names && strcmp(version, "v1.1") != 0) || !hr_parse_count(line, &samples))
        return hr_fail(HR_ERROR_DATA, "it does not start with v1.1 or v1.2 and a count");
    for (; (line = hr_next_line(&lines)); found++)
        HR_TRY(read_index_line(line, lines.number, has_names, file, archive));
    return found == samples ? NULL : hr_fail(HR_ERROR_DATA, "its count of samples is wrong");
}

const hr_archive_format hr_tar_format = {scan, cut, read_index};

/* DALI's indexer points just past a member's first header, even if that is an extended one. */
hr_error *hr_tar_locate(const hr_file *file, const hr_archive *archive, const hr_record *record,
                        uint64_t *offset) {
    *offset = record->offset;
    if (!archive->is_from_index)
        return NULL;
    member m = {0};
    hr_error *error = read_member(file, record->offset - BLOCK, &m);
    if (!error && (m.kind != REGULAR || m.size != record->size))
        error = hr_fail(HR_ERROR_DATA, "another member stands in its place");
    *offset = m.data_at;
    bool is_misfit = error && hr_error_kind_of(error) == HR_ERROR_DATA;
    return is_misfit ? hr_error_within(error, "the index does not fit the archive") : error;
}
