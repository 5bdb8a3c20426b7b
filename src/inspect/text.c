#include "inspect/text.h"

#include <stdarg.h>
#include <string.h>

#include "os/file.h"

int treadle__flush(struct text *text) {
    if (!text->error && !text->stream) {
        text->error = treadle__os_write_all(text->fd, text->buffer, text->length);
    } else if (!text->error) {
        errno = 0;
        if (fwrite(text->buffer, 1, text->length, text->stream) != text->length ||
            fflush(text->stream) != 0) {
            text->error = errno ? -errno : -EIO;
        }
    }
    text->flushed += (int64_t)text->length;
    text->length = 0;
    return text->error;
}

static char *room_for(struct text *text, size_t size) {
    if (text->capacity - text->length < size) {
        treadle__flush(text);
    }
    return text->buffer + text->length;
}

static void put_bytes(struct text *text, const char *bytes, size_t size) {
    for (size_t part; size > 0; bytes += part, size -= part) {
        part = size < LONGEST_PRINT ? size : LONGEST_PRINT;
        memcpy(room_for(text, part), bytes, part);
        text->length += part;
    }
}

void treadle__print(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(room_for(text, LONGEST_PRINT), LONGEST_PRINT, format, arguments);
    va_end(arguments);
    text->length += (size_t)max_i64(0, min_i64(length, LONGEST_PRINT - 1));
}

void treadle__put(struct text *text, const char *string) {
    put_bytes(text, string, strlen(string));
}

void treadle__put_number(struct text *text, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    put_bytes(text, digits + first, sizeof digits - first);
}

/* Returns the length of the character, or 0 if it is malformed. */
static size_t decode_utf8(const unsigned char *bytes, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80) {
        return 1;
    }
    size_t length = (size_t)__builtin_clz(~(*code << 24));
    if (length < 2 || length > 4) {
        return 0;
    }
    *code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0U) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3FU);
    }
    bool is_surrogate = *code >= 0xD800 && *code < 0xE000;
    return *code < least[length] || *code > 0x10FFFF || is_surrogate ? 0 : length;
}

static size_t count_plain(const char *string) {
    size_t count = 0;
    while (string[count] >= ' ' && string[count] <= '~' && string[count] != '"' &&
           string[count] != '\\') {
        count++;
    }
    return count;
}

void treadle__put_quoted(struct text *text, const char *string) {
    put_bytes(text, "\"", 1);
    size_t plain = count_plain(string); /* nearly always all of it */
    put_bytes(text, string, plain);
    string += plain;
    while (*string) {
        uint32_t code = 0;
        size_t length = decode_utf8((const unsigned char *)string, &code);
        if (length == 0 || code < ' ' || (code >= 0x7F && code < 0xA0)) {
            treadle__print(text, "\\u%04x", length ? (unsigned)code : 0xFFFDU);
        } else {
            put_bytes(text, "\\", code == '"' || code == '\\');
            put_bytes(text, string, length);
        }
        string += length ? length : 1;
    }
    put_bytes(text, "\"", 1);
}
