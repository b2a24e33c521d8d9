/* hf://datasets/OWNER/NAME[@REVISION]/PATH, on the Hugging Face Hub. */
#include "storage/remote/http/url.h"
#include "storage/remote/services/service.h"
#include "storage/remote/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <yyjson.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* These two kinds of revision may be written with their slashes. Any other needs %2F. */
static size_t measure_revision(const char *text) {
    const char *family = starts_with(text, "refs/convert/") ? "refs/convert/"
                         : starts_with(text, "refs/pr/")    ? "refs/pr/"
                                                            : "";
    return (size_t)(strchrnul(text + strlen(family), '/') - text);
}

static bool split(const char *rest, hr_target *target) {
    if (!starts_with(rest, "datasets/"))
        return false;
    const char *owner = rest + strlen("datasets/"), *slash = strchr(owner, '/');
    if (!slash)
        return false;
    const char *name = slash + 1;
    const char *end = name + strcspn(name, "/@"), *revision = *end == '@' ? end + 1 : "main";
    size_t length = *end == '@' ? measure_revision(revision) : strlen(revision);
    if (!hr_is_word(owner, (size_t)(slash - owner)) || !hr_is_word(name, (size_t)(end - name)) ||
        (size_t)(end - owner) >= sizeof target->container || !length ||
        length >= sizeof target->revision)
        return false;
    memcpy(target->container, owner, (size_t)(end - owner));
    memcpy(target->revision, revision, length);
    end = *end == '@' ? revision + length : end;
    target->key = end + (*end == '/');
    return hr_percent_decode(target->revision, false);
}

static hr_error *parse(const char *rest, hr_target *target) {
    const char *endpoint = HR_SETTING("HF_ENDPOINT");
    if (!split(rest, target))
        return hr_fail(HR_ERROR_STORAGE,
                       "the address must look like hf://datasets/OWNER/NAME/PATH, where NAME may "
                       "end in @REVISION");
    return hr_set_endpoint(target, "HF_ENDPOINT", endpoint ? endpoint : "https://huggingface.co");
}

static void locate_object(const hr_target *target, hr_text *url) {
    hr_append_endpoint(url, target);
    hr_text_append(url, "/datasets/%s/resolve/", target->container);
    hr_append_encoded(url, target->revision, "");
    hr_text_append(url, "/");
    hr_append_encoded(url, target->key, "/");
}

static void locate_page(const hr_target *target, const char *prefix, const char *next,
                        hr_text *url) {
    if (next) {
        hr_text_append(url, "%s", next);
        return;
    }
    hr_append_endpoint(url, target);
    hr_text_append(url, "/api/datasets/%s/tree/", target->container);
    hr_append_encoded(url, target->revision, "");
    hr_text_append(url, "/");
    hr_append_encoded(url, prefix, "/");
    url->length -= !url->failed; /* the slash at the end */
    hr_text_append(url, "?recursive=true");
}

static hr_error *read_entries(yyjson_val *entries, hr_strings *keys) {
    if (!yyjson_is_arr(entries))
        return hr_fail(HR_ERROR_STORAGE, "the reply is not a listing");
    yyjson_arr_iter iterator = yyjson_arr_iter_with(entries);
    for (yyjson_val *entry; (entry = yyjson_arr_iter_next(&iterator));) {
        yyjson_val *path = yyjson_obj_get(entry, "path");
        const char *text = yyjson_get_str(path);
        if (!text || strlen(text) != yyjson_get_len(path))
            return hr_fail(HR_ERROR_STORAGE, "an entry of the listing has no valid path");
        bool is_folder = yyjson_equals_str(yyjson_obj_get(entry, "type"), "directory");
        HR_TRY(hr_strings_add(keys, "%s%s", text, is_folder ? "/" : ""));
    }
    return NULL;
}

static hr_error *read_page(const char *url, const hr_reply *reply, hr_bytes body, hr_page *page) {
    const char *next = reply->headers[HR_HEADER_NEXT_PAGE];
    if (next && !hr_resolve_url(url, next, &page->next))
        return hr_fail(HR_ERROR_STORAGE, "the listing's next page is not at an http(s) address");
    yyjson_doc *document = yyjson_read((const char *)body.data, body.size, 0);
    hr_error *error = read_entries(yyjson_doc_get_root(document), &page->keys);
    yyjson_doc_free(document);
    return error;
}

/* Where `hf auth login` leaves the token. False if there is no such place. */
static bool locate_token(char path[PATH_MAX]) {
    static const char *const places[][2] = {{"HF_TOKEN_PATH", ""},
                                            {"HF_HOME", "/token"},
                                            {"XDG_CACHE_HOME", "/huggingface/token"},
                                            {"HOME", "/.cache/huggingface/token"},
                                            {NULL}};
    for (int i = 0; places[i][0]; i++) {
        const char *start = HR_SETTING(places[i][0]);
        const char *home = start && starts_with(start, "~/") ? HR_SETTING("HOME") : NULL;
        if (start)
            return snprintf(path, PATH_MAX, "%s%s%s", home ? home : "", home ? start + 1 : start,
                            places[i][1]) < PATH_MAX;
    }
    return false;
}

static hr_error *find_keys(hr_keys *keys) {
    const char *token = HR_SETTING("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    char path[PATH_MAX], saved[4096] = "";
    if (token || !locate_token(path))
        return hr_keys_set(keys, NULL, NULL, token);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES ? NULL
                                                                      : hr_fail_errno("open", path);
    hr_error *error = read(file, saved, sizeof saved - 1) < 0
                          ? hr_fail(HR_ERROR_STORAGE, "cannot read the token in %s", path)
                          : hr_keys_set(keys, NULL, NULL, saved);
    close(file);
    return error;
}

const hr_service hr_service_hf = {
    .scheme = "hf",
    .has_linked_etags = true,
    .empty_code = "EntryNotFound",
    .parse = parse,
    .locate_object = locate_object,
    .locate_page = locate_page,
    .read_page = read_page,
    .find_keys = find_keys,
    .authorize = hr_authorize_bearer,
};
