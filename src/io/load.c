/* Reads files, and decodes them by path. */
#include "codecs/decode.h"
#include "core/buffer.h"
#include "core/queue.h"
#include "core/result.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of a file that is large, or of unknown length, this much is judged before the rest is read. */
enum { HEAD_SIZE = 1 << 16, LARGE_FILE = 1 << 24 };

/* Reads until the file ends or `contents` holds `limit` bytes. */
static pel_status read_up_to(int descriptor, const char *path, size_t limit, pel_buffer *contents) {
    while (contents->size < limit) {
        if (contents->size == contents->capacity)
            PEL_TRY(pel_blame_path(path, pel_buffer_reserve(contents, contents->size + HEAD_SIZE)));
        const ssize_t count = read(descriptor, contents->data + contents->size,
                                   PEL_MIN(contents->capacity, limit) - contents->size);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return pel_fail_errno(path, "read");
        contents->size += (size_t)PEL_MAX(count, 0);
    }
    return PEL_OK;
}

/* Refuses what no further bytes could mend. The header itself may go on beyond the head. */
static pel_status check_head(pel_bytes head, const pel_decode_options *options) {
    pel_format format;
    PEL_TRY(pel_format_from_bytes(head, &format));
    pel_file_info info;
    return pel_get_info(head, &info) < 0 ? PEL_OK : pel_check_pixel_limit(&info, options);
}

/* `image_options` is NULL for a file that need not be an image. */
static pel_status read_open_file(int descriptor, const char *path, pel_buffer *contents,
                                 const pel_decode_options *image_options) {
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return pel_fail_errno(path, "read");
    const size_t size = S_ISREG(file.st_mode) ? (size_t)file.st_size : 0;
    if (image_options && (size == 0 || size > LARGE_FILE)) {
        PEL_TRY(read_up_to(descriptor, path, HEAD_SIZE, contents));
        const pel_bytes head = {contents->data, contents->size};
        PEL_TRY(pel_blame_path(path, check_head(head, image_options)));
    }
    /* The extra byte lets the read that finds the end go without growing the buffer. */
    PEL_TRY(pel_blame_path(path, pel_buffer_reserve(contents, size + 1)));
    return read_up_to(descriptor, path, SIZE_MAX, contents);
}

static pel_status read_file(const char *path, pel_buffer *contents,
                            const pel_decode_options *image_options) {
    contents->size = 0;
    if (!path)
        return pel_fail(PEL_ERROR_ARGUMENT, "path is NULL");
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return pel_fail_errno(path, "open");
    const pel_status status = read_open_file(descriptor, path, contents, image_options);
    close(descriptor);
    if (status < 0)
        contents->size = 0;
    return status;
}

pel_status pel_read_file(const char *path, pel_buffer *contents) {
    if (!contents)
        return pel_fail(PEL_ERROR_ARGUMENT, "contents is NULL");
    return read_file(path, contents, NULL);
}

typedef struct loaded_file {
    pel_buffer contents;
    pel_result result;
} loaded_file;

typedef struct load_job {
    const char *const *paths;
    const pel_decode_options *options;
    loaded_file *loaded;
    pel_bytes *files; /* empty where reading failed, which costs decoding nothing */
} load_job;

static void read_task(void *context, size_t index, int worker) {
    (void)worker;
    const load_job *job = context;
    loaded_file *file = &job->loaded[index];
    const pel_status status = read_file(job->paths[index], &file->contents, job->options);
    pel_result_set(&file->result, status, PEL_ROUTE_NONE);
    job->files[index] = (pel_bytes){file->contents.data, file->contents.size};
}

static pel_status load_all(pel_queue *queue, load_job *job, size_t count, pel_image *images,
                           pel_result *results) {
    pel_parallel_for(queue, count, read_task, job);
    (void)pel_decode_batch(queue, job->files, count, images, results, job->options);
    for (size_t i = 0; i < count; i++) {
        if (job->loaded[i].result.status < 0)
            results[i] = job->loaded[i].result;
        else
            pel_blame_result(job->paths[i], &results[i]);
        pel_buffer_free(&job->loaded[i].contents);
    }
    return pel_results_summarize(results, count);
}

pel_status pel_load_batch(pel_queue *queue, const char *const *paths, size_t count,
                          pel_image *images, pel_result *results,
                          const pel_decode_options *options) {
    pel_decode_options settled;
    pel_status status = pel_begin_decoding(queue, paths, "paths", count, images, options, &settled);
    if (status < 0 || count == 0)
        return pel_results_fail(results, count, status);

    load_job job = {paths, &settled, calloc(count, sizeof *job.loaded),
                    calloc(count, sizeof *job.files)};
    pel_result *outcomes = results ? results : calloc(count, sizeof *outcomes);
    if (job.loaded && job.files && outcomes)
        status = load_all(queue, &job, count, images, outcomes);
    else
        status = pel_results_fail(results, count, pel_fail_batch_memory(count));
    if (outcomes != results)
        free(outcomes);
    free(job.files);
    free(job.loaded);
    return status;
}

pel_status pel_load(pel_queue *queue, const char *path, pel_image *image,
                    const pel_decode_options *options) {
    pel_result result;
    return pel_load_batch(queue, &path, 1, image, &result, options);
}
