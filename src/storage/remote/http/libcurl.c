#include "storage/remote/http/libcurl.h"

#include <dlfcn.h>
#include <string.h>

struct hr_curl hr_curl;

#define SYMBOL(name) {"curl_" #name, &hr_curl.name},
static const struct {
    const char *name;
    void *pointer;
} symbols[] = {HR_CURL_FUNCTIONS(SYMBOL){NULL}};

static hr_error *open_library(void **library) {
    if ((*library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL)))
        return NULL;
    hr_error *error =
        hr_fail(HR_ERROR_STORAGE,
                "remote addresses need libcurl: install the package libcurl4 (Debian, "
                "Ubuntu) or libcurl (RHEL, conda). %s",
                dlerror());
    if (!(*library = dlopen("libcurl-gnutls.so.4", RTLD_NOW | RTLD_LOCAL)))
        return error;
    hr_error_free(error);
    return NULL;
}

hr_error *hr_load_curl(void) {
    static bool is_loaded;
    if (is_loaded)
        return NULL;
    void *library;
    HR_TRY(open_library(&library));
    for (size_t i = 0; symbols[i].name; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return hr_fail(HR_ERROR_STORAGE, "this libcurl lacks %s", symbols[i].name);
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    CURLcode code = hr_curl.global_init(CURL_GLOBAL_DEFAULT);
    if (code)
        return hr_fail(HR_ERROR_STORAGE, "libcurl cannot start: %s", hr_curl.easy_strerror(code));
    is_loaded = true;
    return NULL;
}
