#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[OM_MESSAGE_BYTES];

void om_set_error(const char *format, ...) {
    /* An argument may be the previous message. */
    char text[4 * OM_MESSAGE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* The cause comes last, so a message that is too long loses its middle. */
    size_t length = strlen(text);
    if (length >= sizeof message) {
        size_t half = sizeof message / 2;
        memcpy(text + half - 3, "...", 4);
        memmove(text + half, text + length - (half - 1), half);
        length = sizeof message - 1;
    }
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        message[i] = (char)(c < ' ' || c == 0x7f ? '?' : c);
    }
    message[length] = '\0';
}

void om_prefix_error(const char *subject) {
    om_set_error("%.2048s: %s", subject, message);
}

om_status om_unless_out_of_memory(om_status status) {
    bool mistaken = status != OM_OK && status != OM_ERROR_MEMORY && errno == ENOMEM;
    return mistaken ? OM_FAIL(OM_ERROR_MEMORY, "out of memory") : status;
}

const char *om_last_error(void) {
    return message;
}
