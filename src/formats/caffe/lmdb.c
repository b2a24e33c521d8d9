/* The file is a row of pages. The first two each describe a commit, and the later commit names the
 * root of a B+ tree. A page of the tree has a header, the offsets of its nodes, and the nodes. In a
 * branch, a node names a child page. In a leaf, it has a key, and a value or the number of the page
 * where a large value starts. */
#include "formats/caffe/lmdb.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A page's header starts with its number, and ends in its kind and two more 16-bit numbers. */
enum { OLD_HEADER_BYTES = 16, NEW_HEADER_BYTES = 24, NODE_BYTES = 8, COMMIT_BYTES = 136 };
enum { BRANCH = 1, LEAF = 2, LARGE_VALUE = 4 };
enum { NODE_HAS_OWN_PAGES = 1, NODE_IS_DATABASE = 2 };
enum { REVERSED_KEYS = 2, REPEATED_KEYS = 4, INTEGER_KEYS = 8, ENCRYPTED = 0x2000 };
enum { SMALLEST_PAGE = 256, LARGEST_PAGE = 1 << 16, MAX_DEPTH = 32 };
/* Pages of the tree are read together while each is this near to the one before. */
enum { NEAR_PAGES = 8, MOST_PAGES_A_READ = 256 };

#define MAGIC "\xDE\xC0\xEF\xBE"

typedef struct commit {
    uint64_t number, root, entries, depth, flags;
} commit;

typedef struct walk {
    const hr_file *file;
    hr_lmdb *lmdb;
    commit commit;
    uint64_t pages_left; /* a tree with more pages than the file has reaches some of them twice */
    uint8_t last_key[LARGEST_PAGE];
    size_t last_key_size;
} walk;

typedef struct page {
    const uint8_t *data;
    uint64_t number;
    size_t node_count;
} page;

static uint64_t number_at(const uint8_t *record, size_t offset, int bytes) {
    return hr_read_little_endian(record + offset, bytes);
}

static hr_error *fail_page(const hr_file *file, uint64_t number, const char *cause) {
    return hr_fail(HR_ERROR_DATA, "%s is damaged: page %" PRIu64 " %s", file->path, number, cause);
}

static bool is_page(const hr_lmdb *lmdb, const uint8_t *header, uint64_t number, uint64_t kind) {
    return number_at(header, 0, 8) == number &&
           number_at(header, lmdb->header_bytes - 6, 2) == kind;
}

/* The two versions differ in the length of a page's header, and so in where the magic number is. */
static hr_error *read_layout(const hr_file *file, hr_lmdb *lmdb) {
    uint8_t first[NEW_HEADER_BYTES + COMMIT_BYTES] = {0};
    hr_bytes start = hr_bytes_at_most((hr_bytes){first, sizeof first}, file->size);
    HR_TRY(hr_file_read(file, 0, first, start.size));
    if (HR_BYTES_HAVE(start, OLD_HEADER_BYTES, MAGIC "\1\0\0\0"))
        lmdb->header_bytes = OLD_HEADER_BYTES;
    else if (HR_BYTES_HAVE(start, NEW_HEADER_BYTES, MAGIC "\3\0\0\0"))
        lmdb->header_bytes = NEW_HEADER_BYTES;
    else if (memmem(first, 32, MAGIC, 4) || memmem(first, 32, "\xBE\xEF\xC0\xDE", 4))
        return hr_fail(HR_ERROR_DATA,
                       "%s is from a 32-bit or big-endian machine, or an unknown version of LMDB; "
                       "convert it with mdb_dump and mdb_load",
                       file->path);
    else
        return hr_file_explain_format(file, "an LMDB database");
    HR_TRY(hr_file_check_range(file, 0, sizeof first));
    if (number_at(first, lmdb->header_bytes + 28, 2) & ENCRYPTED)
        return hr_fail(HR_ERROR_DATA, "%s is encrypted", file->path);
    size_t size = lmdb->page_bytes = number_at(first, lmdb->header_bytes + 24, 4);
    if (size < SMALLEST_PAGE || size > LARGEST_PAGE || size & (size - 1))
        return fail_page(file, 0, "gives a size that no page can have");
    return NULL;
}

static hr_error *read_last_commit(const hr_file *file, const hr_lmdb *lmdb, commit *last) {
    for (uint64_t number = 0; number < 2; number++) {
        uint8_t record[COMMIT_BYTES];
        HR_TRY(hr_file_read(file, number * lmdb->page_bytes + lmdb->header_bytes, record,
                            sizeof record));
        if (memcmp(record, MAGIC, 4) != 0)
            return fail_page(file, number, "does not describe a commit");
        if (!number || number_at(record, 128, 8) > last->number)
            *last = (commit){.number = number_at(record, 128, 8),
                             .root = number_at(record, 112, 8),
                             .entries = number_at(record, 104, 8),
                             .depth = number_at(record, 78, 2),
                             .flags = number_at(record, 76, 2)};
    }
    if (last->flags & REPEATED_KEYS)
        return hr_fail(HR_ERROR_DATA,
                       "%s may have several values for a key, which is not supported", file->path);
    return last->depth > MAX_DEPTH ? fail_page(file, last->root, "is the root of too deep a tree")
                                   : NULL;
}

/* Version 0.9 counts the offsets in a page from its start, and 1.0 from the end of its header. */
static size_t offset_at(const walk *w, const uint8_t *data, size_t place) {
    size_t header_bytes = w->lmdb->header_bytes;
    return number_at(data, place, 2) + (header_bytes == NEW_HEADER_BYTES ? header_bytes : 0);
}

static const uint8_t *node_at(const walk *w, page p, size_t index) {
    return p.data + offset_at(w, p.data, w->lmdb->header_bytes + 2 * index);
}

/* Counts the nodes, and checks that each lies in the page together with its key. */
static hr_error *open_page(walk *w, uint64_t kind, page *p) {
    size_t header_bytes = w->lmdb->header_bytes, page_bytes = w->lmdb->page_bytes;
    size_t offsets_end = offset_at(w, p->data, header_bytes - 4);
    if (!is_page(w->lmdb, p->data, p->number, kind) || offsets_end <= header_bytes ||
        offsets_end > page_bytes || !w->pages_left--)
        return fail_page(w->file, p->number, "is not the page that the tree has there");
    p->node_count = (offsets_end - header_bytes) / 2;
    for (size_t i = 0; i < p->node_count; i++) {
        size_t at = offset_at(w, p->data, header_bytes + 2 * i);
        if (at < offsets_end || at + NODE_BYTES > page_bytes ||
            at + NODE_BYTES + number_at(p->data, at + 6, 2) > page_bytes)
            return fail_page(w->file, p->number, "has a key that lies outside it");
    }
    return NULL;
}

static bool follows_last_key(walk *w, hr_bytes key) {
    size_t common = key.size < w->last_key_size ? key.size : w->last_key_size;
    int order = memcmp(key.data, w->last_key, common);
    bool follows = order ? order > 0 : key.size > w->last_key_size;
    memcpy(w->last_key, key.data, w->last_key_size = key.size);
    return follows || w->commit.flags & (REVERSED_KEYS | INTEGER_KEYS);
}

static hr_error *add_value(hr_lmdb *lmdb, hr_bytes key, hr_lmdb_value value) {
    enum { MOST_SHOWN = 511 };
    char text[4 * MOST_SHOWN + 1], *to = text;
    for (size_t i = 0; i < key.size && i < MOST_SHOWN; i++) {
        uint8_t byte = key.data[i];
        if (byte >= ' ' && byte <= '~')
            *to++ = (char)byte;
        else
            to += sprintf(to, "\\x%02x", byte);
    }
    *to = 0;
    if (!hr_reserve(&lmdb->values, &lmdb->capacity, lmdb->keys.count + 1, sizeof value))
        return hr_out_of_memory();
    lmdb->values[lmdb->keys.count] = value;
    return hr_strings_add(&lmdb->keys, "%s", text);
}

static hr_error *check_page_exists(const walk *w, uint64_t number) {
    if (number < w->file->size / w->lmdb->page_bytes)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "%s is truncated or damaged: it has %" PRIu64 " bytes, and lacks page %" PRIu64,
                   w->file->path, w->file->size, number);
}

static hr_error *add_node(walk *w, page leaf, const uint8_t *node) {
    hr_lmdb *lmdb = w->lmdb;
    hr_bytes key = {node + NODE_BYTES, number_at(node, 6, 2)};
    uint64_t flags = number_at(node, 4, 2);
    /* Version 1.0 pads a key to an even length. */
    size_t padding = lmdb->header_bytes == NEW_HEADER_BYTES ? key.size % 2 : 0;
    size_t at = (size_t)(key.data - leaf.data) + key.size + padding;
    hr_lmdb_value value = {leaf.number * lmdb->page_bytes + at, (uint32_t)number_at(node, 0, 4),
                           flags == NODE_HAS_OWN_PAGES};
    if (flags == NODE_IS_DATABASE)
        return hr_fail(HR_ERROR_DATA, "%s has named databases, and only the main one can be read",
                       w->file->path);
    if (flags > NODE_HAS_OWN_PAGES ||
        at + (value.has_own_pages ? 8 : value.size) > lmdb->page_bytes)
        return fail_page(w->file, leaf.number, "has a value that lies outside it");
    if (!follows_last_key(w, key))
        return fail_page(w->file, leaf.number, "has keys that are out of order");
    if (value.has_own_pages) {
        uint64_t first = number_at(leaf.data, at, 8);
        HR_TRY(check_page_exists(w, first));
        HR_TRY(
            check_page_exists(w, first + (lmdb->header_bytes + value.size - 1) / lmdb->page_bytes));
        value.offset = first * lmdb->page_bytes;
    }
    return add_value(lmdb, key, value);
}

static hr_error *walk_pages(walk *w, const uint64_t *numbers, size_t count, uint64_t depth);

static hr_error *walk_page(walk *w, page p, uint64_t depth) {
    bool is_leaf = depth == w->commit.depth;
    HR_TRY(open_page(w, is_leaf ? LEAF : BRANCH, &p));
    if (is_leaf) {
        for (size_t i = 0; i < p.node_count; i++)
            HR_TRY(add_node(w, p, node_at(w, p, i)));
        return NULL;
    }
    uint64_t *children = calloc(p.node_count + 1, sizeof *children);
    if (!children)
        return hr_out_of_memory();
    for (size_t i = 0; i < p.node_count; i++)
        children[i] = number_at(node_at(w, p, i), 0, 6);
    hr_error *error = walk_pages(w, children, p.node_count, depth + 1);
    free(children);
    return error;
}

/* How many of the pages, from the first on, are worth one read. */
static size_t count_near_pages(const walk *w, const uint64_t *numbers, size_t count) {
    size_t near = 1;
    while (near < count && numbers[near] > numbers[near - 1] &&
           numbers[near] - numbers[near - 1] <= NEAR_PAGES &&
           numbers[near] - numbers[0] < MOST_PAGES_A_READ &&
           numbers[near] < w->file->size / w->lmdb->page_bytes)
        near++;
    return near;
}

static hr_error *walk_pages(walk *w, const uint64_t *numbers, size_t count, uint64_t depth) {
    size_t page_bytes = w->lmdb->page_bytes;
    for (size_t near; count; numbers += near, count -= near) {
        HR_TRY(check_page_exists(w, numbers[0]));
        near = count_near_pages(w, numbers, count);
        size_t size = (numbers[near - 1] - numbers[0] + 1) * page_bytes;
        uint8_t *data = malloc(size);
        if (!data)
            return hr_out_of_memory();
        hr_error *error = hr_file_read(w->file, numbers[0] * page_bytes, data, size);
        for (size_t i = 0; !error && i < near; i++)
            error = walk_page(w, (page){data + (numbers[i] - numbers[0]) * page_bytes, numbers[i]},
                              depth);
        free(data);
        HR_TRY(error);
    }
    return NULL;
}

hr_error *hr_lmdb_scan(const hr_file *file, hr_lmdb *lmdb) {
    commit last = {0};
    HR_TRY(read_layout(file, lmdb));
    HR_TRY(read_last_commit(file, lmdb, &last));
    walk *w = malloc(sizeof *w);
    if (!w)
        return hr_out_of_memory();
    *w = (walk){file, lmdb, last, file->size / lmdb->page_bytes};
    hr_error *error = last.depth ? walk_pages(w, &last.root, 1, 1) : NULL;
    free(w);
    if (error || lmdb->keys.count == last.entries)
        return error;
    return hr_fail(HR_ERROR_DATA, "%s is damaged: it has %zu values, but claims %" PRIu64,
                   file->path, lmdb->keys.count, last.entries);
}

hr_error *hr_lmdb_load(const hr_file *file, const hr_lmdb *lmdb, size_t index,
                       hr_allocator allocator, hr_bytes *bytes) {
    hr_lmdb_value value = lmdb->values[index];
    size_t skipped = value.has_own_pages ? lmdb->header_bytes : 0;
    uint64_t number = value.offset / lmdb->page_bytes;
    uint8_t *data;
    if (!(skipped + value.size)) {
        *bytes = (hr_bytes)HR_LITERAL_BYTES("");
        return NULL;
    }
    HR_TRY(hr_file_load(file, value.offset, skipped + value.size, allocator, (void **)&data));
    if (value.has_own_pages &&
        (!is_page(lmdb, data, number, LARGE_VALUE) ||
         number_at(data, skipped - 4, 4) * lmdb->page_bytes < skipped + value.size))
        return fail_page(file, number, "is not the start of this value");
    *bytes = (hr_bytes){data + skipped, value.size};
    return NULL;
}

void hr_lmdb_free(hr_lmdb *lmdb) {
    hr_strings_free(&lmdb->keys);
    free(lmdb->values);
    *lmdb = (hr_lmdb){0};
}
