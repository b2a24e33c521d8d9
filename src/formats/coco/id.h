/* The ids of COCO's images and categories, which may be numbers or words. */
#pragma once

#include "formats/json_file.h"

typedef struct hr_coco_id {
    /* The kinds are listed in sorting order. A string such as "3" or "003" counts as whole. */
    enum { HR_ID_WHOLE, HR_ID_OTHER_NUMBER, HR_ID_WORD, HR_ID_NONE } kind;
    int64_t number;   /* a whole id's value, or the bits of any other number */
    const char *text; /* of a string or a huge integer, in the document; otherwise NULL */
    size_t length;
} hr_coco_id;

hr_coco_id hr_coco_id_of(yyjson_val *value);

typedef struct hr_coco_id_entry {
    hr_coco_id id;
    size_t place; /* in the file's list */
} hr_coco_id_entry;

/* Starts zeroed. Ids are added, then sorted, and then looked up. */
typedef struct hr_coco_ids {
    hr_coco_id_entry *entries;
    size_t count, capacity;
    /* A cache of the entry that each id last matched, indexed by a hash of the id's number. It
     * saves most searches. */
    uint32_t *guesses;
    size_t guess_count;
} hr_coco_ids;

hr_error *hr_coco_ids_add(hr_coco_ids *ids, hr_coco_id id, size_t place);
/* Equal ids stay in the file's order. */
hr_error *hr_coco_ids_sort(hr_coco_ids *ids);
/* Whether entry `index` has the same id as the next entry. */
bool hr_coco_ids_repeat(const hr_coco_ids *ids, size_t index);
/* The first entry with this id. Failing that, one that spells the same whole number in another way,
 * as "3" does 3, unless there are several such spellings. NULL if there is none. */
const hr_coco_id_entry *hr_coco_ids_find(hr_coco_ids *ids, hr_coco_id id);
void hr_coco_ids_free(hr_coco_ids *ids);
