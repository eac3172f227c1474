#include "support/failures.h"

#include "core/error.h"
#include "core/mapping.h"
#include "core/random.h"
#include "support/allocations.h"
#include "support/test.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Every failure repeats the work before it, which is slow in these builds. */
#if defined(TEST_UNDER_EMULATOR) || defined(TEST_UNDER_TSAN)
enum { MOST_TRIES = 5 };
#elif defined(OMMAT_SANITIZED)
enum { MOST_TRIES = 50 };
#else
enum { MOST_TRIES = EVERY_PATH };
#endif

enum { DEEPEST = 24, MOST_REQUESTS = 1 << 20, LASTING_APART = 8, MOST_FILES = 64 };

static struct {
    int64_t requests;
    int64_t failing; /* Counted from 1; or 0. */
    bool lasting, tracing;
    void *refused[DEEPEST];
    int refused_depth;
    char message[OM_MESSAGE_BYTES];
} now;

static uint64_t seen_stacks[2 * MOST_REQUESTS];
static bool is_new_path[MOST_REQUESTS];

static bool is_new_stack(void) {
    void *stack[DEEPEST];
    uint64_t hash = om_hash_bytes(0, stack, sizeof *stack * (size_t)backtrace(stack, DEEPEST)) | 1;
    uint64_t slot = hash / 2 % (2 * (uint64_t)MOST_REQUESTS);
    while (seen_stacks[slot] && seen_stacks[slot] != hash) {
        slot = (slot + 1) % (2 * (uint64_t)MOST_REQUESTS);
    }
    bool is_new = !seen_stacks[slot];
    seen_stacks[slot] = hash;
    return is_new;
}

static bool is_within(const char *name, void *const *stack, int depth) {
    for (int i = 0; i < depth; i++) {
        Dl_info frame;
        if (dladdr(stack[i], &frame) &&
            (strstr(frame.dli_fname, name) || (frame.dli_sname && strstr(frame.dli_sname, name)))) {
            return true;
        }
    }
    return false;
}

/* Faults of other libraries, which no caller can mend:
 * - Jansson 2.14 does not check the doubling of its buffer for a token, which starts at 16 bytes.
 * - libwebp 1.2.4 frees a wild pointer if it cannot have 512 bytes for a table of code lengths.
 * - libzip 1.7 leaks as it opens a member, and HDF5 1.10 goes on to use freed memory. */
static bool is_spared(size_t bytes, void *const *stack, int depth) {
    return (bytes > 16 && (bytes & (bytes - 1)) == 0 && is_within("json_load", stack, depth)) ||
           (bytes == 512 && is_within("libwebp", stack, depth)) ||
           is_within("zip_fopen", stack, depth) || is_within("libhdf5", stack, depth);
}

static bool is_granted(size_t bytes) {
    if (now.tracing && now.requests < MOST_REQUESTS) {
        is_new_path[now.requests] = is_new_stack();
    }
    now.requests++;
    if (!now.failing || (now.lasting ? now.requests < now.failing : now.requests != now.failing)) {
        return true;
    }
    void *stack[DEEPEST];
    int depth = backtrace(stack, DEEPEST);
    if (is_spared(bytes, stack, depth)) {
        return true;
    }
    if (!now.refused_depth) {
        memcpy(now.refused, stack, sizeof stack);
        now.refused_depth = depth;
    }
    return false;
}

void start_failing(void) {
    om_set_error("%s", "");
    judge_allocations_with(is_granted);
}

om_status stop_failing(om_status status) {
    judge_allocations_with(NULL);
    (void)snprintf(now.message, sizeof now.message, "%s", om_last_error());
    return status;
}

static int count_open_files(void) {
    int count = 0;
    for (int file = 0; file < MOST_FILES; file++) {
        count += fcntl(file, F_GETFD) >= 0;
    }
    return count;
}

static int is_temporary(const char *path, const struct stat *entry, int kind, struct FTW *walk) {
    (void)entry, (void)kind;
    return walk->level > 0 && path[walk->base] == '.' && strstr(path + walk->base, ".part");
}

typedef struct work {
    const char *name;
    attempt_fn *attempt;
    void *user;
    uint64_t digest;
} work;

/* Returns what went wrong, or NULL. */
static const char *try_once(const work *what, om_status *status) {
    int files = count_open_files();
    allocation_counters before = count_allocations();
    uint64_t digest = 0;
    now.requests = now.refused_depth = 0;
    *status = what->attempt(what->user, &digest);
    allocation_counters after = count_allocations();
    bool says_why = strstr(now.message, *status == OM_ERROR_IO ? "allocate memory" : "memory");
    if (*status != OM_OK && (!says_why || (*status != OM_ERROR_MEMORY && *status != OM_ERROR_IO))) {
        return "it blames something else";
    }
    if (*status == OM_OK && digest != what->digest) {
        return "the result is wrong";
    }
    if (after.live_blocks != before.live_blocks || after.mapped_bytes != before.mapped_bytes) {
        return "memory leaks";
    }
    if (count_open_files() != files) {
        return "a file stays open";
    }
    return nftw(".", is_temporary, 8, FTW_PHYS) ? "a temporary file is left" : NULL;
}

static bool survives(const work *what, int64_t failing, bool lasting, int64_t *errors) {
    now.failing = failing;
    now.lasting = lasting;
    om_status status = OM_OK;
    const char *fault = try_once(what, &status);
    now.failing = 0;
    *errors += status != OM_OK;
    if (fault) {
        fprintf(stderr, "%s, failing allocation %d%s: %s. Status %d, \"%s\"\n", what->name,
                (int)failing, lasting ? " and on" : "", fault, (int)status, now.message);
        backtrace_symbols_fd(now.refused, now.refused_depth, STDERR_FILENO);
    }
    return !fault;
}

/* Returns how many allocations the work asks for. */
static int64_t find_paths(work *what) {
    backtrace(now.refused, DEEPEST); /* This loads a library, and the work may fill caches. */
    assert_ok(what->attempt(what->user, &what->digest));
    memset(seen_stacks, 0, sizeof seen_stacks);
    now.tracing = true;
    int64_t errors = 0;
    assert_true(survives(what, 0, false, &errors) && !errors);
    now.tracing = false;
    assert_in_range(now.requests, 1, MOST_REQUESTS);
    return now.requests;
}

void fail_each_allocation(const char *name, attempt_fn *attempt, void *user, int32_t tries) {
    const char *wanted = getenv("OMMAT_TEST_ALLOCATIONS");
    wanted = tries == EVERY_ALLOCATION ? "all" : wanted;
    bool all = wanted && strcmp(wanted, "all") == 0;
    work what = {name, attempt, user, 0};
    int64_t requests = find_paths(&what);
    int64_t paths = 0;
    for (int64_t i = 0; i < requests; i++) {
        paths += is_new_path[i];
    }
    int64_t stride = wanted ? 1 : paths / (tries < MOST_TRIES ? tries : MOST_TRIES) + 1;
    uint64_t turn = om_hash_bytes(0, name, strlen(name)) >> 1;
    int64_t tried = 0;
    int64_t errors = 0;
    int faults = 0;
    for (int64_t i = 0; i < requests; i++) {
        if ((all || is_new_path[i]) && turn++ % (uint64_t)stride == 0) {
            faults += !survives(&what, i + 1, false, &errors);
            faults += ++tried % LASTING_APART == 0 && !survives(&what, i + 1, true, &errors);
        }
    }
    print_message("%s: %d allocations on %d paths, of which %d were failed\n", name, (int)requests,
                  (int)paths, (int)tried);
    assert_int_equal(faults, 0);
    assert_true(errors > 0 || tried < 10); /* The work gets by without some allocations. */
}

uint64_t digest_of_files(const char *pattern) {
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    uint64_t digest = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        om_mapping *file = NULL;
        assert_ok(om_mapping_open(found.gl_pathv[i], &file));
        digest = om_hash_bytes(digest, file->bytes, file->size);
        om_mapping_release(file);
    }
    globfree(&found);
    return digest;
}
