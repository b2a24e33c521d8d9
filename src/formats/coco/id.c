#include "formats/coco/id.h"

#include "base/sizes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static hr_coco_id id_of_text(const char *text, size_t length) {
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    bool is_whole = length && end == text + length && !errno;
    return (hr_coco_id){is_whole ? HR_ID_WHOLE : HR_ID_WORD, is_whole ? number : 0, text, length};
}

hr_coco_id hr_coco_id_of(yyjson_val *value) {
    if (yyjson_is_int(value)) {
        bool fits = yyjson_is_sint(value) || yyjson_get_uint(value) <= INT64_MAX;
        return (hr_coco_id){fits ? HR_ID_WHOLE : HR_ID_OTHER_NUMBER, yyjson_get_sint(value)};
    }
    if (yyjson_is_str(value))
        return id_of_text(yyjson_get_str(value), yyjson_get_len(value));
    if (yyjson_is_raw(value))
        return (hr_coco_id){HR_ID_WORD, 0, yyjson_get_raw(value), yyjson_get_len(value)};
    if (yyjson_is_bool(value))
        return (hr_coco_id){HR_ID_WHOLE, yyjson_is_true(value)};
    if (!yyjson_is_real(value))
        return (hr_coco_id){HR_ID_NONE};
    double real = yyjson_get_real(value);
    if (real == floor(real) && fabs(real) < 0x1p63)
        return (hr_coco_id){HR_ID_WHOLE, (int64_t)real};
    hr_coco_id id = {HR_ID_OTHER_NUMBER};
    memcpy(&id.number, &real, sizeof real);
    return id;
}

static int compare_ids(const hr_coco_id *a, const hr_coco_id *b) {
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    if (!a->text || !b->text)
        return !b->text - !a->text;
    int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static int compare_entries(const void *left, const void *right) {
    const hr_coco_id_entry *a = left, *b = right;
    int order = compare_ids(&a->id, &b->id);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

hr_error *hr_coco_ids_add(hr_coco_ids *ids, hr_coco_id id, size_t place) {
    if (id.kind == HR_ID_NONE)
        return hr_fail(HR_ERROR_DATA, "its \"id\" must be a number or a string");
    if (!hr_reserve(&ids->entries, &ids->capacity, ids->count + 1, sizeof *ids->entries))
        return hr_out_of_memory();
    ids->entries[ids->count++] = (hr_coco_id_entry){id, place};
    return NULL;
}

hr_error *hr_coco_ids_sort(hr_coco_ids *ids) {
    if (ids->count)
        qsort(ids->entries, ids->count, sizeof *ids->entries, compare_entries);
    ids->guess_count = 8 * ids->count + 1;
    ids->guesses = calloc(ids->guess_count, sizeof *ids->guesses);
    return ids->guesses ? NULL : hr_out_of_memory();
}

bool hr_coco_ids_repeat(const hr_coco_ids *ids, size_t index) {
    return index + 1 < ids->count &&
           compare_ids(&ids->entries[index].id, &ids->entries[index + 1].id) == 0;
}

static size_t count_before(const hr_coco_ids *ids, hr_coco_id id) {
    size_t low = 0;
    for (size_t high = ids->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_ids(&ids->entries[middle].id, &id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_id(const hr_coco_ids *ids, size_t index, hr_coco_id id) {
    return index < ids->count && compare_ids(&ids->entries[index].id, &id) == 0;
}

const hr_coco_id_entry *hr_coco_ids_find(hr_coco_ids *ids, hr_coco_id id) {
    uint32_t *guess = &ids->guesses[(uint64_t)id.number % ids->guess_count];
    if (!has_id(ids, *guess, id))
        *guess = (uint32_t)count_before(ids, id);
    if (has_id(ids, *guess, id))
        return &ids->entries[*guess];
    if (id.kind != HR_ID_WHOLE)
        return NULL;
    /* Among the spellings of one number, the plain number sorts first, and every string sorts
     * before "\xFF". */
    size_t first = count_before(ids, (hr_coco_id){HR_ID_WHOLE, id.number});
    size_t end = count_before(ids, (hr_coco_id){HR_ID_WHOLE, id.number, "\xFF", 1});
    bool is_clear =
        first < end && compare_ids(&ids->entries[first].id, &ids->entries[end - 1].id) == 0;
    return is_clear ? &ids->entries[first] : NULL;
}

void hr_coco_ids_free(hr_coco_ids *ids) {
    free(ids->entries);
    free(ids->guesses);
}
