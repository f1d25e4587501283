/* The fields are those of ITU-T H.264, 7.3.2 and 7.3.3. */
#include "video/h264.h"

#include "video/bits.h"

enum { IDR_SLICE = 5, PICTURE_SET = 8, MAX_LIST_SIZE = 32 };
enum { P_SLICE, B_SLICE, I_SLICE, SP_SLICE, SI_SLICE, SLICE_TYPES };

static void skip_scaling_list(pel_bits *in, int size) {
    for (int scale = 8; size > 0 && scale != 0; size--) {
        const int code = pel_read_below(in, 257);
        scale = (scale + (code % 2 ? (code + 1) / 2 : 256 - code / 2)) % 256;
    }
}

static void read_sample_format(pel_bits *in, pel_h264_sequence_set *set) {
    enum { CHROMA_444 = 3 };
    const int chroma = pel_read_below(in, CHROMA_444 + 1);
    set->has_separate_planes = chroma == CHROMA_444 && pel_read_flag(in);
    set->has_chroma = chroma && !set->has_separate_planes;
    pel_skip_codes(in, 2); /* the depths */
    pel_read_flag(in);
    const int lists = !pel_read_flag(in) ? 0 : (chroma == CHROMA_444 ? 12 : 8);
    for (int i = 0; i < lists; i++)
        if (pel_read_flag(in))
            skip_scaling_list(in, i < 6 ? 16 : 64);
}

static void read_sequence_set(pel_h264_chain *chain, pel_bits in) {
    enum { BASELINE = 66, MAIN = 77, EXTENDED = 88 };
    const uint32_t profile = pel_read_bits(&in, 32) >> 16 & 255;
    const int number = pel_read_below(&in, PEL_H264_SEQUENCE_SETS);
    pel_h264_sequence_set set = {.has_chroma = true};
    if (profile != BASELINE && profile != MAIN && profile != EXTENDED)
        read_sample_format(&in, &set);
    set.count_bits = (uint8_t)(pel_read_below(&in, 13) + 4);
    const int order_type = pel_read_below(&in, 3);
    if (order_type == 0)
        set.order_bits = (uint8_t)(pel_read_below(&in, 13) + 4);
    if (order_type == 1) {
        set.has_order_deltas = !pel_read_flag(&in);
        pel_skip_codes(&in, 2);
        pel_skip_codes(&in, pel_read_below(&in, 256));
    }
    pel_read_code(&in); /* the number of references */
    set.allows_gaps = pel_read_flag(&in);
    pel_skip_codes(&in, 2); /* the size */
    set.has_fields = !pel_read_flag(&in);
    set.known = !in.invalid;
    chain->sequence_sets[number] = set;
}

static void read_picture_set(pel_h264_chain *chain, pel_bits in) {
    pel_read_bits(&in, 8);
    const int number = pel_read_below(&in, PEL_H264_PICTURE_SETS);
    pel_h264_picture_set set = {.sequence_set =
                                    (uint8_t)pel_read_below(&in, PEL_H264_SEQUENCE_SETS)};
    set.has_bottom_order = pel_read_bits(&in, 2) & 1;
    pel_read_below(&in, 1); /* further groups of slices, which no decoder here has */
    for (int list = 0; list < 2; list++)
        set.list_sizes[list] = (uint8_t)(pel_read_below(&in, MAX_LIST_SIZE) + 1);
    set.weights_p = pel_read_flag(&in);
    set.weights_b = pel_read_bits(&in, 2) == 1;
    pel_skip_codes(&in, 3); /* the quantisers */
    set.has_redundancy = pel_read_bits(&in, 3) & 1;
    set.known = !in.invalid;
    chain->picture_sets[number] = set;
}

void pel_h264_take_header(pel_h264_chain *chain, const pel_units *unit) {
    if (pel_unit_is_sequence_set(unit))
        read_sequence_set(chain, pel_bits_of_unit(unit));
    else if (pel_unit_type(unit) == PICTURE_SET)
        read_picture_set(chain, pel_bits_of_unit(unit));
}

static void skip_order(pel_bits *in, const pel_h264_sequence_set *sequence,
                       const pel_h264_picture_set *picture) {
    const bool field = sequence->has_fields && pel_read_flag(in);
    pel_read_bits(in, field + sequence->order_bits);
    if (sequence->order_bits || sequence->has_order_deltas)
        pel_skip_codes(in, sequence->has_order_deltas + (picture->has_bottom_order && !field));
}

static void skip_weights(pel_bits *in, int references, bool has_chroma) {
    pel_skip_codes(in, 1 + has_chroma);
    for (int i = 0; i < references; i++) {
        pel_skip_codes(in, pel_read_flag(in) ? 2 : 0);
        pel_skip_codes(in, has_chroma && pel_read_flag(in) ? 4 : 0);
    }
}

static void skip_lists(pel_bits *in, int type, const pel_h264_picture_set *picture,
                       bool has_chroma) {
    enum { END = 3 };
    const int lists = type == B_SLICE ? 2 : 1;
    const bool own_sizes = pel_read_bits(in, lists) & 1; /* a B slice has a flag before that */
    int references = 0;
    for (int list = 0; list < lists; list++)
        references += own_sizes ? pel_read_below(in, MAX_LIST_SIZE) + 1 : picture->list_sizes[list];
    for (int list = 0; list < lists; list++)
        for (bool changes = pel_read_flag(in);
             changes && pel_read_below(in, END + 1) != END && !in->invalid;)
            pel_read_code(in);
    if (type == B_SLICE ? picture->weights_b : picture->weights_p)
        skip_weights(in, references, has_chroma);
}

/* A picture can drop all references, and the count then starts again as after a keyframe. */
static bool restarts_count(pel_bits *in) {
    enum { DROP_ALL = 5 };
    static const int arguments[] = {0, 1, 1, 2, 1, 0, 1};
    for (int command = pel_read_flag(in); command && !in->invalid;) {
        command = pel_read_below(in, PEL_COUNT(arguments));
        if (command == DROP_ALL)
            return true;
        pel_skip_codes(in, arguments[command]);
    }
    return false;
}

pel_link pel_h264_take_slice(pel_h264_chain *chain, const pel_units *slice) {
    pel_bits in = pel_bits_of_unit(slice);
    const bool is_reference = pel_read_bits(&in, 8) & 0x60;
    const bool is_idr = pel_unit_type(slice) == IDR_SLICE;
    pel_read_code(&in); /* its first macroblock */
    const int type = pel_read_below(&in, 2 * SLICE_TYPES) % SLICE_TYPES;
    const bool intra = type == I_SLICE || type == SI_SLICE;
    const pel_h264_picture_set *picture =
        &chain->picture_sets[pel_read_below(&in, PEL_H264_PICTURE_SETS)];
    const pel_h264_sequence_set *sequence = &chain->sequence_sets[picture->sequence_set];
    if (!picture->known || !sequence->known || sequence->allows_gaps) {
        chain->started = false;
        return PEL_LINK_SOUND;
    }
    pel_read_bits(&in, sequence->has_separate_planes ? 2 : 0);
    const uint32_t count = pel_read_bits(&in, sequence->count_bits);
    bool restarts = false;
    if (is_reference && !is_idr) {
        skip_order(&in, sequence, picture);
        pel_skip_codes(&in, picture->has_redundancy);
        if (!intra)
            skip_lists(&in, type, picture, sequence->has_chroma);
        restarts = restarts_count(&in);
    }
    if (in.invalid || (is_idr && !intra))
        return PEL_LINK_UNREADABLE;
    const uint32_t mask = (1U << sequence->count_bits) - 1, step = (count - chain->count) & mask;
    /* Only a second field repeats the count. */
    const bool gap = step > 1 || (step == 0 && is_reference && !sequence->has_fields);
    const bool broken = gap && chain->started && !is_idr;
    chain->count = restarts ? 0 : (is_reference || step == 0 ? count : (count - 1) & mask);
    chain->started = true;
    return broken ? PEL_LINK_BROKEN : PEL_LINK_SOUND;
}
