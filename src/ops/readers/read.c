#include "ops/readers/reading.h"

#include <limits.h>

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes path;
    HR_TRY(hr_input_bytes(call, "a path", &path));
    while (path.size && !path.data[path.size - 1]) /* padding */
        path.size--;
    if (!path.size || path.size >= PATH_MAX || memchr(path.data, 0, path.size))
        return hr_fail(HR_ERROR_DATA, "a path has from 1 to %d bytes, none of them zero",
                       PATH_MAX - 1);
    char name[PATH_MAX];
    const char *kept;
    *(char *)mempcpy(name, path.data, path.size) = 0;
    HR_TRY(hr_set_path(call, "", name, &kept));
    return hr_read_whole_file(call, kept, &(hr_file){0});
}

const hr_operator hr_op_io_file_read = {
    .name = "io.file.read",
    .help = "Gives the bytes of each file whose path is the input, as uint8 text.",
    .devices = HR_ON_CPU,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA | HR_OP_READS_FILES,
    .parameters = HR_PARAMETERS(HR_HINT("dont_use_mmap"), HR_HINT("use_o_direct")),
    .prepare = prepare,
};
