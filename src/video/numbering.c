/* Gives each packet the number of its picture, so that a picture which is lost leaves a gap and
 * moves no other. The codec's own order decides. Timestamps, which many files have wrong, serve
 * only where damage hides that order. */
#include "video/index.h"

/* No decoder holds back more pictures than this. */
enum { MAX_REORDERING = 16 };

typedef struct member {
    int64_t key;
    int32_t packet;
    int32_t place; /* among the members of its group, in the file's order */
} member;

static int compare_members(const void *a, const void *b) {
    const member *first = a, *second = b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return first->packet - second->packet;
}

/* Whether the timestamps turn back where the codec's order does, and hardly anywhere else. */
static bool timestamps_tell_order(const pel_index *index) {
    const pel_packet *before = NULL;
    int64_t pairs = 0, disagreements = 0;
    for (int32_t i = 0; i < index->packet_count; i++) {
        const pel_packet *packet = &index->packets[i];
        if (packet->shown && packet->pts == AV_NOPTS_VALUE)
            return false;
        if (!packet->shown || packet->unreadable)
            continue;
        if (before && before->gop == packet->gop) {
            pairs++;
            disagreements += (packet->order < before->order) != (packet->pts < before->pts);
        }
        before = packet;
    }
    return disagreements <= pairs / 12;
}

/* The smallest difference between sorted keys, or 0 if they cannot be an order of display: H.264
 * may start its count again without a keyframe. */
static int64_t smallest_step(const member *members, int32_t count) {
    int64_t step = INT64_MAX;
    for (int32_t i = 0; i < count; i++) {
        if (members[i].place - i > MAX_REORDERING)
            return 0;
        if (i > 0)
            step = PEL_MIN(step, members[i].key - members[i - 1].key);
    }
    return step;
}

/* Pictures whose order is unknown fill the gaps in the order of the others, and then follow. */
static bool number_by_order(pel_packet *packets, member *members, int32_t count, int32_t number) {
    int32_t known = 0;
    for (int32_t i = 0; i < count; i++) {
        const int32_t order = packets[members[i].packet].order;
        members[i].place = known;
        members[i].key = order == PEL_UNKNOWN_ORDER ? INT64_MAX : order;
        known += order != PEL_UNKNOWN_ORDER;
    }
    qsort(members, count, sizeof *members, compare_members);
    const int64_t step = smallest_step(members, known);
    if (step == 0)
        return false;
    int32_t unknown = known;
    for (int32_t i = 0; i < known; i++) {
        int64_t gap = i > 0 ? (members[i].key - members[i - 1].key) / step - 1 : 0;
        while (gap-- > 0 && unknown < count)
            packets[members[unknown++].packet].picture = number++;
        packets[members[i].packet].picture = number++;
    }
    while (unknown < count)
        packets[members[unknown++].packet].picture = number++;
    return true;
}

static void number_by_time(pel_packet *packets, member *members, int32_t count, int32_t number) {
    for (int32_t i = 0; i < count; i++)
        members[i].key = packets[members[i].packet].pts;
    qsort(members, count, sizeof *members, compare_members);
    for (int32_t i = 0; i < count; i++)
        packets[members[i].packet].picture = number++;
}

static void number_gop(pel_packet *packets, member *members, int32_t count, int32_t first,
                       bool timed) {
    int32_t sound = 0;
    while (sound < count && !packets[members[sound].packet].unreadable &&
           !packets[members[sound].packet].spoiled)
        sound++;
    if (sound < count && timed) {
        number_by_time(packets, members, count, first);
    } else if (!number_by_order(packets, members, count, first) && sound < count) {
        /* A keyframe is lost, with which the order began again. What follows it is spoiled. */
        for (int32_t i = 0; i < count; i++)
            members[i].key = 0;
        qsort(members, count, sizeof *members, compare_members);
        for (int32_t i = sound; i < count; i++)
            packets[members[i].packet].picture = first + i;
        number_by_order(packets, members, sound, first);
    }
}

static pel_status number_packets(pel_index *index) {
    member *members = av_calloc(index->picture_count, sizeof *members);
    int32_t *counts = av_calloc(index->gop_count, sizeof *counts);
    const bool allocated = members && counts, timed = timestamps_tell_order(index);
    for (int32_t i = 0; allocated && i < index->packet_count; i++) {
        const int32_t gop = index->packets[i].gop;
        if (index->packets[i].shown)
            members[index->gops[gop].first + counts[gop]++].packet = i;
    }
    for (int32_t gop = 0; allocated && gop < index->gop_count; gop++) {
        const int32_t first = index->gops[gop].first;
        number_gop(index->packets, members + first, counts[gop], first, timed);
    }
    av_free(members);
    av_free(counts);
    return allocated ? PEL_OK : pel_out_of_memory();
}

/* Nothing refers to a B picture, unless it is itself sent ahead of pictures shown before it. An
 * encoder that refers to B pictures at all may also refer to the first of several. */
static void find_expendable(pel_index *index) {
    int32_t highest = -1, lowest = INT32_MAX;
    for (int32_t i = 0, previous = -1; i < index->packet_count; i++) {
        const int32_t picture = index->packets[i].picture;
        if (picture < 0)
            continue;
        const bool first_of_several = previous == highest && picture < highest - 1;
        index->expendable[picture] =
            picture < highest && !(index->has_reference_b && first_of_several);
        previous = picture;
        highest = PEL_MAX(highest, picture);
    }
    for (int32_t i = index->packet_count - 1; i >= 0; i--) {
        const int32_t picture = index->packets[i].picture;
        if (picture >= 0) {
            index->expendable[picture] &= picture < lowest;
            lowest = PEL_MIN(lowest, picture);
        }
    }
}

/* Damage lasts to the end of its group. At a point of recovery within a group the picture only
 * starts to be refreshed, which is done by the next such point. */
static void spread_damage(pel_index *index) {
    int32_t spoiled_gop = -1;
    bool recovering = false;
    for (int32_t i = index->gops[0].packet; i < index->packet_count; i++) {
        pel_packet *packet = &index->packets[i];
        if (packet->key && packet->gop == spoiled_gop && recovering)
            spoiled_gop = -1;
        recovering |= packet->key;
        const bool expendable = packet->picture >= 0 && index->expendable[packet->picture];
        const bool damaged = packet->unreadable || packet->incomplete;
        if (packet->spoiled || (damaged && !expendable)) {
            spoiled_gop = PEL_MAX(spoiled_gop, packet->gop);
            recovering = false;
        }
        packet->spoiled |= damaged || packet->gop <= spoiled_gop;
    }
}

pel_status pel_index_number_pictures(pel_index *index) {
    index->expendable = av_calloc(index->picture_count, sizeof *index->expendable);
    if (!index->expendable)
        return pel_out_of_memory();
    for (int32_t i = 0; i < index->packet_count; i++)
        index->packets[i].picture = -1;
    if (index->tells_order)
        PEL_TRY(number_packets(index));
    find_expendable(index);
    spread_damage(index);
    return PEL_OK;
}
