#include "formats/nemo/manifest.h"

#include "formats/json_file.h"

#include <limits.h>
#include <math.h>

static bool has_zero_byte(yyjson_val *string) {
    return strlen(yyjson_get_str(string)) != yyjson_get_len(string);
}

static hr_error *find_path(yyjson_val *object, yyjson_val **path) {
    *path = hr_json_member(object, "audio_filepath");
    *path = *path ? *path : hr_json_member(object, "audio_filename");
    if (hr_json_is_absent(*path))
        return hr_fail(HR_ERROR_DATA, "it has no \"audio_filepath\"");
    if (!yyjson_is_str(*path) || has_zero_byte(*path) || yyjson_get_len(*path) >= PATH_MAX)
        return hr_fail(HR_ERROR_DATA, "its \"audio_filepath\" is not a path");
    return NULL;
}

/* Gives NULL if there is none. */
static hr_error *find_text(yyjson_val *object, yyjson_val **text) {
    *text = hr_json_member(object, "text");
    if (yyjson_is_str(*text))
        return has_zero_byte(*text) ? hr_fail(HR_ERROR_DATA, "its \"text\" has a zero byte") : NULL;
    if (!hr_json_is_absent(*text))
        return hr_fail(HR_ERROR_DATA, "its \"text\" is not a string");
    *text = NULL;
    return NULL;
}

static hr_error *read_seconds(yyjson_val *value, const char *name, double *seconds) {
    *seconds = hr_json_is_absent(value) ? 0 : hr_json_number(value);
    if (*seconds >= 0 && isfinite(*seconds))
        return NULL;
    return hr_fail(HR_ERROR_DATA, "its \"%s\" must be a number of seconds, from 0 up", name);
}

/* The strings take less room than the JSON that spelled them. */
static hr_error *read_object(yyjson_val *object, char *line, hr_utterance *utterance) {
    yyjson_val *path, *text, *duration = hr_json_member(object, "duration");
    HR_TRY(find_path(object, &path));
    HR_TRY(find_text(object, &text));
    HR_TRY(read_seconds(hr_json_member(object, "offset"), "offset", &utterance->offset));
    /* Some programs write -1 for a duration that they do not know. */
    HR_TRY(read_seconds(hr_json_number(duration) == -1 ? NULL : duration, "duration",
                        &utterance->duration));
    utterance->path = line;
    line = mempcpy(line, yyjson_get_str(path), yyjson_get_len(path) + 1);
    utterance->text = text ? memcpy(line, yyjson_get_str(text), yyjson_get_len(text) + 1) : NULL;
    return NULL;
}

static hr_error *explain_failure(const char *line, yyjson_read_err failure) {
    if (failure.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
        return hr_out_of_memory();
    if (*line != '{' || !line[1])
        return hr_fail(HR_ERROR_DATA, "it is not a whole JSON object, as each line must be");
    if (failure.code == YYJSON_READ_ERROR_UNEXPECTED_END)
        return hr_fail(HR_ERROR_DATA, "its JSON is cut short");
    if (failure.code == YYJSON_READ_ERROR_INVALID_STRING && (uint8_t)line[failure.pos] > 127)
        return hr_fail(HR_ERROR_DATA, "byte %zu is not UTF-8; save the file as that",
                       failure.pos + 1);
    return hr_fail(HR_ERROR_DATA, "its JSON is wrong at byte %zu: %s", failure.pos + 1,
                   failure.msg);
}

hr_error *hr_parse_utterance(char *line, hr_utterance *utterance) {
    yyjson_read_err failure = {0};
    yyjson_doc *document =
        yyjson_read_opts(line, strlen(line),
                         YYJSON_READ_ALLOW_INF_AND_NAN | YYJSON_READ_BIGNUM_AS_RAW, NULL, &failure);
    yyjson_val *root = yyjson_doc_get_root(document);
    hr_error *error =
        yyjson_is_obj(root) ? read_object(root, line, utterance) : explain_failure(line, failure);
    yyjson_doc_free(document);
    return error;
}
