#include "video/holdback.h"

void pel_holdback_clear(pel_holdback *self) {
    while (self->held_count)
        av_frame_free(&self->held[--self->held_count].frame);
    self->awaited_count = self->last_key = 0;
    self->spoiled = false;
    self->last_disposed = self->suspect = -1;
}

static pel_sent_picture take_first(pel_sent_picture *list, int *count) {
    const pel_sent_picture first = list[0];
    memmove(list, list + 1, --*count * sizeof *list);
    return first;
}

void pel_holdback_await(pel_holdback *self, int32_t packet, bool disposable) {
    if (self->awaited_count == PEL_MAX_AWAITED)
        take_first(self->awaited, &self->awaited_count);
    self->awaited[self->awaited_count++] = (pel_sent_picture){packet, disposable, false, NULL};
}

/* The decoder has got as far as picture `number`, so those before it that have not come are lost.
 */
static void hold_lost(pel_holdback *self, const pel_index *index, int32_t number) {
    int kept = 0;
    for (int i = 0; i < self->awaited_count; i++) {
        pel_sent_picture sent = self->awaited[i];
        const int32_t picture = index->packets[sent.packet].picture;
        sent.damaged = picture >= 0 && picture < number;
        *(sent.damaged ? &self->held[self->held_count++] : &self->awaited[kept++]) = sent;
    }
    self->awaited_count = kept;
}

pel_status pel_holdback_add(pel_holdback *self, const pel_index *index, AVFrame *frame,
                            int32_t packet) {
    pel_sent_picture arrival = {.packet = packet, .frame = av_frame_alloc()};
    if (!arrival.frame)
        return pel_out_of_memory();
    /* A picture that is not to be shown may lack its references in a sound file too. */
    bool counts = index->packets[packet].shown;
    int kept = 0;
    for (int i = 0; i < self->awaited_count; i++) {
        if (self->awaited[i].packet != packet) {
            self->awaited[kept++] = self->awaited[i];
            continue;
        }
        arrival.disposable = self->awaited[i].disposable;
        counts = true;
    }
    self->awaited_count = kept;
    arrival.damaged = counts && pel_frame_is_damaged(frame);
    self->met_damage |= arrival.damaged;
    av_frame_move_ref(arrival.frame, frame);
    hold_lost(self, index, index->packets[packet].picture);
    self->held[self->held_count++] = arrival;
    return PEL_OK;
}

bool pel_holdback_end(pel_holdback *self, const pel_index *index) {
    hold_lost(self, index, INT32_MAX);
    self->awaited_count = 0;
    return self->held_count > 0;
}

/* Damage ends with its group. At a point of recovery within a group the picture only starts to be
 * refreshed, which is done by the next such point. */
static void follow_damage(pel_holdback *self, const pel_index *index,
                          const pel_sent_picture *next) {
    const pel_packet *entry = &index->packets[next->packet];
    if (entry->key) {
        self->spoiled &=
            !pel_index_starts_gop(index, next->packet) && self->last_damage >= self->last_key;
        self->last_key = next->packet;
    }
    if (!next->damaged || next->disposable)
        return;
    self->first_damage = self->spoiled ? PEL_MIN(self->first_damage, next->packet) : next->packet;
    self->last_damage = self->spoiled ? PEL_MAX(self->last_damage, next->packet) : next->packet;
    self->spoiled = true;
}

static bool follows_damage(const pel_holdback *self, int32_t packet) {
    for (int i = 0; i < self->held_count; i++)
        if (self->held[i].damaged && !self->held[i].disposable && self->held[i].packet < packet)
            return true;
    return self->spoiled && self->first_damage < packet;
}

bool pel_holdback_take(pel_holdback *self, const pel_index *index, AVFrame *frame,
                       int32_t *packet) {
    while (self->held_count) {
        while (self->awaited_count && self->awaited[0].packet < self->held[0].packet) {
            if (self->held_count < PEL_MAX_HELD)
                return false;
            take_first(self->awaited, &self->awaited_count);
        }
        pel_sent_picture next = take_first(self->held, &self->held_count);
        follow_damage(self, index, &next);
        const int32_t disposed = self->last_disposed;
        if (next.damaged && next.disposable && !follows_damage(self, next.packet))
            self->last_disposed = PEL_MAX(disposed, next.packet);
        if (!next.frame)
            continue;
        av_frame_move_ref(frame, next.frame);
        av_frame_free(&next.frame);
        if (follows_damage(self, next.packet))
            frame->flags |= AV_FRAME_FLAG_CORRUPT;
        self->suspect = PEL_MIN(disposed, next.packet - 1);
        *packet = next.packet;
        return true;
    }
    return false;
}
