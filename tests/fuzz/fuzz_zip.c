/* Zip archives. */
#include "input.h"

#include "formats/zip.h"

void fuzz(hr_bytes input) {
    hr_file file;
    hr_zip zip = {0};
    assert_ok(hr_file_open(as_file(input), &file));
    bool is_listed = succeeds(hr_zip_read_directory(&file, &zip));
    for (size_t i = 0; is_listed && i < zip.count; i++) {
        const hr_zip_member *member = &zip.members[i];
        const char *name = hr_zip_name(&zip, member);
        assert_ptr_equal(hr_zip_find(&zip, name), member);
        assert_true(*name != '/' && !strstr(name, "//") && !strstr(name, "/../"));
        hr_bytes bytes;
        if (succeeds(hr_zip_load(&file, member, exact_allocator, &bytes))) {
            assert_int_equal(bytes.size, member->size);
            touch(bytes.data, bytes.size);
        }
    }
    hr_zip_free(&zip);
    hr_file_close(&file);
}
