#include "storage/remote/cache/entry.h"

#include "base/checksum.h"
#include "storage/remote/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The bytes follow it. A change to it needs a new name for the cache's own folder. */
typedef struct header {
    uint64_t object_size, size, checksum;
    char tag[sizeof((hr_file_version *)0)->tag];
} header;
#define OWN_FOLDER "/headrace-1"

hr_error *hr_cache_locate(const hr_target *target, uint64_t offset, uint64_t size,
                          hr_cache_place *place) {
    const char *folder = HR_SETTING("HEADRACE_CACHE_DIR");
    *place->path = 0;
    if (!folder || !size)
        return NULL;
    HR_TRY(hr_cache_limit(&place->limit));
    hr_cache_begin_use();
    hr_text key = {0};
    hr_text_append(&key, "%" PRIu64 " %" PRIu64 " %s %s", offset, size,
                   target->endpoint ? target->endpoint : "", target->address);
    uint8_t digest[crypto_hash_sha256_BYTES];
    char name[HR_ENTRY_NAME_LENGTH + 1];
    crypto_hash_sha256(digest, (const uint8_t *)key.data, key.length);
    sodium_bin2hex(name, sizeof name, digest, sizeof digest);
    place->shelf = digest[0];
    place->root_length = (int)(strlen(folder) + strlen(OWN_FOLDER));
    if (key.failed ||
        snprintf(place->path, PATH_MAX, "%s" OWN_FOLDER "/%.2s/%s", folder, name, name) >= PATH_MAX)
        *place->path = 0;
    hr_text_free(&key);
    return NULL;
}

bool hr_cache_has(const hr_cache_place *place) {
    return *place->path && access(place->path, R_OK) == 0;
}

/* Without a tag, a change that keeps the size could not be seen. */
static bool can_keep(const hr_cache_place *place, const hr_file_version *version, size_t size) {
    return *place->path && *version->tag && size;
}

static bool read_all(int descriptor, void *to, size_t size) {
    for (ssize_t count; size; to = (char *)to + count, size -= (size_t)count)
        if ((count = read(descriptor, to, size)) <= 0)
            return false;
    return true;
}

static bool write_all(int descriptor, const void *from, size_t size) {
    for (ssize_t count; size; from = (const char *)from + count, size -= (size_t)count)
        if ((count = write(descriptor, from, size)) <= 0)
            return false;
    return true;
}

bool hr_cache_load(const hr_cache_place *place, const hr_file_version *version, void *to,
                   size_t size) {
    int descriptor =
        can_keep(place, version, size) ? open(place->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return false;
    header found;
    bool is_hit =
        read_all(descriptor, &found, sizeof found) && found.object_size == version->size &&
        found.size == size && strncmp(found.tag, version->tag, sizeof found.tag) == 0 &&
        read_all(descriptor, to, size) && found.checksum == hr_crc32c((hr_bytes){to, size});
    if (is_hit)
        futimens(descriptor, NULL); /* eviction goes by the time of last use */
    close(descriptor);
    return is_hit;
}

void hr_cache_store(const hr_cache_place *place, const hr_file_version *version, hr_bytes bytes) {
    int descriptor = can_keep(place, version, bytes.size)
                         ? hr_cache_claim(place, sizeof(header) + bytes.size)
                         : -1;
    if (descriptor < 0)
        return;
    header start = {version->size, bytes.size, hr_crc32c(bytes)};
    snprintf(start.tag, sizeof start.tag, "%s", version->tag);
    if (!write_all(descriptor, &start, sizeof start) ||
        !write_all(descriptor, bytes.data, bytes.size))
        unlink(place->path);
    close(descriptor);
}
