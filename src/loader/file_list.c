/* The source that is a list of files, each given by its path or by its bytes. */
#include "io/path.h"
#include "io/read.h"
#include "loader/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A path is marked by a size that no file in memory has. */
#define IS_PATH SIZE_MAX

typedef struct file_list {
    pel_loader_source source;
    pel_bytes files[]; /* followed by the text of the paths */
} file_list;

static pel_status read_file(const pel_loader_source *self, const pel_sample_request *request,
                            pel_bytes *file) {
    *file = ((const file_list *)self)->files[request->index];
    if (file->size != IS_PATH)
        return PEL_OK;
    size_t size = 0;
    const pel_status status =
        pel_read_image_within(file->data, request->buffer, request->options, request->room, &size);
    *file = status == PEL_END ? (pel_bytes){NULL, size}
                              : (pel_bytes){request->buffer->data, request->buffer->size};
    return status;
}

static void blame_file(const pel_loader_source *self, size_t index, pel_result *result) {
    const pel_bytes file = ((const file_list *)self)->files[index];
    char name[48];
    (void)snprintf(name, sizeof name, "file %zu of the list", index);
    pel_blame_result(file.size == IS_PATH ? file.data : name, result);
}

static void destroy_list(pel_loader_source *self) {
    free(self);
}

pel_status pel_loader_source_create(pel_loader_source **source, const char *const *paths,
                                    const pel_bytes *contents, size_t count) {
    if (!source)
        return pel_fail(PEL_ERROR_ARGUMENT, "source is NULL");
    *source = NULL;
    if (count == 0 || (!paths && !contents))
        return pel_fail(PEL_ERROR_ARGUMENT, "paths is empty: a loader needs at least one file");
    size_t size = sizeof(file_list) + count * sizeof(pel_bytes);
    for (size_t i = 0; i < count; i++)
        if (paths && paths[i])
            size += strlen(paths[i]) + 1;
        else if (!contents)
            return pel_fail(PEL_ERROR_ARGUMENT, "paths[%zu] is NULL", i);
        else if (contents[i].size == IS_PATH || (contents[i].size && !contents[i].data))
            return pel_fail(PEL_ERROR_ARGUMENT, "contents[%zu] describes no bytes", i);
    file_list *list = malloc(size);
    if (!list)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a list of %zu files", count);
    list->source = (pel_loader_source){count, read_file, blame_file, destroy_list};
    char *text = (char *)(list->files + count);
    for (size_t i = 0; i < count; i++)
        if (paths && paths[i]) {
            list->files[i] = (pel_bytes){text, IS_PATH};
            text = stpcpy(text, paths[i]) + 1;
        } else {
            list->files[i] = contents[i];
        }
    *source = &list->source;
    return PEL_OK;
}

void pel_loader_source_destroy(pel_loader_source **source) {
    if (!source || !*source)
        return;
    (*source)->destroy(*source);
    *source = NULL;
}
