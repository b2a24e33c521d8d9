/* Zip archives, with ZIP64, whose members are stored or deflated. */
#pragma once

#include "storage/file.h"

typedef struct hr_zip_member {
    uint64_t offset; /* of its header */
    uint64_t end;    /* where the next member or the directory starts */
    uint64_t packed_size, size;
    size_t name;                      /* its place in the archive's `names` */
    uint32_t checksum, name_checksum; /* CRC-32 of the data, and of the name as it is stored */
    uint16_t method;
    bool is_encrypted, is_link;
} hr_zip_member;

/* Starts zeroed. */
typedef struct hr_zip {
    /* In order of their names. Of several with one name, only the last is here, since that is the
     * one that unpacking leaves. */
    hr_zip_member *members;
    size_t count, capacity;
    hr_strings names;
} hr_zip;

/* Lists the members, in at most three reads. `zip` must be freed even after a failure. */
hr_error *hr_zip_read_directory(const hr_file *file, hr_zip *zip);
void hr_zip_free(hr_zip *zip);

/* The path that the member has once it is unpacked. A folder's ends in a slash. */
static inline const char *hr_zip_name(const hr_zip *zip, const hr_zip_member *member) {
    return hr_strings_at(&zip->names, member->name);
}

/* Returns NULL if no member has that name. */
const hr_zip_member *hr_zip_find(const hr_zip *zip, const char *name);
/* Gives a member's bytes, from one read, and checks their CRC-32. They may lie at any address. */
hr_error *hr_zip_load(const hr_file *file, const hr_zip_member *member, hr_allocator allocator,
                      hr_bytes *bytes);
