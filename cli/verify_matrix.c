/* Which cases run, on which devices and in which precisions. */
#include "model.h"
#include "output.h"
#include "verify.h"
#include "verify_workers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 128, MESSAGE_BYTES = 1024 };

typedef struct column {
    char device[32];
    om_precision precision;
} column;

typedef struct survey {
    column columns[MOST_COLUMNS];
    int count;
    char error[MESSAGE_BYTES];
} survey;

typedef struct row {
    const om_verify_case *which;
    const char *name;
    bool is_int8;
} row;

typedef struct table {
    const verify_request *request;
    survey machine;
    row *rows;
    int row_count;
} table;

static void add_columns(survey *found, const char *device, om_precision wanted) {
    for (om_precision each = OM_PRECISION_F32; om_precision_name(each); each++) {
        if ((!wanted || each == wanted) && found->count < MOST_COLUMNS &&
            om_device_has_precision(device, each)) {
            column *added = &found->columns[found->count++];
            snprintf(added->device, sizeof added->device, "%s", device);
            added->precision = each;
        }
    }
}

static void survey_machine(int job, void *answer, void *user) {
    (void)job;
    survey *found = answer;
    const verify_request *request = ((const table *)user)->request;
    const char *device = request->device;
    om_context *opened = NULL;
    if (om_context_create(OM_DEVICE(.device = device, .precision = device ? request->precision : 0),
                          &opened) != OM_OK) {
        snprintf(found->error, sizeof found->error, "%s", om_last_error());
    } else if (device) {
        add_columns(found, strcmp(device, "vulkan") == 0 ? "vulkan:0" : device, request->precision);
    }
    om_context_destroy(opened);
    for (int i = 0; !device && om_device_name(i); i++) {
        if (strcmp(om_device_name(i), "reference") != 0) {
            add_columns(found, om_device_name(i), request->precision);
        }
    }
}

static bool take_survey(int job, const job_end *end, void *user) {
    (void)job;
    table *self = user;
    if (!end->answer) {
        complain("looking for devices %s; --device cpu does without", end->mishap);
        return false;
    }
    self->machine = *(const survey *)end->answer;
    if (*self->machine.error) {
        complain("%s", self->machine.error);
    } else if (!self->machine.count) {
        complain("no device here has %s (see ommat info)",
                 om_precision_name(self->request->precision));
    }
    return !*self->machine.error && self->machine.count > 0;
}

static char *id_of(const row *line, const column *place) {
    char *id = NULL;
    int length =
        asprintf(&id, "%s/%s/%s", line->name, place->device, om_precision_name(place->precision));
    return allocated(length < 0 ? NULL : id);
}

static bool passes_filters(const text_list *filters, const char *id) {
    bool passes = filters->count == 0;
    for (size_t i = 0; i < filters->count; i++) {
        passes =
            passes || strcmp(filters->items[i], id) == 0 || fnmatch(filters->items[i], id, 0) == 0;
    }
    return passes;
}

static bool may_run(const table *self, const row *line) {
    int mark = self->request->mark;
    if (line->which->kind == OM_CASE_BUILT_IN && mark != ANY_MARK &&
        line->which->nightly != (mark == NIGHTLY)) {
        return false;
    }
    bool passes = false;
    for (int i = 0; i < self->machine.count && !passes; i++) {
        char *id = id_of(line, &self->machine.columns[i]);
        passes = passes_filters(&self->request->filters, id);
        free(id);
    }
    return passes;
}

/* Cases of one name go by their paths, and one that is named twice runs once. */
static void add_row(table *self, const om_verify_case *which) {
    row added = {which, which->name, false};
    for (row *other = self->rows; which->source && other < self->rows + self->row_count; other++) {
        if (strcmp(other->which->source, which->source) == 0) {
            return;
        }
        if (strcmp(other->which->name, which->name) == 0) {
            other->name = other->which->source;
            added.name = which->source;
        }
    }
    self->rows = allocated(reallocarray(self->rows, (size_t)self->row_count + 1, sizeof(row)));
    self->rows[self->row_count++] = added;
}

static int list_rows(table *self, const invocation *call, matrix *made) {
    made->suite_count = call->operand_count ? call->operand_count : 1;
    made->suites = allocated(calloc((size_t)made->suite_count, sizeof(om_verify_suite *)));
    for (int i = 0; i < made->suite_count; i++) {
        const char *source = call->operand_count ? call->operands[i] : NULL;
        if (source && means_random_weights(source)) {
            return refuse_random_weights(source);
        }
        om_status status = om_verify_list(source, &made->suites[i]);
        if (status != OM_OK) {
            return exit_status(status);
        }
        for (int32_t index = 0; om_verify_case_at(made->suites[i], index); index++) {
            add_row(self, om_verify_case_at(made->suites[i], index));
        }
    }
    return STATUS_OK;
}

static void drop_unwanted_rows(table *self) {
    int kept = 0;
    for (int i = 0; i < self->row_count; i++) {
        if (may_run(self, &self->rows[i])) {
            self->rows[kept++] = self->rows[i];
        }
    }
    self->row_count = kept;
}

typedef struct inspection {
    om_precision precision;
    char error[MESSAGE_BYTES];
} inspection;

static void inspect_row(int job, void *answer, void *user) {
    inspection *found = answer;
    if (om_verify_precision(((const table *)user)->rows[job].which, &found->precision) != OM_OK) {
        snprintf(found->error, sizeof found->error, "%s", om_last_error());
    }
}

/* A folder whose model does not load is one case among many, which says so when it runs. */
static bool take_inspection(int job, const job_end *end, void *user) {
    row *line = &((table *)user)->rows[job];
    const inspection *found = end->answer;
    line->is_int8 = found && found->precision == OM_PRECISION_INT8;
    if (found && *found->error && line->which->kind == OM_CASE_MODEL) {
        complain("%s", found->error);
        return false;
    }
    return true;
}

static int inspect_rows(table *self, bool built_in) {
    if (!built_in) {
        return run_batch(
            &(batch){self->row_count, sizeof(inspection), inspect_row, take_inspection, self},
            jobs_of(self->request), timeout_of(self->request));
    }
    for (int i = 0; i < self->row_count; i++) {
        inspection found = {0};
        inspect_row(i, &found, self);
        self->rows[i].is_int8 = found.precision == OM_PRECISION_INT8;
    }
    return STATUS_OK;
}

/* Column by column, so that dealing cells in turn gives each shard its part of every device. */
static int fill_cells(const table *self, matrix *made) {
    const verify_request *request = self->request;
    const survey *machine = &self->machine;
    made->cells =
        allocated(calloc((size_t)self->row_count * (size_t)machine->count + 1, sizeof(cell)));
    int selected = 0;
    for (const column *place = machine->columns; place < machine->columns + machine->count;
         place++) {
        for (int i = 0; i < self->row_count; i++) {
            const row *line = &self->rows[i];
            char *id = id_of(line, place);
            bool wanted = line->is_int8 == (place->precision == OM_PRECISION_INT8) &&
                          passes_filters(&request->filters, id);
            if (wanted && selected++ % request->shard.count == request->shard.index) {
                made->cells[made->count++] =
                    (cell){line->which, id, allocated(strdup(place->device)),
                           .precision = place->precision};
            } else {
                free(id);
            }
        }
    }
    if (selected) {
        return STATUS_OK;
    }
    return FAIL(STATUS_FAILURE, "%s",
                self->request->filters.count
                    ? "no case has that ID, mark and precision; a filter must match the whole of "
                      "an ID that --list shows"
                    : "no case has that mark and precision; only a quantized one runs in int8");
}

int make_matrix(const verify_request *request, const invocation *call, matrix *made) {
    enum { SURVEY_SECONDS = 120 };
    table self = {.request = request};
    *made = (matrix){0};
    int status = list_rows(&self, call, made);
    if (status == STATUS_OK) {
        status = run_batch(&(batch){1, sizeof(survey), survey_machine, take_survey, &self}, 1,
                           SURVEY_SECONDS);
    }
    if (status == STATUS_OK) {
        drop_unwanted_rows(&self);
        status = inspect_rows(&self, call->operand_count == 0);
    }
    status = status == STATUS_OK ? fill_cells(&self, made) : status;
    free(self.rows);
    return status;
}

void free_matrix(matrix *self) {
    for (int i = 0; i < self->count; i++) {
        cell *each = &self->cells[i];
        free(each->id);
        free(each->device);
        free(each->message);
        free(each->cause);
        free(each->printed);
    }
    free(self->cells);
    for (int i = 0; i < self->suite_count; i++) {
        om_verify_suite_destroy(self->suites[i]);
    }
    free(self->suites);
}
