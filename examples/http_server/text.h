/* Bytes that grow. A zeroed one is empty. Running out of memory is noted, and checked for once. */
#ifndef HTTP_TEXT_H
#define HTTP_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} text;

void text_add(text *self, const void *data, size_t size);
void text_add_number(text *self, size_t number);

static inline void text_add_string(text *self, const char *string) {
    text_add(self, string, strlen(string));
}

/* Empties it. A small allocation is kept for the next use. */
void text_clear(text *self);

void text_free(text *self);

#endif
