/* What the core's functions return: RW_OK, or a negative reason. The numbers go on the wire and
 * never change. */
#ifndef RW_STATUS_H
#define RW_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

#define RW_STATUSES(X)                                                                             \
    X(RW_OK, 0, "no error")                                                                        \
    X(RW_ERR_ARGUMENT, -1, "an argument is out of range")                                          \
    X(RW_ERR_NOT_FINITE, -2, "the signal holds NaN or infinity")                                   \
    X(RW_ERR_CONSTANT, -3, "the signal is exactly constant")                                       \
    X(RW_ERR_NO_MEMORY, -4, "it needs more RAM than there is")                                     \
    X(RW_ERR_NOT_A_TABLE, -5, "it is not a rotorwatch table")                                      \
    X(RW_ERR_TABLE_VERSION, -6, "the table's format is newer than this version reads")             \
    X(RW_ERR_TABLE_TRUNCATED, -7, "the table is truncated")                                        \
    X(RW_ERR_TABLE_TOO_LARGE, -8, "the table is too large")                                        \
    X(RW_ERR_TABLE_CHECKSUM, -9, "the table is corrupt: its checksum is wrong")                    \
    X(RW_ERR_TABLE_SECTION, -10, "the table needs a section that this version lacks")              \
    X(RW_ERR_TABLE_FEATURE, -11, "the table needs a feature that this version lacks")              \
    X(RW_ERR_TABLE_CONTENT, -12, "the table's contents are invalid")                               \
    X(RW_ERR_HOST_ONLY, -13, "the model runs on the host only")                                    \
    X(RW_ERR_SIGNAL, -14, "the rate, unit or channels differ from the table's")                    \
    X(RW_ERR_STATE, -15, "that is not possible in the present state")                              \
    X(RW_ERR_IO, -16, "the storage failed")                                                        \
    X(RW_ERR_SWITCHED_OFF, -17, "it needs a part that config.h switches off")

#define RW_STATUS_ENUMERATOR(name, value, text) name = (value),
typedef enum { RW_STATUSES(RW_STATUS_ENUMERATOR) } rw_status;

/* The reason in words, as a static string. Never NULL. */
const char *rw_status_text(int status);

#ifdef __cplusplus
}
#endif

#endif
