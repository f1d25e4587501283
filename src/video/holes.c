/* A demuxer that meets a damaged stretch of a file skips to where it can go on, and tells nobody. A
 * gap in time proves nothing, since the frame rate may vary. So where frames seem to be missing,
 * the container's chain of elements is followed to see whether it breaks. */
#include "video/index.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
#include <math.h>

enum {
    BROKEN = -1,
    WINDOW_SIZE = 1 << 16, /* holds an Ogg page or an ASF packet */
    LAST_REORDERED = 8,    /* pictures that may be lost although the last one shown is there */
    SMALLEST_READ = 4096,
    LONGEST_TRAILER = 256, /* stray bytes at the end of a file that are no sign of damage */
};

typedef struct walker {
    const pel_demuxer *demuxer;
    int64_t end;   /* of the elements */
    bool skipped;  /* the last element's serial number shows that others are missing */
    bool in_media; /* past the file's headers */
    struct {
        uint32_t stream, next;
        bool known;
    } counters[8];
    int64_t window_start;
    int window_size;
    uint8_t window[WINDOW_SIZE];
} walker;

/* At most WINDOW_SIZE bytes, valid until the next call. Those past the end of the file are zero. */
static const uint8_t *peek(walker *walk, int64_t offset, int size) {
    if (offset < walk->window_start || offset + size > walk->window_start + walk->window_size) {
        walk->window_start = offset;
        walk->window_size = PEL_MAX(size, SMALLEST_READ);
        memset(walk->window, 0, walk->window_size);
        pel_video_file_read(walk->demuxer->file, offset, walk->window, walk->window_size);
    }
    return walk->window + (offset - walk->window_start);
}

static void follow_counter(walker *walk, uint32_t stream, uint32_t number, uint32_t next) {
    const size_t slot = stream % PEL_COUNT(walk->counters);
    walk->skipped = walk->counters[slot].known && walk->counters[slot].stream == stream &&
                    walk->counters[slot].next != number;
    walk->counters[slot].stream = stream;
    walk->counters[slot].next = next;
    walk->counters[slot].known = true;
}

static bool is_four_letters(const uint8_t *name) {
    for (int i = 0; i < 4; i++)
        if (name[i] < ' ' || name[i] > '~')
            return false;
    return true;
}

/* Each function below gives the offset of the element after the one at `offset`, or BROKEN. */

static int64_t next_in_matroska(walker *walk, int64_t offset) {
    enum { SEGMENT = 0x18538067, CLUSTER = 0x1f43b675, SIMPLE_BLOCK = 0xa3 };
    /* The first bytes of the names of what a cluster holds. Top-level names take four bytes. */
    static const char in_cluster[] = "\xa0\xa3\xa7\xab\xaf\xbf\xe7\xec\x58";
    const uint8_t *bytes = peek(walk, offset, 16);
    const bool top_level = bytes[0] >> 4 == 1;
    const int name_size = 8 - av_log2(bytes[0]);
    if ((!top_level && !memchr(in_cluster, bytes[0], sizeof in_cluster - 1)) || !bytes[name_size])
        return BROKEN;
    int length;
    const int64_t size = pel_matroska_size(bytes + name_size, &length);
    const int64_t content = offset + name_size + length;
    if (AV_RB32(bytes) == SEGMENT && size > 0)
        walk->end = PEL_MIN(walk->end, content + size);
    if (AV_RB32(bytes) == SEGMENT || AV_RB32(bytes) == CLUSTER)
        return content;
    const bool lacks_track = bytes[0] == SIMPLE_BLOCK && !bytes[name_size + length];
    return size < 0 || lacks_track ? BROKEN : content + size;
}

static int64_t next_in_flv(walker *walk, int64_t offset) {
    enum { AUDIO = 8, VIDEO = 9, SCRIPT = 18, HEADER_SIZE = 11, TRAILER_SIZE = 4 };
    const uint8_t *bytes = peek(walk, offset, HEADER_SIZE);
    if (memcmp(bytes, "FLV", 3) == 0)
        return offset + AV_RB32(bytes + 5) + TRAILER_SIZE;
    const int type = bytes[0] & 31;
    if (type != AUDIO && type != VIDEO && type != SCRIPT)
        return BROKEN;
    return offset + HEADER_SIZE + AV_RB24(bytes + 1) + TRAILER_SIZE;
}

static int64_t next_in_avi(walker *walk, int64_t offset) {
    const uint8_t *bytes = peek(walk, offset, 12);
    if (!is_four_letters(bytes))
        return BROKEN;
    if (memcmp(bytes, "RIFF", 4) == 0 || memcmp(bytes + 8, "movi", 4) == 0 ||
        memcmp(bytes + 8, "rec ", 4) == 0)
        return offset + 12;
    return offset + 8 + PEL_ROUND_UP((int64_t)AV_RL32(bytes + 4), 2);
}

static int64_t next_in_ogg(walker *walk, int64_t offset) {
    enum { FLAGS = 5, STREAM = 14, SEQUENCE = 18, CHECKSUM = 22, SEGMENTS = 26, FIRST_PAGE = 2 };
    const uint8_t *page = peek(walk, offset, SEGMENTS + 256);
    if (memcmp(page, "OggS", 4) != 0)
        return BROKEN;
    int size = SEGMENTS + 1 + page[SEGMENTS];
    for (int i = 0; i < page[SEGMENTS]; i++)
        size += page[SEGMENTS + 1 + i];
    if (offset + size > walk->end)
        return offset + size;
    page = peek(walk, offset, size);
    const AVCRC *table = av_crc_get_table(AV_CRC_32_IEEE);
    uint32_t checksum = av_crc(table, 0, page, CHECKSUM);
    checksum = av_crc(table, checksum, (const uint8_t[4]){0}, 4);
    if (av_crc(table, checksum, page + SEGMENTS, size - SEGMENTS) != AV_RB32(page + CHECKSUM))
        return BROKEN;
    const uint32_t number = AV_RL32(page + SEQUENCE);
    follow_counter(walk, AV_RL32(page + STREAM), number, number + 1);
    walk->skipped &= !(page[FLAGS] & FIRST_PAGE);
    return offset + size;
}

/* ASF gives the length of each field in two bits of a flags byte. */
static uint32_t read_asf_field(const uint8_t *packet, int size, int64_t *at, int flags) {
    const int length = (flags & 3) == 3 ? 4 : flags & 3;
    uint32_t value = 0;
    for (int i = 0; i < length && *at + i < size; i++)
        value |= (uint32_t)packet[*at + i] << 8 * i;
    *at += length;
    return value;
}

static bool is_asf_packet(const uint8_t *packet, int size) {
    enum { BYTE = 1, CORRECTION = 0x80, SEVERAL_PAYLOADS = 1, TIMES_SIZE = 6 };
    int64_t at = packet[0] & CORRECTION ? 1 + (packet[0] & 15) : 0;
    const int flags = (int)read_asf_field(packet, size, &at, BYTE);
    const int fields = (int)read_asf_field(packet, size, &at, BYTE);
    for (int shift = 1; shift <= 5; shift += 2) /* the sequence, the padding and the length */
        read_asf_field(packet, size, &at, flags >> shift);
    at += TIMES_SIZE;
    const int payloads =
        flags & SEVERAL_PAYLOADS ? (int)read_asf_field(packet, size, &at, BYTE) : 1;
    for (int i = 0; i < (payloads & 63); i++) {
        if (read_asf_field(packet, size, &at, BYTE) == 0) /* the stream's number */
            return false;
        read_asf_field(packet, size, &at, fields >> 4); /* the frame's number */
        read_asf_field(packet, size, &at, fields >> 2); /* the offset in it */
        const uint32_t repeated_size = read_asf_field(packet, size, &at, fields);
        at += repeated_size;
        const uint32_t payload_size = read_asf_field(packet, size, &at, payloads >> 6);
        at += payload_size;
    }
    return fields >> 6 == BYTE && at <= size;
}

static int64_t next_in_asf(walker *walk, int64_t offset) {
    enum { DATA_OBJECT = 0x75b22636, INDEX_OBJECT = 0x33000890, DATA_HEADER_SIZE = 50 };
    const int packet_size = (int)walk->demuxer->format->packet_size;
    const uint8_t *bytes = peek(walk, offset, 24);
    if (packet_size <= 0 || packet_size > WINDOW_SIZE || AV_RL32(bytes) == INDEX_OBJECT)
        return walk->end;
    if (walk->in_media)
        return is_asf_packet(peek(walk, offset, packet_size), packet_size) ? offset + packet_size
                                                                           : BROKEN;
    const int64_t size = (int64_t)PEL_MIN(AV_RL64(bytes + 16), (uint64_t)walk->end);
    if (AV_RL32(bytes) != DATA_OBJECT)
        return size ? offset + size : BROKEN;
    walk->in_media = true;
    if (size > DATA_HEADER_SIZE)
        walk->end = PEL_MIN(walk->end, offset + size);
    return offset + DATA_HEADER_SIZE;
}

static int64_t next_in_transport_stream(walker *walk, int64_t offset) {
    enum { SYNC = 0x47, TIMED_CELL = 192, HAS_PAYLOAD = 0x10, ADAPTED = 0x20, RESTART = 0x80 };
    const int cell = pel_demuxer_cell_size(walk->demuxer);
    const uint8_t *bytes = peek(walk, offset + (cell == TIMED_CELL ? 4 : 0), 6);
    if (bytes[0] != SYNC)
        return BROKEN;
    if ((AV_RB16(bytes + 1) & 0x1fff) == walk->demuxer->stream->id && bytes[3] & HAS_PAYLOAD) {
        follow_counter(walk, 0, bytes[3] & 15, (bytes[3] + 1) & 15);
        walk->skipped &= !(bytes[3] & ADAPTED && bytes[4] && bytes[5] & RESTART);
    }
    return offset + PEL_MAX(cell, 1);
}

static int64_t next_in_program_stream(walker *walk, int64_t offset) {
    enum { END = 0xb9, PACK = 0xba, LONGEST_PADDING = 64 };
    const uint8_t *start = peek(walk, offset, LONGEST_PADDING + 16), *bytes = start;
    while (bytes < start + LONGEST_PADDING && AV_RB24(bytes) == 0)
        bytes++;
    if (AV_RB24(bytes) != 1 || bytes[3] < END)
        return BROKEN;
    offset += bytes - start;
    if (bytes[3] == PACK)
        return offset + (bytes[4] >> 6 == 1 ? 14 + (bytes[13] & 7) : 12);
    return offset + (bytes[3] == END ? 4 : 6 + AV_RB16(bytes + 4));
}

/* Only an MP4 in fragments can lose the list of its frames. Some cameras end others with a trailer.
 */
static int64_t next_in_mp4(walker *walk, int64_t offset) {
    const uint8_t *bytes = peek(walk, offset, 16);
    const uint64_t size = AV_RB32(bytes) == 1 ? AV_RB64(bytes + 8) : AV_RB32(bytes);
    if (!is_four_letters(bytes + 4))
        return walk->in_media ? BROKEN : walk->end;
    walk->in_media |= memcmp(bytes + 4, "moof", 4) == 0;
    const bool last = size < 8 || (size > (uint64_t)(walk->end - offset) && !walk->in_media);
    return last ? walk->end : offset + (int64_t)PEL_MIN(size, (uint64_t)walk->end);
}

static int64_t next_in_mxf(walker *walk, int64_t offset) {
    enum { KEY_SIZE = 16, LONG_FORM = 0x80 };
    const uint8_t *bytes = peek(walk, offset, KEY_SIZE + 9);
    const int length = bytes[KEY_SIZE] & LONG_FORM ? bytes[KEY_SIZE] - LONG_FORM : 0;
    if (memcmp(bytes, "\x06\x0e\x2b\x34", 4) != 0 || length > 8)
        return BROKEN;
    const uint64_t size =
        length ? AV_RB64(bytes + KEY_SIZE + 1) >> 8 * (8 - length) : bytes[KEY_SIZE];
    return offset + KEY_SIZE + 1 + length + (int64_t)PEL_MIN(size, (uint64_t)walk->end);
}

typedef struct container {
    const char *name;
    int64_t (*next)(walker *walk, int64_t offset);
    /* After a hole the walk goes on at these four bytes, or else at the next packet. Either lies so
     * far into its element. */
    const char *marker;
    int lead;
    bool states_length; /* or else the demuxer measures it, and a hole can shorten it */
} container;

static const container containers[] = {
    {"matroska", next_in_matroska, "\x1f\x43\xb6\x75", 0, true},
    {"flv", next_in_flv, NULL, 0, true},
    {"avi", next_in_avi, NULL, 8, true},
    {"ogg", next_in_ogg, "OggS", 0, false},
    {"asf", next_in_asf, NULL, 0, true},
    {"mpegts", next_in_transport_stream, NULL, 0, false},
    {"mpeg", next_in_program_stream, "\0\0\1\xba", 0, false},
    {"mp4", next_in_mp4, "moof", 4, false},
    {"mxf", next_in_mxf, NULL, 0, true},
};

/* Of so many pictures at the end. */
static bool has_even_times(const pel_index *index, int32_t count) {
    double shortest = INFINITY, longest = 0;
    for (int32_t i = PEL_MAX(index->picture_count - count, 0); i < index->picture_count; i++) {
        shortest = fmin(shortest, index->times[i + 1] - index->times[i]);
        longest = fmax(longest, index->times[i + 1] - index->times[i]);
    }
    return longest < 1.5 * shortest;
}

static bool has_stated_length(const pel_index *index, const pel_demuxer *demuxer) {
    const AVStream *stream = demuxer->stream;
    const double stated = stream->duration > 0
                              ? (double)stream->duration * av_q2d(stream->time_base)
                              : (double)demuxer->format->duration / AV_TIME_BASE;
    const double length = index->times[index->picture_count] - index->times[0];
    return stated > 0 && length + 0.5 * length / index->picture_count > stated;
}

/* AVI counts its frames. Its writers are too careless to judge a file by its structure alone. */
static bool has_all_avi_frames(const pel_index *index, const pel_demuxer *demuxer) {
    int32_t chunks = 1;
    for (int32_t i = 1; i < index->packet_count; i++)
        chunks += index->packets[i].position != index->packets[i - 1].position;
    const int64_t stated = demuxer->stream->nb_frames;
    return chunks >= avformat_index_get_entries_count(demuxer->stream) && stated > 0 &&
           index->packets[index->packet_count - 1].dts >= stated - 1;
}

/* `after` is the first packet past the hole. Those that reach up to where the chain breaks were hit
 * too; a container of fixed packets knows only roughly where they lie. */
static void note_hole(pel_index *index, const pel_demuxer *demuxer, int64_t offset, int32_t after) {
    enum { LONGEST_FRAMING = 20 };
    if (index->hole_count++ == 0)
        index->first_hole = offset;
    const int cell = pel_demuxer_cell_size(demuxer);
    for (int32_t i = after - 1; i >= 0 && !index->packets[i].spoiled; i--) {
        pel_packet *packet = &index->packets[i];
        const int64_t framing = cell ? cell + packet->size / 8 : (int)demuxer->format->packet_size;
        if (packet->position + packet->size + framing + LONGEST_FRAMING < offset)
            break;
        packet->spoiled = true;
    }
    /* A keyframe is unharmed, unlike the pictures that follow it and are shown before it. */
    for (int32_t i = after; i < PEL_MIN(index->packet_count, after + 2); i++) {
        pel_packet *packet = &index->packets[i];
        if (packet->gop < 0 || index->gops[packet->gop].packet != i) {
            packet->spoiled |= i == after || packet->gop < index->packets[after].gop;
            break;
        }
    }
}

static int64_t resume(walker *walk, const container *kind, int64_t hole, int64_t next_packet) {
    if (!kind->marker)
        return PEL_MAX(next_packet - kind->lead, hole + 1);
    int64_t offset = hole + 1;
    while (offset < walk->end && memcmp(peek(walk, offset + kind->lead, 4), kind->marker, 4) != 0)
        offset++;
    return offset;
}

/* A bare stream may start anywhere. A transport stream is long to walk and has a timestamp for each
 * frame, so where those are even, only its end is in doubt. */
static int64_t start_of_walk(const pel_index *index, const pel_demuxer *demuxer) {
    if (!pel_demuxer_is_bare(demuxer))
        return 0;
    const bool only_end = pel_demuxer_cell_size(demuxer) && has_even_times(index, INT32_MAX);
    const int64_t first = PEL_MAX(index->packets[0].position, 0);
    return only_end ? PEL_MAX(index->packets[index->packet_count - 1].position, first) : first;
}

static void walk_file(pel_index *index, walker *walk, const container *kind, bool complete) {
    const pel_packet *packets = index->packets;
    const bool bare = pel_demuxer_is_bare(walk->demuxer);
    int32_t after = 0;
    for (int64_t offset = start_of_walk(index, walk->demuxer); offset < walk->end;) {
        while (after < index->packet_count && packets[after].position < offset)
            after++;
        walk->skipped = false;
        const int64_t next = kind->next(walk, offset);
        if (next != BROKEN && next <= walk->end) {
            /* Streams that are joined at a keyframe have lost nothing. */
            const bool joined = bare && after < index->packet_count && packets[after].key &&
                                packets[after].position == offset;
            if (walk->skipped && after > 0 && !joined)
                note_hole(index, walk->demuxer, offset, after);
            offset = next;
            continue;
        }
        if (offset == 0) /* the demuxer has passed over a prefix, such as a tag */
            return;
        while (after < index->packet_count && packets[after].position <= offset + kind->lead)
            after++;
        if (after == index->packet_count) {
            if (index->truncated || (complete && has_even_times(index, LAST_REORDERED)))
                return;
            index->truncated = next != BROKEN;
            if (next == BROKEN && walk->end - offset > LONGEST_TRAILER)
                note_hole(index, walk->demuxer, offset, after);
            return;
        }
        note_hole(index, walk->demuxer, offset, after);
        memset(walk->counters, 0, sizeof walk->counters);
        offset = resume(walk, kind, offset, packets[after].position);
    }
}

pel_status pel_index_find_holes(pel_index *index, const pel_demuxer *demuxer) {
    const container *kind = NULL;
    for (size_t i = 0; i < PEL_COUNT(containers); i++)
        if (pel_demuxer_is(demuxer, containers[i].name))
            kind = &containers[i];
    if (!kind) {
        const int64_t stop = demuxer->gave_up_at;
        if (stop > 0 && demuxer->file->size - stop > LONGEST_TRAILER)
            note_hole(index, demuxer, stop, index->packet_count);
        return PEL_OK;
    }
    const bool complete = kind->states_length && has_stated_length(index, demuxer);
    if (pel_demuxer_is(demuxer, "avi") ? has_all_avi_frames(index, demuxer)
                                       : complete && has_even_times(index, INT32_MAX))
        return PEL_OK;
    walker *walk = av_mallocz(sizeof *walk);
    if (!walk)
        return pel_out_of_memory();
    walk->demuxer = demuxer;
    walk->end = demuxer->file->size;
    walk_file(index, walk, kind, complete);
    av_free(walk);
    return PEL_OK;
}
