/* ommat verify */
#include "verify.h"

#include "model.h"
#include "output.h"
#include "output_file.h"
#include "progress.h"
#include "verify_workers.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT = 600, MOST_JOBS = 256 };

static verify_request asked = {.mark = ANY_MARK};
static const char *junit;
static bool lists;

static const char *mark_name(int index) {
    return index == PRECOMMIT ? "precommit" : index == NIGHTLY ? "nightly" : NULL;
}

static bool parse_shard(const char *text, shard *parsed) {
    if (fnmatch("+([0-9])/+([0-9])", text, FNM_EXTMATCH) != 0) {
        return false;
    }
    char *slash = NULL;
    long long index = strtoll(text, &slash, 10);
    long long count = strtoll(slash + 1, NULL, 10);
    *parsed = (shard){(int32_t)index, (int32_t)count};
    return index < count && count <= INT32_MAX;
}

static int read_shard(const flag *self, const char *text) {
    return parse_shard(text, self->target)
               ? STATUS_OK
               : FAIL(STATUS_USAGE, "--%s takes I/N, with I from 0 to N - 1, not '%s'", self->name,
                      text);
}

/* As the other commands do, though the defaults differ. */
static int read_as_device_flag(const flag *self, const char *text) {
    const flag *shared = device_flags;
    while (strcmp(shared->name, self->name) != 0) {
        shared++;
    }
    return shared->read(self, text);
}

static const flag flags[] = {
    {"list", NULL, "Print the cases' IDs, and run none", .read = read_switch, .target = &lists},
    {"filter", "GLOB", "Only IDs that match, such as 'conv/*'; may be repeated",
     .read = read_repeated, .target = &asked.filters},
    {"mark", "NAME", "Of the built-in cases, only precommit (quick) or nightly (large) ones",
     .read = read_choice, .target = &asked.mark, .choices = mark_name},
    {"device", "NAME", "cpu, vulkan, vulkan:N or reference (default: all but reference)",
     .read = read_as_device_flag, .target = &asked.device, .choices = device_kind},
    {"precision", "TYPE", "f32, bf16, f16 or int8 (default: all that each device has)",
     .read = read_as_device_flag, .choices = precision_name},
    {"jobs", "N", "Cases at a time (default: one for each core allowed)", .read = read_count,
     .target = &asked.jobs, .most = MOST_JOBS},
    {"threads", "N", "Threads for each case (default: 1, and for a MODEL one for each core)",
     .read = read_count, .target = &asked.threads, .most = 256},
    {"shard", "I/N", "Only part I of N, counting from 0", .read = read_shard,
     .target = &asked.shard},
    {"junit", "FILE", "Write the results as JUnit XML too", .read = read_text, .target = &junit},
    {"timeout", "SECONDS", "For each case (default: 600)", .read = read_positive,
     .target = &asked.timeout, .most = 1000000},
    {"atol", "X", "The absolute tolerance, in place of each precision's own", .read = read_number,
     .target = &asked.atol, .most = 1000000},
    {"rtol", "X", "The relative one, likewise", .read = read_number, .target = &asked.rtol,
     .most = 1000000},
    {"seed", "N", "Draw other inputs (default: 0)", .read = read_seed, .target = &asked.seed},
    {"batch", "N", "For a MODEL's first dimension, if that is open (default: 1)",
     .read = read_count, .target = &asked.batch_size, .most = 65536},
    {"size", "N", "For its other open dimensions (default: its image size, or 32)",
     .read = read_count, .target = &asked.side, .most = 8192},
    {0},
};

double timeout_of(const verify_request *request) {
    return request->timeout.given ? request->timeout.value : DEFAULT_TIMEOUT;
}

int jobs_of(const verify_request *request) {
    return request->jobs ? request->jobs : om_default_threads();
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Bazel's protocol for test programs. Flags come first. */
static int read_environment(void) {
    const char *filter = setting("TESTBRIDGE_TEST_ONLY");
    if (filter && !asked.filters.count) {
        asked.filters.items[asked.filters.count++] = filter;
    }
    junit = junit ? junit : setting("XML_OUTPUT_FILE");
    const char *total = setting("TEST_TOTAL_SHARDS");
    const char *index = setting("TEST_SHARD_INDEX");
    if (!asked.shard.count) {
        char text[64];
        snprintf(text, sizeof text, "%s/%s",
                 !total  ? "0"
                 : index ? index
                         : "",
                 total ? total : "1");
        if (!parse_shard(text, &asked.shard)) {
            return FAIL(STATUS_USAGE,
                        "TEST_SHARD_INDEX must be from 0 to TEST_TOTAL_SHARDS - 1, not '%s'", text);
        }
    }
    const char *status_file = setting("TEST_SHARD_STATUS_FILE");
    FILE *touched = status_file ? fopen(status_file, "w") : NULL;
    if (status_file && (!touched || fclose(touched) != 0)) {
        return FAIL(STATUS_FAILURE, "cannot write %s: %s", status_file, strerror(errno));
    }
    return STATUS_OK;
}

static void list_cells(const matrix *all, bool json) {
    for (const cell *each = all->cells; each < all->cells + all->count; each++) {
        if (json) {
            const char *mark = each->which->source ? NULL : mark_name(each->which->nightly);
            print_json(json_pack("{so ss ss so}", "id", json_text(each->id), "device", each->device,
                                 "precision", om_precision_name(each->precision), "mark",
                                 mark ? json_string(mark) : json_null()));
        } else {
            print_text(each->id, 0);
            putchar('\n');
        }
    }
}

typedef struct session {
    matrix all;
    bool json;
    int done, shown;
} session;

/* The thread count does not follow --jobs, since it may change the rounding. */
static void run_cell(int job, void *answer, void *user) {
    const cell *self = &((const session *)user)->all.cells[job];
    om_verify_result *result = answer;
    result->size = sizeof *result;
    int32_t threads = asked.threads || self->which->kind == OM_CASE_MODEL ? asked.threads : 1;
    const om_verify_options *options =
        OM_VERIFY(.device = OM_DEVICE(.device = self->device, .threads = threads,
                                      .precision = self->precision),
                  .atol = asked.atol.given ? &asked.atol.value : NULL,
                  .rtol = asked.rtol.given ? &asked.rtol.value : NULL, .seed = asked.seed,
                  .batch_size = asked.batch_size, .image_size = asked.side);
    if (om_verify_run(self->which, options, result) != OM_OK) {
        snprintf(result->message, sizeof result->message, "%s", om_last_error());
    }
}

/* Cells are shown in the list's order, whichever ends first. */
static bool take_result(int job, const job_end *end, void *user) {
    session *self = user;
    cell *ended = &self->all.cells[job];
    const om_verify_result *result = end->answer;
    ended->done = true;
    ended->is_error = !result;
    ended->verdict = result ? result->verdict : OM_VERDICT_FAILED;
    ended->message = allocated(strdup(result ? result->message : end->mishap));
    ended->cause = allocated(strdup(result ? result->cause : ""));
    ended->printed = allocated(strdup(ended->verdict == OM_VERDICT_FAILED ? end->printed : ""));
    ended->seconds = end->seconds;
    progress_erase();
    for (; self->shown < self->all.count && self->all.cells[self->shown].done; self->shown++) {
        const cell *next = &self->all.cells[self->shown];
        if (!self->json || next->verdict == OM_VERDICT_FAILED) {
            print_cell(self->json ? stderr : stdout, &asked, next);
        }
    }
    fflush(stdout);
    char figures[32];
    snprintf(figures, sizeof figures, "%d/%d", ++self->done, self->all.count);
    progress_show("verifying", (double)self->done / self->all.count, figures);
    return !ferror(stdout);
}

static int run_cells(session *self) {
    int status =
        run_batch(&(batch){self->all.count, sizeof(om_verify_result), run_cell, take_result, self},
                  jobs_of(&asked), timeout_of(&asked));
    if (status != STATUS_OK) {
        return status;
    }
    tally sum = tally_of(&self->all);
    if (self->json) {
        print_json(json_pack("{si si si}", "passed", sum.passed, "failed", sum.failed, "skipped",
                             sum.skipped));
    } else {
        printf("%d passed, %d failed, %d skipped\n", sum.passed, sum.failed, sum.skipped);
    }
    status = junit ? write_junit(junit, &asked, &self->all) : STATUS_OK;
    return sum.failed ? STATUS_FAILURE : status;
}

static int run(const invocation *call) {
    asked.precision = settings.device.precision;
    session self = {.json = call->json};
    int status = read_environment();
    status = status == STATUS_OK && junit && !lists ? check_writable(junit) : status;
    status = status == STATUS_OK ? make_matrix(&asked, call, &self.all) : status;
    if (status == STATUS_OK && lists) {
        list_cells(&self.all, call->json);
    } else if (status == STATUS_OK) {
        status = run_cells(&self);
    }
    free_matrix(&self.all);
    return status;
}

const command verify_command = {
    .name = "verify",
    .summary = "Checks that each device gives the right answers, for every op or for a model.",
    .operands = "[MODEL|CASE_DIR...]",
    .most_operands = INT_MAX,
    .example = "ommat verify --mark precommit --junit results.xml",
    .flags = {flags},
    .run = run,
};
