#include "storage/address.h"
#include "storage/remote/cache/entry.h"
#include "storage/remote/download.h"
#include "storage/remote/remote.h"
#include "storage/waiting.h"

#include <stdlib.h>

typedef struct reading {
    hr_target target;
    uint64_t offset, size;
    hr_allocator allocator;
    hr_cache_place place;
} reading;

static hr_error *allocate(const reading *own, size_t size, void **data) {
    return size ? own->allocator.allocate(own->allocator.context, size, data) : NULL;
}

/* The size is known, so the bytes go straight to their place. */
static hr_error *read_known(reading *own, const hr_file_version *version, hr_bytes *bytes) {
    uint64_t size = hr_bytes_in_range(version->size, own->offset, own->size);
    if (size > HR_MAX_RECORD_BYTES)
        return hr_fail_over_limit();
    void *data = NULL;
    HR_TRY(allocate(own, size, &data));
    *bytes = (hr_bytes){data, size};
    if (hr_cache_load(&own->place, version, data, size))
        return NULL;
    HR_TRY(hr_download_into(&own->target, version, own->offset, own->size, data));
    hr_cache_store(&own->place, version, *bytes);
    return NULL;
}

/* Only the server can say whether an entry is still current. A miss gives no bytes. */
static hr_error *stage_from_cache(reading *own, hr_file_version *version, hr_bytes *staged) {
    hr_file_version current;
    if (!hr_cache_has(&own->place))
        return NULL;
    HR_TRY(hr_download_version(&own->target, &current));
    uint64_t size = hr_bytes_in_range(current.size, own->offset, own->size);
    void *data = size && size <= HR_MAX_RECORD_BYTES ? malloc(size) : NULL;
    if (data && hr_cache_load(&own->place, &current, data, size)) {
        *version = current;
        *staged = (hr_bytes){data, size};
    } else {
        free(data);
    }
    return NULL;
}

/* Only this thread may allocate, and it sleeps while the size comes, so the bytes are copied. */
static hr_error *read_new(reading *own, hr_file_version *version, hr_bytes *bytes) {
    hr_bytes staged = {0};
    HR_TRY(stage_from_cache(own, version, &staged));
    if (!staged.data) {
        HR_TRY(hr_download_new(&own->target, version, own->offset, own->size, &staged));
        hr_cache_store(&own->place, version, staged);
    }
    void *data = NULL;
    hr_error *error = allocate(own, staged.size, &data);
    if (!error && staged.size)
        *bytes = (hr_bytes){memcpy(data, staged.data, staged.size), staged.size};
    free((void *)staged.data);
    return error;
}

static hr_error *read_object(const char *address, reading *own, hr_file_version *version,
                             hr_bytes *bytes) {
    HR_TRY(hr_parse_target(address, &own->target));
    if (!*own->target.key)
        return hr_fail(HR_ERROR_IO, "the address names no object");
    HR_TRY(hr_cache_locate(&own->target, own->offset, own->size, &own->place));
    return version->is_known ? read_known(own, version, bytes) : read_new(own, version, bytes);
}

hr_error *hr_remote_read(const char *address, hr_file_version *version, uint64_t offset,
                         uint64_t size, hr_allocator allocator, hr_bytes *bytes) {
    HR_TRY(hr_before_blocking());
    reading own = {.offset = offset, .size = size, .allocator = allocator};
    hr_bytes result = {0};
    char shown[PATH_MAX];
    hr_error *error = read_object(address, &own, version, &result);
    if (error)
        return hr_error_within(error, "cannot read %s", hr_shown_address(address, shown));
    /* Even no bytes have an address, so that they can be copied. */
    *bytes = result.size ? result : (hr_bytes)HR_LITERAL_BYTES("");
    return NULL;
}
