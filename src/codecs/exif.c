#include "codecs/exif.h"

#include <stdbool.h>
#include <string.h>

enum { HEADER_SIZE = 8, ENTRY_SIZE = 12, VALUE_OFFSET = 8, ORIENTATION_TAG = 0x0112 };

static uint32_t read_number(const uint8_t *bytes, int size, bool big_endian) {
    uint32_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[big_endian ? i : size - 1 - i];
    return number;
}

int pel_exif_orientation(const uint8_t *tiff, size_t size) {
    if (size < HEADER_SIZE || (memcmp(tiff, "MM\0*", 4) != 0 && memcmp(tiff, "II*\0", 4) != 0))
        return 1;
    const bool big_endian = tiff[0] == 'M';
    const size_t directory = read_number(tiff + 4, 4, big_endian);
    if (directory > size - 2)
        return 1;
    size_t entry = directory + 2;
    for (uint32_t left = read_number(tiff + directory, 2, big_endian);
         left > 0 && entry + VALUE_OFFSET + 2 <= size; left--, entry += ENTRY_SIZE) {
        if (read_number(tiff + entry, 2, big_endian) != ORIENTATION_TAG)
            continue;
        const uint32_t value = read_number(tiff + entry + VALUE_OFFSET, 2, big_endian);
        return value >= 1 && value <= 8 ? (int)value : 1;
    }
    return 1;
}
