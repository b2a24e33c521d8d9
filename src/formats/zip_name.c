#include "formats/zip_name.h"

#include <stdlib.h>

/* The characters of code page 437 from 128 on. It is what a name is in unless it says otherwise. */
static const uint16_t code_page_437[128 + 1] =
    u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
    u"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00A0";

/* Many tools write UTF-8 and do not say so. Words in a code page hardly ever have its pattern. */
static bool looks_like_utf8(hr_bytes text) {
    int owed = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (((byte & 0xC0) == 0x80) != (owed > 0) || byte == 0xC0 || byte == 0xC1 || byte > 0xF4)
            return false;
        owed = owed ? owed - 1 : (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
    }
    return !owed;
}

/* For a character that takes two or three bytes. */
static char *put_utf8(char *to, unsigned character) {
    if (character >= 0x800) {
        *to++ = (char)(0xE0 | character >> 12);
        *to++ = (char)(0x80 | (character >> 6 & 0x3F));
    } else {
        *to++ = (char)(0xC0 | character >> 6);
    }
    *to++ = (char)(0x80 | (character & 0x3F));
    return to;
}

static void decode(hr_zip_stored_name name, char *to) {
    bool keeps_bytes = name.is_utf8 || name.is_from_unix || looks_like_utf8(name.bytes);
    for (size_t i = 0; i < name.bytes.size; i++) {
        uint8_t byte = name.bytes.data[i];
        if (byte >= 128 && !keeps_bytes)
            to = put_utf8(to, code_page_437[byte - 128]);
        else
            *to++ = (char)(byte == '\\' && !name.is_from_unix ? '/' : byte);
    }
    if (name.is_folder)
        *to++ = '/';
    *to = 0;
}

/* Drops the parts of a path that are empty, "." or "..". */
static void drop_nameless_parts(char *path) {
    char *to = path;
    for (const char *part = path; *part;) {
        size_t length = strcspn(part, "/"), with_slash = length + (part[length] == '/');
        if (length > 2 || strspn(part, ".") < length)
            to = (char *)memmove(to, part, with_slash) + with_slash;
        part += with_slash;
    }
    *to = 0;
}

hr_error *hr_zip_add_name(hr_strings *names, hr_zip_stored_name name) {
    if (memchr(name.bytes.data, 0, name.bytes.size))
        return hr_fail(HR_ERROR_DATA, "a member's name has a zero byte");
    char *path = malloc(3 * name.bytes.size + sizeof "/");
    if (!path)
        return hr_out_of_memory();
    decode(name, path);
    drop_nameless_parts(path);
    hr_error *error = hr_strings_add(names, "%s", path);
    free(path);
    return error;
}
