#include "io/json_walk.h"

#include "io/text_file.h"

#include <errno.h>
#include <string.h>

typedef struct walker {
    const char *next, *end;
    hr_json_visit *visit;
    void *context;
} walker;

static bool take(walker *w, char wanted) {
    w->next += strspn(w->next, " \t\r\n");
    bool is_there = *w->next == wanted;
    w->next += is_there && wanted;
    return is_there;
}

static hr_error *expect(walker *w, char wanted) {
    if (take(w, wanted))
        return NULL;
    return *w->next ? hr_fail(HR_ERROR_DATA, "expected '%c'", wanted)
                    : hr_fail(HR_ERROR_DATA, "the JSON is truncated");
}

static hr_error *parse_value(walker *w, json_t **value) {
    json_error_t fault;
    errno = 0;
    *value = json_loadb(w->next, (size_t)(w->end - w->next),
                        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &fault);
    w->next += fault.position > 0 ? fault.position : 0;
    if (*value)
        return NULL;
    if (errno == ENOMEM)
        return hr_out_of_memory();
    bool is_cut = json_error_code(&fault) == json_error_premature_end_of_input ||
                  (w->next >= w->end && w->end[-1] != '}');
    return hr_fail(HR_ERROR_DATA, "%s", is_cut ? "the JSON is truncated" : fault.text);
}

static hr_error *walk_member(walker *w, const char *name) {
    json_t *value;
    HR_TRY(expect(w, ':'));
    if (!take(w, '[')) {
        HR_TRY(parse_value(w, &value));
        json_decref(value);
        return NULL;
    }
    if (take(w, ']'))
        return NULL;
    size_t index = 0;
    do {
        HR_TRY(parse_value(w, &value));
        hr_error *error = w->visit(w->context, name, value);
        json_decref(value);
        if (error)
            return hr_error_within(error, "%s[%zu]", name, index);
        index++;
    } while (take(w, ','));
    return expect(w, ']');
}

static hr_error *walk_object(walker *w) {
    HR_TRY(expect(w, '{'));
    do {
        json_t *name;
        HR_TRY(parse_value(w, &name));
        hr_error *error = json_is_string(name) ? walk_member(w, json_string_value(name))
                                               : hr_fail(HR_ERROR_DATA, "expected a name");
        json_decref(name);
        HR_TRY(error);
    } while (take(w, ','));
    HR_TRY(expect(w, '}'));
    return take(w, 0) ? NULL : hr_fail(HR_ERROR_DATA, "there is more after the JSON object");
}

static hr_error *walk_text(const char *path, walker w) {
    const char *start = w.next;
    hr_error *error = walk_object(&w);
    if (!error)
        return NULL;
    return hr_error_within(error, "%s: line %zu, byte %td", path, hr_line_number(start, w.next),
                           w.next - start);
}

hr_error *hr_json_walk(const char *path, hr_json_visit *visit, void *context) {
    hr_text text = {0};
    hr_error *error = hr_read_text_file(path, &text);
    if (!error)
        error = walk_text(path, (walker){text.data, text.data + text.length, visit, context});
    hr_text_free(&text);
    return error;
}
