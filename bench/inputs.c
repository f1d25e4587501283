/* The photos that the cases work on. */
#include "bench.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_PHOTOS = 256 };

const bench_large_file bench_hd = {"hd.jpg", 1920, 1080, false};
const bench_large_file bench_12mp = {"12mp.jpg", 4032, 3024, false};
const bench_large_file bench_hd_progressive = {"hd_progressive.jpg", 1920, 1080, true};

pel_bytes bench_file(const bench_photos *photos, size_t index) {
    return photos->files[index % photos->count];
}

const pel_image *bench_pixels(const bench_photos *photos, size_t index) {
    return &photos->pixels[index % photos->count];
}

/* Empty if the file cannot be read. */
static pel_bytes read_file(bench *b, const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat about;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || stat(path, &about) != 0 ||
        !S_ISREG(about.st_mode))
        return (pel_bytes){0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return (pel_bytes){0};
    void *data = bench_alloc(b, about.st_size, 1);
    const size_t size = fread(data, 1, about.st_size, file);
    fclose(file);
    return (pel_bytes){data, size};
}

static bench_photos with_pixels(bench *b, pel_bytes *files, size_t count) {
    const bench_photos photos = {count, files, bench_alloc(b, count, sizeof(pel_image))};
    for (size_t i = 0; i < count; i++) {
        pel_jpeg_info info;
        bench_must(b, pel_jpeg_get_info(files[i], &info));
        photos.pixels[i] =
            bench_image(b, b->cpu, info.width, info.height, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    }
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < count; i++)
        bench_libjpeg_decode(files[i], &photos.pixels[i]);
    return photos;
}

static size_t read_folder(bench *b, const char *folder, pel_bytes *files, size_t most) {
    struct dirent **entries = NULL;
    const int entry_count = scandir(folder, &entries, NULL, alphasort);
    size_t count = 0;
    for (int i = 0; i < entry_count; i++) {
        if (count < most) {
            files[count] = read_file(b, folder, entries[i]->d_name);
            count += bench_libjpeg_accepts(files[count]);
        }
        free(entries[i]);
    }
    free(entries);
    return count;
}

const bench_photos *bench_web(bench *b) {
    if (b->web.count)
        return &b->web;
    struct bench_owned *const of_the_case = b->owned;
    const size_t most = bench_count(b, MAX_PHOTOS);
    pel_bytes *files = bench_alloc(b, most, sizeof *files);
    char web[PATH_MAX];
    snprintf(web, sizeof web, "%s/web", b->settings.folder);
    size_t count = read_folder(b, web, files, most);
    if (!count)
        count = read_folder(b, b->settings.folder, files, most);
    if (!count)
        bench_fail(b, "%s holds no undamaged gray or colour JPEG", b->settings.folder);
    b->web = with_pixels(b, files, count);
    b->owned = of_the_case; /* these stay until the worker ends */
    return &b->web;
}

bench_photos bench_recode(bench *b, const pel_image *pictures, size_t count,
                          bench_jpeg_style style) {
    pel_bytes *files = bench_alloc(b, count, sizeof *files);
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < count; i++)
        files[i] = bench_libjpeg_encode(&pictures[i], style);
    for (size_t i = 0; i < count; i++) {
        void *encoded = (void *)files[i].data;
        files[i].data = memcpy(bench_alloc(b, files[i].size, 1), encoded, files[i].size);
        free(encoded);
    }
    return with_pixels(b, files, count);
}

bench_photos bench_load(bench *b, const bench_large_file *file) {
    if (!file)
        return *bench_web(b);
    pel_bytes *bytes = bench_alloc(b, 1, sizeof *bytes);
    if (!b->settings.odd)
        *bytes = read_file(b, b->settings.folder, file->name);
    if (bytes->size)
        return with_pixels(b, bytes, 1);
    const pel_image picture =
        bench_mosaic(b, bench_length(b, file->width), bench_length(b, file->height), PEL_TYPE_U8,
                     PEL_LAYOUT_RGB);
    snprintf(b->result->note, sizeof b->result->note, "on a mosaic in place of %s", file->name);
    return bench_recode(b, &picture, 1,
                        (bench_jpeg_style){.quality = 90, .progressive = file->progressive});
}

/* Floats run from 0 to 1, and s16 is centred on 0. */
static void convert_samples(const uint8_t *from, size_t count, pel_type type, void *to) {
    if (type == PEL_TYPE_U8)
        memcpy(to, from, count);
    for (size_t i = 0; type == PEL_TYPE_S16 && i < count; i++)
        ((int16_t *)to)[i] = (int16_t)(from[i] - 128);
    for (size_t i = 0; type == PEL_TYPE_F32 && i < count; i++)
        ((float *)to)[i] = (float)from[i] / 255;
}

pel_image bench_mosaic(bench *b, int width, int height, pel_type type, pel_layout layout) {
    const bench_photos *web = bench_web(b);
    const pel_image mosaic = bench_image(b, b->cpu, width, height, type, layout);
    const size_t samples = (size_t)width * pel_layout_channels(layout);
    const int band = web->pixels[0].height;
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        char *row = (char *)mosaic.data + y * mosaic.pitch;
        for (size_t done = 0, tile = (size_t)(y / band) * 17; done < samples; tile++) {
            const pel_image *photo = bench_pixels(web, tile);
            const size_t count = PEL_MIN(samples - done, pel_image_row_size(photo));
            convert_samples((const uint8_t *)photo->data + y % band % photo->height * photo->pitch,
                            count, type, row + done * pel_type_size(type));
            done += count;
        }
    }
    return mosaic;
}
