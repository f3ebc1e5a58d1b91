/* One coupled HMM over many sequences. Every function returns an rw_status. */
#ifndef RW_CHMM_BATCH_H
#define RW_CHMM_BATCH_H

#include <stddef.h>
#include <stdint.h>

/* A run of rows. Only its frames from `own_from` up to `own_to` count in the results. The others
 * are margins, which let a long sequence be cut into pieces that fill the vector lanes. */
typedef struct {
    int64_t start;
    int64_t length; /* at least 1 */
    int64_t own_from;
    int64_t own_to;
} rw_chmm_piece;

typedef struct {
    const uint8_t *section; /* a CHMM section of one class, needing any amount of work space */
    size_t section_bytes;
    const double *rows;   /* [frames][inputs] */
    const double *centre; /* the model sees (row - centre) * gain, rounded to float32 */
    const double *gain;
    const rw_chmm_piece *pieces; /* longest first; they may overlap */
    size_t count;                /* at least 1 */
    /* NULL, or [count][2][2][joint]: at own_from and at own_to, the forward message that comes from
     * the frame before, and the backward message that goes to it, where there are such. */
    float *seams;
} rw_chmm_batch;

/* Posterior sums over all sequences, which are added to. */
typedef struct {
    double *start;       /* [chains][states] */
    double *transitions; /* [chains][states][joint], before multiplying by the probabilities */
    double *mass;        /* [chains][states][mixtures] */
    double *first;       /* [states][mixtures][inputs], of x - mean */
    double *second;      /* the same of (x - mean)^2 */
} rw_chmm_sums;

/* Adds each piece's log-likelihood to `log_likelihoods`. With `sums`, which may be NULL, it
 * runs the backward pass too. Memory grows by a vector for every 256 frames and joint state. */
int rw_chmm_expect(const rw_chmm_batch *batch, double *log_likelihoods, const rw_chmm_sums *sums);

/* Writes the likeliest joint state of every frame to `path` [frames], and each sequence's joint
 * log-probability of path and frames to `log_probabilities`. Pieces have no margins here. */
int rw_chmm_viterbi(const rw_chmm_batch *batch, double *log_probabilities, uint8_t *path);

#endif
