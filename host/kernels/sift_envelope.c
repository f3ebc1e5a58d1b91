/* The mean of the upper and lower cubic-spline envelopes.
 *
 * With h the distance from a knot to the next of its envelope, s the slope between the two, and
 * q a sixth of the second derivative, a spline obeys, with the knots of both interleaved,
 *
 *     h[k-2] q[k-2] + 2 (h[k-2] + h[k]) q[k] + h[k] q[k+2] = s[k] - s[k-2].
 *
 * The diagonal dominates, so a knot's pull dies away within a few knots. That allows a few steps
 * of parallel cyclic reduction in place of a serial solve, on tiles that stay in the first cache.
 */
#include "private/sift.h"

enum {
    /* Knots solved at a time; the tile's arrays then take 20 KB. */
    TILE = 512,
    /* Each step squares the coupling that is left: 1/2, 1/7, 1/97, 1/18817 for even knots. */
    REDUCTIONS = 3,
    LAST_STRIDE = 2 << REDUCTIONS,
    /* The reach of all the steps together, and of the cubics made from their result. */
    HALO = 2 * LAST_STRIDE,
    SPAN = TILE + 2 * HALO + 3 * RW_LANES,
};
_Static_assert(HALO + 3 * RW_LANES + 4 < RW_MIRRORED_KNOTS, "a tile reads past the last knot");

/* Row k reads: before[k] q[k - stride] + q[k] + after[k] q[k + stride] = right[k]. */
typedef struct {
    _Alignas(32) float before[SPAN];
    float after[SPAN];
    float right[SPAN];
} equations;

/* The mean envelope from each knot to the next, in powers of the samples since that knot. */
typedef struct {
    _Alignas(32) float power[4][SPAN];
} cubics;

static inline rw_vec distance(const int32_t *from, const int32_t *to) {
    return rw_to_floats(rw_load_ints(to) - rw_load_ints(from));
}

static void set_up(equations *rows, const int32_t *position, const float *value, ptrdiff_t count) {
    for (ptrdiff_t k = 0; k < count; k += RW_LANES) {
        rw_vec back = distance(position + k - 2, position + k);
        rw_vec ahead = distance(position + k, position + k + 2);
        rw_vec y = rw_load(value + k);
        rw_vec bend = (rw_load(value + k + 2) - y) * back - (y - rw_load(value + k - 2)) * ahead;
        rw_vec product = back * ahead;
        rw_vec scale = 0.5F / (product * (back + ahead));
        rw_vec before = back * product * scale;
        rw_store(rows->before + k, before);
        rw_store(rows->after + k, 0.5F - before);
        rw_store(rows->right + k, bend * scale);
    }
}

/* Eliminates each row's two neighbours, which doubles the stride. Row k of `out` is about the
 * unknown of row k + stride of `in`. */
static inline void reduce(equations *out, const equations *in, ptrdiff_t stride, ptrdiff_t count) {
    for (ptrdiff_t k = 0; k < count; k += RW_LANES) {
        ptrdiff_t mid = k + stride;
        ptrdiff_t high = mid + stride;
        rw_vec before = rw_load(in->before + mid);
        rw_vec after = rw_load(in->after + mid);
        rw_vec scale =
            1.0F / (before * rw_load(in->after + k) - 1.0F + after * rw_load(in->before + high));
        rw_vec right = before * rw_load(in->right + k) - rw_load(in->right + mid) +
                       after * rw_load(in->right + high);
        rw_vec new_before = before * rw_load(in->before + k);
        rw_vec new_after = after * rw_load(in->after + high);
        rw_store(out->before + k, new_before * scale);
        rw_store(out->after + k, new_after * scale);
        rw_store(out->right + k, right * scale);
    }
}

/* By now the neighbours are so weakly coupled that their right sides will do for their values. */
static void substitute(float *q, const equations *in, ptrdiff_t count) {
    for (ptrdiff_t k = 0; k < count; k += RW_LANES) {
        ptrdiff_t mid = k + LAST_STRIDE;
        rw_store(q + k, rw_load(in->right + mid) -
                            rw_load(in->before + mid) * rw_load(in->right + k) -
                            rw_load(in->after + mid) * rw_load(in->right + mid + LAST_STRIDE));
    }
}

/* Makes the cubics of `count` knots. */
static void fit_tile(cubics *mean, equations work[2], const int32_t *position, const float *value,
                     ptrdiff_t count) {
    /* Each step uses up `stride` rows on either side, which leaves q from knot -2 on. */
    ptrdiff_t rows = count + 2 * HALO;
    set_up(&work[0], position - HALO, value - HALO, rows);
    ptrdiff_t stride = 2;
#pragma GCC unroll REDUCTIONS
    for (int step = 0; step < REDUCTIONS; step++, stride *= 2) {
        rows -= 2 * stride;
        reduce(&work[(step + 1) % 2], &work[step % 2], stride, rows);
    }
    equations *spare = &work[(REDUCTIONS + 1) % 2];
    substitute(spare->right, &work[REDUCTIONS % 2], count + 4);

    /* The piece of one envelope that starts at knot k: y + linear u + 3 q u^2 + cubic u^3. */
    const float *q = spare->right + 2;
    float *linear = spare->before + 1;
    float *cubic = spare->after + 1;
    for (ptrdiff_t k = -1; k < count; k += RW_LANES) {
        rw_vec h = distance(position + k, position + k + 2);
        rw_vec per_h = 1.0F / h;
        rw_vec q_here = rw_load(q + k);
        rw_vec q_next = rw_load(q + k + 2);
        rw_vec rise = rw_load(value + k + 2) - rw_load(value + k);
        rw_store(linear + k, rise * per_h - h * (2.0F * q_here + q_next));
        rw_store(cubic + k, (q_next - q_here) * per_h);
    }

    /* Add the other envelope's piece, which started `gap` samples earlier, moved to this knot. */
    for (ptrdiff_t k = 0; k < count; k += RW_LANES) {
        rw_vec gap = distance(position + k - 1, position + k);
        rw_vec c3 = rw_load(cubic + k - 1);
        rw_vec c2 = 3.0F * rw_load(q + k - 1) + gap * c3;
        rw_vec c1 = rw_load(linear + k - 1) + gap * c2;
        rw_vec c0 = rw_load(value + k - 1) + gap * c1;
        c2 += gap * c3;
        c1 += gap * c2;
        c2 += gap * c3;
        rw_store(mean->power[0] + k, c0 + rw_load(value + k));
        rw_store(mean->power[1] + k, c1 + rw_load(linear + k));
        rw_store(mean->power[2] + k, c2 + 3.0F * rw_load(q + k));
        rw_store(mean->power[3] + k, c3 + rw_load(cubic + k));
    }
}

void rw_subtract_mean_envelope(const rw_knots *knots, float *x, int32_t length) {
    /* Zeroed, since the last vector of each pass runs on into rows that were not computed. */
    equations work[2] = {0};
    cubics sum = {0};
    const rw_mask_tables *masks = &knots->masks;
    const uint8_t *mark = knots->marks;
    const float *end = x + length;
    rw_ints sample = rw_load_ints(masks->set_lanes[RW_LANE_MASKS - 1]);

    ptrdiff_t first = -1; /* the last knot that is not ahead of x */
    while (knots->position[first] > 0) {
        first--;
    }
    while (x < end) {
        const int32_t *position = knots->position + first;
        ptrdiff_t left = knots->count + 2 - first;
        ptrdiff_t count = left < TILE ? left : TILE;
        fit_tile(&sum, work, position, knots->value + first, count + RW_LANES);
        ptrdiff_t k = 0;
        for (; k < count && x < end; x += RW_LANES, sample += RW_LANES) {
            uint32_t marked = *mark++;
            const int32_t *piece = masks->rank[marked];
            ptrdiff_t base = k + (marked & 1U);
            rw_vec u = rw_to_floats(sample - rw_pick_ints(position + base, piece));
            rw_vec y = rw_pick(sum.power[3] + base, piece);
            y = y * u + rw_pick(sum.power[2] + base, piece);
            y = y * u + rw_pick(sum.power[1] + base, piece);
            y = y * u + rw_pick(sum.power[0] + base, piece);
            rw_store(x, rw_load(x) - 0.5F * y);
            k += masks->count[marked];
        }
        first += k;
    }
}
