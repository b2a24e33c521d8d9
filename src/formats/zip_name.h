/* The names of a zip archive's members, as different systems write them. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

typedef struct hr_zip_stored_name {
    hr_bytes bytes;
    bool is_utf8; /* the archive says so */
    bool is_from_unix, is_folder;
} hr_zip_stored_name;

/* Adds the relative path that unpacking gives the member: UTF-8 unless Unix wrote other bytes, with
 * single slashes, and with no "." or "..". A folder's ends in a slash, but the top one's is
 * empty. */
hr_error *hr_zip_add_name(hr_strings *names, hr_zip_stored_name name);
