#include "codecs/media/module.h"

#include "storage/sniff.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MODULE_NAME "libheadrace_media.so"

static void *module;
static char problem[PATH_MAX + 256]; /* why a module that was found could not be opened */

static void try_to_open(const char *path) {
    if (!(module = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        snprintf(problem, sizeof problem, "%s", dlerror());
}

/* The folder of the library or program that this code is part of. */
static bool find_own_folder(char folder[PATH_MAX]) {
    Dl_info own;
    bool has_path = dladdr(&module, &own) && own.dli_fname && strchr(own.dli_fname, '/');
    if (!(has_path && realpath(own.dli_fname, folder)) && !realpath("/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = 0;
    return true;
}

/* A source build puts the module beside the library. The media wheel has a folder of its own. */
static void open_module(void) {
    static const char *const places[] = {"", "../headrace_media/"};
    const char *chosen = secure_getenv("HEADRACE_MEDIA_MODULE");
    char folder[PATH_MAX], path[PATH_MAX + 64];
    if (chosen && *chosen) {
        try_to_open(chosen);
        return;
    }
    if (!find_own_folder(folder))
        return;
    for (size_t i = 0; !module && i < sizeof places / sizeof *places; i++) {
        snprintf(path, sizeof path, "%s/%s" MODULE_NAME, folder, places[i]);
        if (access(path, F_OK) == 0)
            try_to_open(path);
    }
}

hr_error *hr_media_table(const char *symbol, uint32_t version, const char *purpose,
                         const void **table) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_module);
    /* These are not a sample's fault, so they must not be of a kind that is skipped. */
    if (!module)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "%s needs Headrace's media module, which %s%s. Install the media wheel, "
                       "headrace[media], or build Headrace again with FFmpeg installed "
                       "(Debian, Ubuntu: libavformat-dev)",
                       purpose, *problem ? "cannot be opened: " : "is not installed", problem);
    const uint32_t *found = dlsym(module, symbol);
    if (!found || *found != version)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "%s needs the media module of Headrace " HR_VERSION
                       ", but the one that is installed is from another version",
                       purpose);
    *table = found;
    return NULL;
}

static bool read_input(void *context, uint64_t offset, void *to, size_t size) {
    hr_media_input *input = context;
    if (!input->error)
        input->error = hr_file_read(input->file, offset, to, size);
    return !input->error;
}

hr_media_source hr_media_source_of(hr_media_input *input) {
    return (hr_media_source){read_input, input, input->file->size};
}

static hr_error *explain_format(const hr_file *file, const char *expected) {
    uint8_t start[256];
    hr_bytes bytes = hr_bytes_at_most((hr_bytes){start, sizeof start}, file->size);
    HR_TRY(hr_file_read(file, 0, start, bytes.size));
    return hr_explain_wrong_format(bytes, expected);
}

hr_error *hr_media_error(const hr_media_fault *fault, hr_media_input *input, const char *expected) {
    hr_error *failed_read = input->error;
    input->error = NULL;
    if (failed_read)
        return failed_read;
    if (fault->kind == HR_MEDIA_NO_MEMORY)
        return hr_out_of_memory();
    if (fault->kind == HR_MEDIA_WRONG_FORMAT)
        return explain_format(input->file, expected);
    return hr_fail(HR_ERROR_DATA, "%s", fault->message);
}
