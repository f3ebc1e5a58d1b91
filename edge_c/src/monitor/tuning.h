/* Every number by which the monitor can be tuned, each with its reason. */
#ifndef RW_TUNING_H
#define RW_TUNING_H

/* ---- Operating point ---- */

/* A line that is looked for has this many times the noise's power, which noise reaches at one place
 * in a thousand, since its floor is itself a guess. */
#define RW_STANDING_HEIGHT 9.0F
/* A line at a quarter of its learned power is gone, rather than hidden under louder noise. */
#define RW_GONE_DB 6.0F
/* So many lines do not move by one ratio by chance. One fewer will do where the old ones are gone.
 */
#define RW_AGREEING_LINES 3
/* A shaft's own line places its speed this well: a tenth of a cell, in a snapshot of ten turns. */
#define RW_MEASURED_SPEED_SHARE 0.01F
/* With no line, a machine at a quarter of its level is at rest. A lighter load takes off less. */
#define RW_STOP_DROP_DB 12.0F
/* Within a range of speeds it must drop further: an unbalance falls with this power of the speed.
 */
#define RW_SLOWING_EXPONENT 2
/* One sensor of several is deaf at an alarm's and a warning's worth under its level, which is a
 * third: a step between two gains is 10 or 20 dB, and a change of load is less. */
#define RW_FAINT_DB (RW_WARNING_DB + RW_ALARM_DB)
/* While learning it takes this many times that, since the level so far may be a run-in's. */
#define RW_LEARNING_DROP_FACTOR 2
/* Gravity has turned by 20 degrees. A MEMS sensor's offset drifts by half as much at the worst. */
#define RW_MOVED_G 0.35F

/* ---- Indicators ---- */

/* A segment with twice the median power holds a transient. Noise in 256 samples never has. */
#define RW_TRANSIENT_RATIO 2.0F
/* Noise has a kurtosis of 3, and analysts take twice that for impacts. */
#define RW_STRUCK_KURTOSIS 6.0F
/* Of the slowest shaft, in a spectrum: what a node's envelope holds of a single shaft. With half
 * as many, which is little more than the evidence test's six, a spectrum has to do. */
#define RW_TURNS 16.0F
/* Where no speed is known, spectra are scaled for the commonest motor, of 1800 rpm. */
#define RW_ASSUMED_SHAFT_HZ 30.0F
/* The velocity spectrum's rate is at least this times the fastest shaft's speed, so that it holds a
 * coupling's fourth order. */
#define RW_VALUES_A_TURN 10.0F
/* An envelope hears half of a standing line that adds this share to its band's noise: two fainter
 * ones beat too shallowly to show. */
#define RW_WHITENED_SHARE 0.02F
/* A taller one is left at most this many times under that, since each tap spent on it is missed by
 * the others. */
#define RW_WHITENED_DEPTH 20.0F
/* Enough to take out a carrier and its next two harmonics, each with its sidebands. */
#define RW_WHITENING_TAPS 24

/* ---- Baseline ---- */

/* What is usual is this percentile. A few loud snapshots do not move it, and a load that the
 * machine carries for a tenth of the time does. */
#define RW_USUAL_PERCENT 90
/* Vibration grows at most with the cube of the speed: unbalance with its square, flow faster. */
#define RW_SPEED_EXPONENT 3
/* Away from every learned speed there may be a resonance. With a Q of 12 its flank climbs a decibel
 * for each percent. The most that is allowed for doubles the level. */
#define RW_RESONANCE_DB_PER_RATIO 100.0F
#define RW_RESONANCE_DB 6.0F

/* ---- Limits ---- */

/* Over what is usual: half as much again, about the width of an ISO 20816 zone; twice; and four
 * times. Restarts, loads and remounts move a level by less than the second. */
#define RW_WARNING_DB 3.5F
#define RW_ALARM_DB 6.0F
#define RW_DANGER_DB 12.0F
/* A peak or one band scatters more than the whole level, so its limits lie this much further. */
#define RW_WIDE_PERCENT 150
/* A band counts as lying at most this far under the level, at a twentieth of its power. Its alarm
 * then takes 40% of that, which a whine or a neighbour's tone in an empty band does not have. */
#define RW_EMPTY_BAND_DB 13.0F
/* An envelope line counts as this high at the least, so that its warning takes a standing one. A
 * short baseline may have drawn a lower one from the noise. */
#define RW_LEAST_LINE_DB 6.0F
/* ISO 20816 takes no change of velocity for significant under this share of the B/C limit. */
#define RW_SIGNIFICANT_SHARE 0.25F
/* The index of a rise by one spread in every band. */
#define RW_KLID_WARNING 2.0F

/* ---- Alarm ---- */

/* An exceedance has lasted after this many snapshots in a row: a start or a stop spans fewer. */
#define RW_LASTING 4
/* It takes this many times as long for what one knock can move, so that knocks in one snapshot in
 * ten never add up, and as many times less for a steady level past danger. */
#define RW_HASTE 2
/* This many snapshots under a limit undo one over it, so a fault that comes and goes adds up if it
 * shows in more than a quarter. */
#define RW_MISSES 3
/* Snapshots that lie this far apart, a day less some hours, cannot wait for each other. */
#define RW_ALONE_S 72000.0F

#endif
