/* One coupled HMM over many sequences. Every function returns an rw_status. */
#ifndef RW_CHMM_BATCH_H
#define RW_CHMM_BATCH_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *section; /* a CHMM section of one class, needing any amount of work space */
    size_t section_bytes;
    const double *rows;   /* [frames][inputs] */
    const double *centre; /* the model sees (row - centre) * gain, rounded to float32 */
    const double *gain;
    const int64_t *starts;  /* each sequence's first row; sequences may overlap */
    const int64_t *lengths; /* at least 1, longest first */
    size_t count;
} rw_chmm_batch;

/* Posterior sums over all sequences, which are added to. */
typedef struct {
    double *start;       /* [chains][states] */
    double *transitions; /* [chains][states][joint], before multiplying by the probabilities */
    double *mass;        /* [chains][states][mixtures] */
    double *first;       /* [states][mixtures][inputs], of x - mean */
    double *second;      /* the same of (x - mean)^2 */
} rw_chmm_sums;

/* Adds each sequence's log-likelihood to `log_likelihoods`. With `sums`, which may be NULL, it
 * runs the backward pass too. Memory grows by a vector for every 256 frames and joint state. */
int rw_chmm_expect(const rw_chmm_batch *batch, double *log_likelihoods, const rw_chmm_sums *sums);

/* Writes the likeliest joint state of every frame to `path` [frames], and each sequence's joint
 * log-probability of path and frames to `log_probabilities`. */
int rw_chmm_viterbi(const rw_chmm_batch *batch, double *log_probabilities, uint8_t *path);

#endif
