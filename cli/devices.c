/* isopel devices */
#include "command.h"
#include "record.h"
#include "report.h"
#include "threads.h"
#include "video.h"

#include <stdlib.h>

static void describe_nvdec(record *out) {
    const bool loads = video_check_nvdec() == PEL_OK;
    record_bool(out, "nvdec", loads);
    if (!loads)
        record_text(out, "why_no_nvdec", pel_last_error());
}

static bool describe_gpu(record *out, int device, bool is_default) {
    char name[32], capability[32];
    snprintf(name, sizeof name, "cuda:%d", device);
    pel_device_info info;
    const pel_status status = pel_device_get_info(device, &info);
    if (!report_status(name, status, pel_last_error()))
        return false;
    snprintf(capability, sizeof capability, "%d.%d", info.capability / 10, info.capability % 10);
    record_begin(out, "device", name);
    record_text(out, "name", info.name);
    record_int(out, "memory_mib", (int64_t)(info.memory >> 20));
    record_text(out, "capability", capability);
    record_int(out, "multiprocessors", info.multiprocessors);
    record_bool(out, "default", is_default);
    if (pel_device_check(device) < 0)
        record_text(out, "why_unusable", pel_last_error());
    describe_nvdec(out);
    record_end(out);
    return true;
}

static int run_devices(const arguments *args) {
    record out = {.json = args->json};
    const int threads = count_threads(args), count = pel_device_count();
    const bool has_gpu = count > 0 && pel_device_check(0) == PEL_OK;
    record_begin(&out, "device", "cpu");
    record_int(&out, "threads", threads);
    record_bool(&out, "default", !has_gpu);
    if (!has_gpu)
        record_text(&out, "why_no_gpu", pel_last_error());
    if (count == 0)
        record_bool(&out, "nvdec", false);
    record_end(&out);
    bool described = true;
    for (int device = 0; device < count; device++)
        described &= describe_gpu(&out, device, has_gpu && device == 0);
    records_finish(&out);
    return described ? EXIT_SUCCESS : EXIT_FAILURE;
}

const command devices_command = {
    .name = "devices",
    .synopsis = "[--json]",
    .help = "List what --device can name, whether NVDEC can be loaded,\n"
            "and why if there is no GPU.",
    .takes = TAKES_JSON,
    .run = run_devices,
};
