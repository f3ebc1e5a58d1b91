/* Decibels, within bounds that keep them finite. */
#ifndef RW_DECIBELS_H
#define RW_DECIBELS_H

#include "numeric.h"

/* No indicator lies further from 0 dB, so that each fits an int16_t in RW_STEPS_PER_DB. */
#define RW_MAX_DB 300.0F
#define RW_DB_PER_LOG 4.34294482F /* 10 / ln 10 */

float rw_power_db(float power);
float rw_amplitude_of(float db);

#endif
