#include "base/text.h"

#include "base/sizes.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void hr_text_append_list(hr_text *text, const char *format, va_list arguments) {
    size_t needed = text->length + 128;
    while (!text->failed) {
        if (!hr_reserve(&text->data, &text->capacity, needed, 1))
            break;
        va_list copy;
        va_copy(copy, arguments);
        int length =
            vsnprintf(text->data + text->length, text->capacity - text->length, format, copy);
        va_end(copy);
        if (length < 0)
            break;
        needed = text->length + (size_t)length + 1;
        if (needed <= text->capacity) {
            text->length += (size_t)length;
            return;
        }
    }
    text->failed = true;
}

void hr_text_append(hr_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    hr_text_append_list(text, format, arguments);
    va_end(arguments);
}

void hr_text_free(hr_text *text) {
    free(text->data);
    *text = (hr_text){0};
}

double hr_parse_number(const char *text, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* glibc's is static */
    double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

hr_error *hr_strings_add(hr_strings *strings, const char *format, ...) {
    if (!hr_reserve(&strings->starts, &strings->capacity, strings->count + 1, sizeof(size_t)))
        return hr_out_of_memory();
    size_t start = strings->text.length;
    va_list arguments;
    va_start(arguments, format);
    hr_text_append_list(&strings->text, format, arguments);
    va_end(arguments);
    if (strings->text.failed)
        return hr_out_of_memory();
    strings->text.length++; /* keep the terminator */
    strings->starts[strings->count++] = start;
    return NULL;
}

hr_error *hr_strings_add_all(hr_strings *strings, const hr_strings *others) {
    for (size_t i = 0; i < others->count; i++)
        HR_TRY(hr_strings_add(strings, "%s", hr_strings_at(others, i)));
    return NULL;
}

hr_error *hr_strings_add_in_place(hr_strings *strings, const char *string) {
    if (!hr_reserve(&strings->starts, &strings->capacity, strings->count + 1, sizeof(size_t)))
        return hr_out_of_memory();
    strings->starts[strings->count++] = (size_t)(string - strings->text.data);
    return NULL;
}

const char *hr_strings_at(const hr_strings *strings, size_t index) {
    return strings->text.data + strings->starts[index];
}

static int compare_starts(const void *left, const void *right, void *text) {
    return strcmp((char *)text + *(const size_t *)left, (char *)text + *(const size_t *)right);
}

void hr_strings_sort(hr_strings *strings) {
    if (strings->count)
        qsort_r(strings->starts, strings->count, sizeof(size_t), compare_starts,
                strings->text.data);
}

void hr_strings_free(hr_strings *strings) {
    hr_text_free(&strings->text);
    free(strings->starts);
    *strings = (hr_strings){0};
}
