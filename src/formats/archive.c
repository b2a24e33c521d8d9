#include "formats/archive.h"

#include "base/sizes.h"
#include "storage/text_file.h"

#include <stdlib.h>

hr_error *hr_archive_add(hr_archive *archive, uint64_t offset, uint32_t size, const char *name) {
    size_t place = archive->names.length + 1;
    if (place > UINT32_MAX)
        return hr_fail(HR_ERROR_DATA, "one archive's names are over the limit of 4 GiB");
    if (name)
        hr_text_append(&archive->names, "%s%c", name, 0);
    if (archive->names.failed ||
        !hr_reserve(&archive->records, &archive->capacity, archive->count + 1, sizeof(hr_record)))
        return hr_out_of_memory();
    archive->records[archive->count++] = (hr_record){offset, size, name ? (uint32_t)place : 0};
    return NULL;
}

hr_error *hr_fail_index_line(size_t line) {
    return hr_fail(HR_ERROR_DATA, "line %zu does not describe a record of the file", line);
}

static int compare_offsets(const void *left, const void *right) {
    uint64_t a = ((const hr_record *)left)->offset, b = ((const hr_record *)right)->offset;
    return (a > b) - (a < b);
}

/* A record ends where the next begins, unless the index lists only some. */
static void guess_sizes(hr_archive *archive, const hr_file *file) {
    enum { LARGEST_GUESS = 512 << 10 };
    for (size_t i = 0; i < archive->count; i++) {
        hr_record *record = &archive->records[i];
        uint64_t room = (i + 1 < archive->count ? record[1].offset : file->size) - record->offset;
        if (!record->size || record->size > room)
            record->size = room <= LARGEST_GUESS ? (uint32_t)room : 0;
    }
}

hr_error *hr_archive_add_offsets(hr_archive *archive, hr_text *index, int column,
                                 const hr_file *file) {
    hr_lines lines = hr_lines_of(index);
    for (char *line; (line = hr_next_line(&lines));) {
        uint64_t numbers[2];
        if (!hr_parse_count(hr_next_word(&line), &numbers[0]) ||
            !hr_parse_count(hr_next_word(&line), &numbers[1]) || *line ||
            numbers[column] >= file->size)
            return hr_fail_index_line(lines.number);
        uint64_t size = column == 0 && numbers[1] <= HR_MAX_RECORD_BYTES ? numbers[1] : 0;
        HR_TRY(hr_archive_add(archive, numbers[column], (uint32_t)size, NULL));
    }
    if (!archive->count)
        return hr_fail(HR_ERROR_DATA, "it is empty");
    qsort(archive->records, archive->count, sizeof(hr_record), compare_offsets);
    guess_sizes(archive, file);
    return NULL;
}

uint64_t hr_cut_after_records(hr_archive *archive, uint64_t start) {
    const hr_record *last = archive->count ? &archive->records[archive->count - 1] : NULL;
    return last ? last->offset + last->size : start;
}

hr_error *hr_read_archive_index(const hr_archive_format *format, const char *path,
                                const hr_file *file, hr_archive *archive) {
    hr_text text = {0};
    hr_error *error = hr_read_text_file(path, &text);
    if (!error && (error = format->read_index(&text, file, archive)))
        error = hr_error_within(error, "%s", path);
    hr_text_free(&text);
    if (error)
        hr_archive_free(archive);
    archive->is_from_index = !error;
    return error;
}

void hr_archive_free(hr_archive *archive) {
    free(archive->records);
    hr_text_free(&archive->names);
    hr_strings_free(&archive->left_out.names);
    *archive = (hr_archive){0};
}
