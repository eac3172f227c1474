#include "core/text.h"

#include "core/error.h"
#include "core/mapping.h"
#include "core/memory.h"

#include <iconv.h>
#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char white_space[] = " \t\r\n";

/* Copies length bytes, if they are UTF-8 and hold no NUL. */
static om_status copy_utf8(const char *bytes, size_t length, char *text) {
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    if ((intptr_t)converter == -1) {
        return OM_FAIL(OM_ERROR_MEMORY, "%m");
    }
    size_t room = length;
    bool valid = !memchr(bytes, '\0', length) &&
                 iconv(converter, (char **)&bytes, &length, &text, &room) == 0;
    iconv_close(converter);
    return valid ? OM_OK
                 : OM_FAIL(OM_ERROR_FORMAT, "not UTF-8 text: save it with the encoding UTF-8");
}

static om_status copy_text(const om_mapping *file, size_t most_bytes, char **text) {
    if (file->size > most_bytes) {
        return OM_FAIL(OM_ERROR_LIMIT, "%zu bytes is past the limit of %zu MiB for a text file",
                       file->size, most_bytes >> 20);
    }
    const char *bytes = file->bytes ? (const char *)file->bytes : "";
    size_t mark = strlen(byte_order_mark);
    size_t start = file->size >= mark && memcmp(bytes, byte_order_mark, mark) == 0 ? mark : 0;
    size_t length = file->size - start;
    *text = om_alloc(length + 1, 1);
    om_status status = *text ? copy_utf8(bytes + start, length, *text) : OM_ERROR_MEMORY;
    if (status != OM_OK) {
        om_free(*text);
        *text = NULL;
    }
    return status;
}

om_status om_text_read(const char *path, char **text) {
    return om_text_read_up_to(path, OM_MAX_TEXT_BYTES, text);
}

om_status om_text_read_up_to(const char *path, size_t most_bytes, char **text) {
    *text = NULL;
    om_mapping *file = NULL;
    OM_TRY(om_mapping_open(path, &file));
    om_status status = copy_text(file, most_bytes, text);
    om_mapping_release(file);
    return status;
}

char *om_text_next_line(char **rest) {
    char *line = *rest;
    if (!*line) {
        return NULL;
    }
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (om_starts_with(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    return line;
}

char *om_text_trim(char *text) {
    text += strspn(text, white_space);
    size_t length = strlen(text);
    while (length > 0 && strchr(white_space, text[length - 1])) {
        length--;
    }
    text[length] = '\0';
    return text;
}

bool om_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool om_ends_with(const char *text, const char *end) {
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

bool om_is_http_url(const char *text) {
    return om_starts_with(text, "https://") || om_starts_with(text, "http://");
}

bool om_is_one_of(const char *text, const char *const *words) {
    while (*words && strcmp(text, *words) != 0) {
        words++;
    }
    return *words != NULL;
}
