/* Build switches and limits. The compiler's command line, or CMake, may set each of them.
 *
 * A switch at 0 keeps rw_table_load and the pipeline from calling that part, so the linker drops
 * it, and they refuse what needs it with RW_ERR_SWITCHED_OFF. `rotorwatch export` sets the defaults
 * below to what its models need; its option --with switches on more.
 *
 * No struct depends on anything here, so files that were built with other values still fit. */
#ifndef RW_CONFIG_H
#define RW_CONFIG_H

#ifndef RW_WITH_DISCRIMINANT
#define RW_WITH_DISCRIMINANT 1 /* the default classifier */
#endif

#ifndef RW_WITH_KLID
#define RW_WITH_KLID 1 /* the KDE-KLID classifier */
#endif

#ifndef RW_WITH_CHMM
#define RW_WITH_CHMM 1 /* the coupled HMM classifier, and kernel PCA */
#endif

#ifndef RW_WITH_MONITOR
#define RW_WITH_MONITOR 1 /* baselines, health states and alarms */
#endif

#ifndef RW_WITH_REPLAY
#define RW_WITH_REPLAY 1 /* the node application runs a host's recordings */
#endif

/* What the evidence test does only for a host's analysis: many bands, beats, and tones
 * that are not a rotor's. */
#ifndef RW_WITH_ANALYSIS
#define RW_WITH_ANALYSIS 1
#endif

#define RW_WITH_ANY_CLASSIFIER (RW_WITH_DISCRIMINANT || RW_WITH_KLID || RW_WITH_CHMM)

/* A monitor with no classifier beside it works on one second in many. So at -Os, or with this at 0,
 * it takes plainer kernels, with no table for the FFT and no unrolled wavelet filter. */
#ifndef RW_UNROLL_KERNELS
#define RW_UNROLL_KERNELS 1 /* 0 gives up speed for flash */
#endif

/* Lower limits take less stack. A table that is past one is refused as RW_ERR_TABLE_CONTENT. */

#ifndef RW_LIMIT_CLASSES
#define RW_LIMIT_CLASSES 32 /* at most 32 */
#endif

#ifndef RW_LIMIT_CHMM_WORK
#define RW_LIMIT_CHMM_WORK 192 /* see chmm.h */
#endif

#ifndef RW_LIMIT_KERNEL_PCA_WIDTH
#define RW_LIMIT_KERNEL_PCA_WIDTH 128 /* see kernel_pca.h */
#endif

#endif
