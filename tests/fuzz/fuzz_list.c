#include "input.h"

void fuzz(hr_bytes input) {
    const char *path = as_file(input);
    bool has_quotes = memchr(input.data, '"', input.size);
    for (int has_labels = 0; has_labels < 2; has_labels++) {
        hr_catalog catalog = {0};
        if (succeeds(hr_catalog_read_list(&catalog, path, has_labels))) {
            for (size_t i = 0; i < catalog.paths.count; i++) {
                const char *name = hr_strings_at(&catalog.paths, i);
                assert_true(*name && (has_quotes || !strpbrk(name, "\r\n")));
            }
            touch(catalog.labels, has_labels * catalog.paths.count * sizeof(int32_t));
        }
        hr_catalog_free(&catalog);
    }
    hr_catalog videos = {0};
    if (succeeds(hr_catalog_read_ranges(&videos, path)))
        touch(videos.ranges, videos.paths.count * sizeof *videos.ranges);
    hr_catalog_free(&videos);
}
