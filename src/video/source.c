#include "video/source.h"

#include <isopel/helpers.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

pel_status pel_source_open(pel_source *source, const char *path) {
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    *source = (pel_source){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        return pel_fail(PEL_ERROR_FILE, "%s%s", strerror(errno),
                        strstr(path, "://") ? " (only local files are read, never URLs)" : "");
    if (!S_ISREG(status.st_mode))
        return pel_fail(PEL_ERROR_FILE, "not a regular file, which a video must be for seeking");
    source->size = status.st_size;
    return PEL_OK;
}

pel_source pel_source_wrap(pel_bytes file) {
    return (pel_source){.descriptor = -1, .data = file.data, .size = (int64_t)file.size};
}

void pel_source_close(pel_source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
}

int pel_source_read(const pel_source *source, int64_t offset, uint8_t *buffer, int size) {
    if (offset < 0 || offset >= source->size)
        return 0;
    const size_t wanted = PEL_MIN(size, source->size - offset);
    if (source->descriptor < 0) {
        memcpy(buffer, source->data + offset, wanted);
        return (int)wanted;
    }
    const ssize_t count = TEMP_FAILURE_RETRY(pread(source->descriptor, buffer, wanted, offset));
    return count < 0 ? -errno : (int)count;
}
