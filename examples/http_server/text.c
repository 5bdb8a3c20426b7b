#include "text.h"

#include <stdlib.h>

enum { SMALLEST = 128, LARGEST_KEPT = 4096 };

void text_add(text *self, const void *data, size_t size) {
    if (size > self->capacity - self->size) {
        size_t capacity = self->size + size + (self->size > SMALLEST ? self->size : SMALLEST);
        char *larger = realloc(self->data, capacity);
        if (!larger) {
            self->failed = true;
            return;
        }
        self->data = larger;
        self->capacity = capacity;
    }
    if (size > 0) {
        memcpy(self->data + self->size, data, size);
        self->size += size;
    }
}

void text_add_number(text *self, size_t number) {
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    text_add(self, digits + start, sizeof digits - start);
}

void text_clear(text *self) {
    if (self->capacity > LARGEST_KEPT) {
        text_free(self);
    }
    self->size = 0;
    self->failed = false;
}

void text_free(text *self) {
    free(self->data);
    *self = (text){0};
}
