#include "app.h"

int rw_loan_begin(rw_app *app, rw_loan_kind kind, size_t bytes) {
    if (bytes > app->board->arena_bytes) {
        return RW_ERR_NO_MEMORY;
    }
    rw_loan_end(app);
    if (bytes > app->board->arena_bytes - app->monitoring.arena_bytes) {
        rw_monitoring_stop(app);
        app->monitoring.missed = true;
    }
    app->labelling.running = false;
    app->loan.kind = kind;
    app->loan.memory = (uint8_t *)app->board->arena + app->monitoring.arena_bytes;
    app->loan.used_ms = app->clock.now_ms;
    return RW_OK;
}

bool rw_loan_renew(rw_app *app, rw_loan_kind kind) {
    if (app->loan.kind == kind) {
        app->loan.used_ms = app->clock.now_ms;
    }
    return app->loan.kind == kind;
}

void rw_loan_end(rw_app *app) {
    if (app->loan.kind == RW_LOAN_NONE) {
        return;
    }
    app->loan.kind = RW_LOAN_NONE;
    if (app->monitoring.running) {
        rw_labelling_start(app);
    } else {
        rw_monitoring_start(app, true);
    }
}

void rw_loan_expire(rw_app *app) {
    if (app->clock.now_ms - app->loan.used_ms >= RW_LOAN_PATIENCE_MS) {
        rw_loan_end(app);
    }
}
