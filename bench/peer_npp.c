/* NPP's counterpart of each operation. */
#include "ops.h"

#include <npp.h>

struct bench_npp {
    NppStreamContext context;
};

const bench_npp *bench_npp_open(bench *b) {
    bench_npp *npp = bench_alloc(b, 1, sizeof *npp);
    const int device = pel_queue_device(b->queue);
    cudaStream_t stream = pel_queue_stream(b->queue);
    struct cudaDeviceProp about;
    unsigned flags = 0;
    if (cudaSetDevice(device) != cudaSuccess ||
        cudaGetDeviceProperties(&about, device) != cudaSuccess ||
        cudaStreamGetFlags(stream, &flags) != cudaSuccess)
        bench_fail(b, "NPP cannot start: %s", cudaGetErrorString(cudaGetLastError()));
    npp->context =
        (NppStreamContext){.hStream = stream,
                           .nCudaDeviceId = device,
                           .nMultiProcessorCount = about.multiProcessorCount,
                           .nMaxThreadsPerMultiProcessor = about.maxThreadsPerMultiProcessor,
                           .nMaxThreadsPerBlock = about.maxThreadsPerBlock,
                           .nSharedMemPerBlock = about.sharedMemPerBlock,
                           .nCudaDevAttrComputeCapabilityMajor = about.major,
                           .nCudaDevAttrComputeCapabilityMinor = about.minor,
                           .nStreamFlags = flags};
    return npp;
}

/* NPP takes an image as two arguments. */
#define ROWS(image) (image)->data, (int)(image)->pitch

static NppiSize size_of(const pel_image *image) {
    return (NppiSize){image->width, image->height};
}

static NppiRect all_of(const pel_image *image) {
    return (NppiRect){0, 0, image->width, image->height};
}

static NppStatus resize(const pel_image *from, const pel_image *to, pel_resize_filter filter,
                        NppStreamContext context) {
    const int mode = filter == PEL_FILTER_CUBIC     ? NPPI_INTER_CUBIC
                     : filter == PEL_FILTER_AREA    ? NPPI_INTER_SUPER
                     : filter == PEL_FILTER_LANCZOS ? NPPI_INTER_LANCZOS
                                                    : NPPI_INTER_LINEAR;
    if (from->type == PEL_TYPE_F32)
        return nppiResize_32f_C3R_Ctx(ROWS(from), size_of(from), all_of(from), ROWS(to),
                                      size_of(to), all_of(to), mode, context);
    return nppiResize_8u_C3R_Ctx(ROWS(from), size_of(from), all_of(from), ROWS(to), size_of(to),
                                 all_of(to), mode, context);
}

static NppStatus apply(const bench_operation *operation, const pel_image *from, const pel_image *to,
                       NppStreamContext context) {
    const NppiSize size = size_of(from);
    const NppiPoint origin = {0, 0};
    switch (operation->kind) {
    case BENCH_RESIZE:
        return resize(from, to, operation->filter, context);
    case BENCH_LAB:
        return nppiBGRToLab_8u_C3R_Ctx(ROWS(from), ROWS(to), size, context);
    case BENCH_NV12:
        if (from[0].pitch != from[1].pitch)
            return NPP_STEP_ERROR;
        return nppiNV12ToBGR_8u_P2C3R_Ctx((const Npp8u *[]){from[0].data, from[1].data},
                                          (int)from->pitch, ROWS(to), size, context);
    case BENCH_BOX:
        return nppiFilterBoxBorder_8u_C3R_Ctx(ROWS(from), size, origin, ROWS(to), size,
                                              (NppiSize){3, 3}, (NppiPoint){1, 1},
                                              NPP_BORDER_REPLICATE, context);
    case BENCH_GAUSSIAN:
        return nppiFilterGaussBorder_8u_C3R_Ctx(ROWS(from), size, origin, ROWS(to), size,
                                                NPP_MASK_SIZE_5_X_5, NPP_BORDER_REPLICATE, context);
    case BENCH_PREWITT:
        return nppiGradientVectorPrewittBorder_8u16s_C1R_Ctx(
            ROWS(from), size, origin, ROWS(&to[1]), ROWS(&to[0]), NULL, 0, NULL, 0, size,
            NPP_MASK_SIZE_3_X_3, nppiNormL1, NPP_BORDER_REPLICATE, context);
    case BENCH_COMPARE:
        return nppiCompareC_16s_C1R_Ctx(ROWS(from), BENCH_COMPARED_VALUE, ROWS(to), size,
                                        NPP_CMP_GREATER_EQ, context);
    case BENCH_ABSDIFF:
        return nppiAbsDiff_8u_C1R_Ctx(ROWS(&from[0]), ROWS(&from[1]), ROWS(to), size, context);
    case BENCH_PAD:
        return nppiCopyConstBorder_8u_C1R_Ctx(ROWS(from), size, ROWS(to), size_of(to), 1, 1,
                                              BENCH_PAD_VALUE, context);
    }
    return NPP_BAD_ARGUMENT_ERROR;
}

bool bench_npp_apply(const bench_npp *npp, const bench_operation *operation,
                     const bench_operands *operands) {
    return apply(operation, operands->sources, operands->results, npp->context) >= NPP_SUCCESS;
}

typedef struct tensor_plan {
    NppStreamContext context;
    const pel_tensor_options *options;
    const pel_image *tensor;
    void *sources, *destinations, *regions; /* tables on the device */
    Npp8u *interleaved, *planar;
} tensor_plan;

static void *upload(bench *b, void *table, size_t size) {
    const pel_image row = {
        table, (int32_t)size, 1, size, PEL_TYPE_U8, PEL_LAYOUT_GRAY, .memory = PEL_MEMORY_HOST};
    return bench_copy(b, b->queue, &row).data;
}

void *bench_npp_plan_to_tensor(bench *b, const pel_image *images, const pel_image *tensor,
                               const pel_tensor_options *options) {
    const bool unaligned = b->settings.unaligned;
    const size_t count = tensor->height;
    const int width = options->width, height = options->height, samples = tensor->width;
    tensor_plan *plan = bench_alloc(b, 1, sizeof *plan);
    *plan = (tensor_plan){bench_npp_open(b)->context, options, .tensor = tensor};
    b->settings.unaligned = false; /* what follows is the peer's own memory */
    plan->interleaved =
        bench_image(b, b->queue, samples, (int)count, PEL_TYPE_U8, PEL_LAYOUT_GRAY).data;
    plan->planar = bench_image(b, b->queue, samples, (int)count, PEL_TYPE_U8, PEL_LAYOUT_GRAY).data;
    NppiImageDescriptor *sources = bench_alloc(b, count, sizeof *sources);
    NppiImageDescriptor *destinations = bench_alloc(b, count, sizeof *destinations);
    NppiResizeBatchROI_Advanced *regions = bench_alloc(b, count, sizeof *regions);
    for (size_t i = 0; i < count; i++) {
        sources[i] = (NppiImageDescriptor){ROWS(&images[i]), size_of(&images[i])};
        destinations[i] =
            (NppiImageDescriptor){plan->interleaved + i * samples, 3 * width, {width, height}};
        regions[i] = (NppiResizeBatchROI_Advanced){all_of(&images[i]), {0, 0, width, height}};
    }
    plan->sources = upload(b, sources, count * sizeof *sources);
    plan->destinations = upload(b, destinations, count * sizeof *destinations);
    plan->regions = upload(b, regions, count * sizeof *regions);
    b->settings.unaligned = unaligned;
    return plan;
}

/* After the resize each picture counts as one long row, so that a call covers the batch. */
bool bench_npp_run_to_tensor(void *context) {
    const tensor_plan *plan = context;
    const pel_tensor_options *options = plan->options;
    const int area = options->width * options->height;
    const NppiSize rows = {area, plan->tensor->height};
    Npp8u *const planes[] = {plan->planar, plan->planar + area, plan->planar + 2 * area};
    bool passed =
        nppiResizeBatch_8u_C3R_Advanced_Ctx(options->width, options->height, plan->sources,
                                            plan->destinations, plan->regions, rows.height,
                                            NPPI_INTER_LINEAR, plan->context) >= 0 &&
        nppiCopy_8u_C3P3R_Ctx(plan->interleaved, 3 * area, planes, 3 * area, rows, plan->context) >=
            0;
    for (int c = 0; c < 3 && passed; c++)
        passed = nppiScale_8u32f_C1R_Ctx(
                     planes[c], 3 * area, (float *)plan->tensor->data + c * area,
                     (int)plan->tensor->pitch, rows, -options->mean[c] / options->std[c],
                     (1 - options->mean[c]) / options->std[c], plan->context) >= 0;
    return cudaStreamSynchronize(plan->context.hStream) == cudaSuccess && passed;
}
