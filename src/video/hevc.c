/* The fields are those of ITU-T H.265, 7.3.2, 7.3.6 and 7.3.7. */
#include "video/hevc.h"

#include "video/bits.h"

/* Types of unit. A skipped picture comes after a keyframe, and refers to pictures before it. */
enum {
    FIRST_LEADING = 6,
    SKIPPED = 8,
    SKIPPED_REFERENCE,
    FIRST_KEY = 16,
    IDR = 19,
    LONE_IDR,
    OPEN_KEY
};
enum { PICTURE_SET = 34, MAX_DISTANCE = 1 << 15 };

typedef struct picture_format {
    int further_layers, sequence_set;
    bool has_separate_planes, crops_origin;
} picture_format;

/* The start of a sequence set. */
static picture_format read_format(pel_bits *in) {
    enum { PROFILE_BITS = 88, LEVEL_BITS = 8, CHROMA_444 = 3 };
    picture_format format = {.further_layers = (int)pel_read_bits(in, 24) >> 1 & 7};
    pel_read_bits(in, PROFILE_BITS + LEVEL_BITS);
    const uint32_t present = format.further_layers ? pel_read_bits(in, 16) : 0;
    for (int i = 0; i < format.further_layers; i++)
        pel_read_bits(in, (present >> (15 - 2 * i) & 1 ? PROFILE_BITS : 0) +
                              (present >> (14 - 2 * i) & 1 ? LEVEL_BITS : 0));
    format.sequence_set = pel_read_below(in, PEL_HEVC_SEQUENCE_SETS);
    format.has_separate_planes = pel_read_code(in) == CHROMA_444 && pel_read_flag(in);
    pel_skip_codes(in, 2); /* the size */
    /* The left, right, top and bottom. */
    for (int side = pel_read_flag(in) ? 0 : 4; side < 4; side++)
        format.crops_origin |= pel_read_code(in) && side % 2 == 0;
    return format;
}

bool pel_hevc_may_crop_origin(pel_units units) {
    while (pel_units_next(&units) && !pel_unit_is_slice(&units)) {
        pel_bits in = pel_bits_of_unit(&units);
        if (pel_unit_is_sequence_set(&units) && read_format(&in).crops_origin)
            return true;
    }
    return false;
}

static void skip_scaling_lists(pel_bits *in) {
    static const int codes[] = {16, 64, 65, 65};
    for (int size = 0; size < 4; size++)
        for (int list = 0; list < (size == 3 ? 2 : 6); list++)
            pel_skip_codes(in, pel_read_flag(in) ? codes[size] : 1);
}

static int32_t rank(int32_t distance) {
    return distance < 0 ? INT32_MIN - distance : distance;
}

static void insert(pel_bits *in, pel_hevc_list *list, int32_t distance, bool used) {
    in->invalid |= list->count == PEL_HEVC_MAX_KEPT;
    if (in->invalid)
        return;
    int place = list->count++;
    for (; place > 0 && rank(list->distances[place - 1]) > rank(distance); place--) {
        list->distances[place] = list->distances[place - 1];
        list->used[place] = list->used[place - 1];
    }
    list->distances[place] = distance;
    list->used[place] = used;
}

/* Some of another list's pictures and that list's own, all moved by one distance. */
static pel_hevc_list read_moved_list(pel_bits *in, const pel_hevc_list *other) {
    const int sign = pel_read_flag(in) ? -1 : 1;
    const int32_t shift = sign * (pel_read_below(in, MAX_DISTANCE) + 1);
    pel_hevc_list list = {0};
    for (int i = 0; i <= other->count; i++) {
        const int32_t distance = shift + (i < other->count ? other->distances[i] : 0);
        const bool used = pel_read_flag(in);
        if ((used || pel_read_flag(in)) && distance != 0)
            insert(in, &list, distance, used);
    }
    return list;
}

/* A slice's own list has the number after those of the sequence set. */
static pel_hevc_list read_list(pel_bits *in, const pel_hevc_chain *chain, int number) {
    if (number > 0 && pel_read_flag(in)) {
        const int back = number == chain->list_count ? pel_read_below(in, number) : 0;
        return read_moved_list(in, &chain->lists[number - 1 - back]);
    }
    const int earlier = pel_read_below(in, PEL_HEVC_MAX_KEPT + 1);
    const int later = pel_read_below(in, PEL_HEVC_MAX_KEPT + 1);
    pel_hevc_list list = {0};
    for (int32_t i = 0, distance = 0; i < earlier + later; i++) {
        distance = (i == earlier ? 0 : distance) + pel_read_below(in, MAX_DISTANCE) + 1;
        insert(in, &list, i < earlier ? -distance : distance, pel_read_flag(in));
    }
    return list;
}

static void read_sequence_set(pel_hevc_chain *chain, pel_bits in) {
    const picture_format format = read_format(&in);
    chain->sequence_set = format.sequence_set;
    chain->layers = format.further_layers + 1;
    chain->plane_bits = format.has_separate_planes ? 2 : 0;
    pel_skip_codes(&in, 2); /* the depths */
    chain->order_bits = pel_read_below(&in, 13) + 4;
    pel_skip_codes(&in, 3 * (pel_read_flag(&in) ? format.further_layers + 1 : 1)); /* buffers */
    pel_skip_codes(&in, 6); /* the sizes of blocks */
    const bool scales = pel_read_flag(&in);
    if (scales && pel_read_flag(&in))
        skip_scaling_lists(&in);
    if (pel_read_bits(&in, 3) & 1) { /* raw blocks */
        pel_read_bits(&in, 8);
        pel_skip_codes(&in, 2);
        pel_read_flag(&in);
    }
    chain->list_count = pel_read_below(&in, PEL_HEVC_MAX_LISTS + 1);
    for (int i = 0; i < chain->list_count; i++)
        chain->lists[i] = read_list(&in, chain, i);
    chain->has_sequence_set = !in.invalid;
}

static void read_picture_set(pel_hevc_chain *chain, pel_bits in) {
    pel_read_bits(&in, 16);
    pel_hevc_picture_set *set = &chain->picture_sets[pel_read_below(&in, PEL_HEVC_PICTURE_SETS)];
    set->sequence_set = (uint8_t)pel_read_below(&in, PEL_HEVC_SEQUENCE_SETS);
    set->output_bits = pel_read_bits(&in, 2) & 1;
    set->extra_bits = (uint8_t)pel_read_bits(&in, 3);
    set->known = !in.invalid;
}

static bool is_base_layer(const pel_units *unit) {
    return unit->size > 2 && (AV_RB16(unit->data) >> 3 & 63) == 0;
}

void pel_hevc_take_header(pel_hevc_chain *chain, const pel_units *unit) {
    if (is_base_layer(unit) && pel_unit_is_sequence_set(unit))
        read_sequence_set(chain, pel_bits_of_unit(unit));
    else if (is_base_layer(unit) && pel_unit_type(unit) == PICTURE_SET)
        read_picture_set(chain, pel_bits_of_unit(unit));
}

/* False if the slice's parameter sets are not known. */
static bool read_slice(pel_bits *in, const pel_hevc_chain *chain, int type, pel_hevc_list *list) {
    in->invalid |= !(pel_read_bits(in, 17) & 1); /* it must start its picture */
    pel_read_bits(in, type >= FIRST_KEY);
    const pel_hevc_picture_set *set =
        &chain->picture_sets[pel_read_below(in, PEL_HEVC_PICTURE_SETS)];
    if (!set->known || !chain->has_sequence_set || set->sequence_set != chain->sequence_set)
        return false;
    if (type == IDR || type == LONE_IDR)
        return true;
    pel_read_bits(in, set->extra_bits);
    pel_read_code(in); /* its kind */
    pel_read_bits(in, set->output_bits + chain->plane_bits + chain->order_bits);
    const int count = chain->list_count;
    if (!pel_read_flag(in)) {
        *list = read_list(in, chain, count);
        return true;
    }
    const int number = (int)pel_read_bits(in, count > 1 ? av_log2(count - 1) + 1 : 0);
    in->invalid |= number >= count;
    if (!in->invalid)
        *list = chain->lists[number];
    return true;
}

/* Drops the pictures that are not listed, and says whether one that is used was not there. Some
 * encoders have one list for all pictures, which then reaches back past an IDR picture. */
static bool keep_listed(pel_hevc_chain *chain, const pel_hevc_list *list, int32_t order) {
    int32_t kept[PEL_COUNT(chain->kept)] = {0};
    int count = 0;
    bool lacks = false;
    for (int i = 0; i < list->count; i++) {
        const int64_t listed = (int64_t)order + list->distances[i];
        int place = 0;
        while (place < chain->kept_count && chain->kept[place] != listed)
            place++;
        if (place < chain->kept_count)
            kept[count++] = chain->kept[place];
        else if (list->used[i])
            lacks |= !chain->follows_idr || listed >= 0 || order < 0;
    }
    memcpy(chain->kept, kept, sizeof kept);
    chain->kept_count = count;
    return lacks;
}

pel_link pel_hevc_take_slice(pel_hevc_chain *chain, const pel_units *slice, int32_t order) {
    const int type = pel_unit_type(slice);
    pel_bits in = pel_bits_of_unit(slice);
    pel_hevc_list list = {0};
    if (!is_base_layer(slice) || !read_slice(&in, chain, type, &list)) {
        chain->started = false;
        return PEL_LINK_SOUND;
    }
    if (in.invalid)
        return PEL_LINK_UNREADABLE;
    const bool lacks = keep_listed(chain, &list, order);
    const bool disposable = type < FIRST_KEY && type % 2 == 0 && slice->data[1] == chain->layers;
    if (!disposable)
        chain->kept[chain->kept_count++] = order;
    if (type >= FIRST_KEY) {
        chain->has_earlier = chain->started && type == OPEN_KEY;
        chain->follows_idr = type == IDR || type == LONE_IDR;
        chain->started = true;
        return PEL_LINK_SOUND;
    }
    chain->has_earlier |= type < FIRST_LEADING;
    const bool skipped = type == SKIPPED || type == SKIPPED_REFERENCE;
    const bool is_known = chain->started && (!skipped || chain->has_earlier);
    return lacks && is_known ? PEL_LINK_BROKEN : PEL_LINK_SOUND;
}
