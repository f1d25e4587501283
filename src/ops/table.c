/* The table of operations, and what its rows share. */
#include "ops/op.h"

#include <string.h>

static const pel_operation *const table[] = {
#define PEL_OPERATION(name) &pel_##name##_operation,
#include "ops/list.h"
#undef PEL_OPERATION
};

const pel_operation *pel_operation_at(size_t index) {
    return index < PEL_COUNT(table) ? table[index] : NULL;
}

const pel_operation *pel_operation_find(const char *name) {
    for (size_t i = 0; name && i < PEL_COUNT(table); i++)
        if (strcmp(table[i]->name, name) == 0)
            return table[i];
    return NULL;
}

const char *pel_plane_name(size_t index) {
    static const char *const names[] = {"planes[0]", "planes[1]", "planes[2]", "planes[3]"};
    return names[index];
}

bool pel_always_blends(const pel_image *source, const void *options) {
    (void)source, (void)options;
    return true;
}
