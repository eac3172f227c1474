#include "verify_workers.h"

#include "clock.h"
#include "interrupt.h"
#include "output.h"
#include "progress.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PRINTED = 4096, OPEN_FOLDERS = 16 };

/* What a worker shares with its parent. */
typedef struct mailbox {
    bool complete;
    max_align_t answer[];
} mailbox;

/* Zero is an idle one. */
typedef struct worker {
    pid_t pid;
    int job;
    double start_ms;
    bool timed_out;
    char *folder;
    FILE *printed;
    mailbox *box;
} worker;

typedef struct crew {
    const batch *jobs;
    worker *workers;
    int size, busy;
    double timeout_ms;
    sigset_t awaited, mask_before;
} crew;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

static void clear_worker(const crew *all, worker *self) {
    if (self->folder) {
        nftw(self->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
    free(self->folder);
    if (self->printed) {
        fclose(self->printed);
    }
    if (self->box) {
        munmap(self->box, sizeof(mailbox) + all->jobs->answer_bytes);
    }
    *self = (worker){0};
}

static const char *temporary_root(void) {
    const char *root = getenv("TEST_TMPDIR");
    root = root && *root ? root : getenv("TMPDIR");
    return root && *root ? root : "/tmp";
}

static bool equip(const crew *all, worker *self) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ommat-verify-XXXXXX", temporary_root());
    if (!mkdtemp(path)) {
        return false;
    }
    self->folder = allocated(strdup(path));
    snprintf(path, sizeof path, "%s/printed", self->folder);
    self->printed = fopen(path, "w+e");
    if (!self->printed) {
        return false;
    }
    void *box = mmap(NULL, sizeof(mailbox) + all->jobs->answer_bytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    self->box = box == MAP_FAILED ? NULL : box;
    return self->box != NULL;
}

__attribute__((noreturn)) static void work(const crew *all, const worker *self, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || dup2(fileno(self->printed), STDOUT_FILENO) < 0 ||
        dup2(fileno(self->printed), STDERR_FILENO) < 0 || setenv("TMPDIR", self->folder, 1) != 0) {
        _exit(STATUS_FAILURE);
    }
    sigprocmask(SIG_SETMASK, &all->mask_before, NULL);
    all->jobs->work(self->job, self->box->answer, all->jobs->user);
    self->box->complete = true;
    exit(STATUS_OK);
}

static int start(crew *all, worker *self, int job) {
    *self = (worker){.job = job, .start_ms = now_ms()};
    pid_t parent = getpid();
    fflush(stdout); /* Or the worker would write it again. */
    self->pid = equip(all, self) ? fork() : -1;
    if (self->pid == 0) {
        work(all, self, parent);
    }
    if (self->pid < 0) {
        complain("cannot start a worker with a folder in %s: %s", temporary_root(),
                 strerror(errno));
        clear_worker(all, self);
        return STATUS_FAILURE;
    }
    all->busy++;
    return STATUS_OK;
}

static void read_printed(FILE *stream, char *text) {
    off_t size = lseek(fileno(stream), 0, SEEK_END);
    ssize_t length = pread(fileno(stream), text, MOST_PRINTED - 1,
                           size >= MOST_PRINTED ? size - MOST_PRINTED + 1 : 0);
    text[length > 0 ? length : 0] = '\0';
}

static bool conclude(const crew *all, const worker *self, int status) {
    char mishap[128] = "";
    if (self->timed_out) {
        snprintf(mishap, sizeof mishap, "timed out after %g s", all->timeout_ms / 1e3);
    } else if (WIFSIGNALED(status)) {
        snprintf(mishap, sizeof mishap, "crashed with signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != STATUS_OK || !self->box->complete) {
        snprintf(mishap, sizeof mishap, "its worker exited with status %d", WEXITSTATUS(status));
    }
    char printed[MOST_PRINTED];
    read_printed(self->printed, printed);
    job_end end = {*mishap ? NULL : self->box->answer, mishap, printed,
                   (now_ms() - self->start_ms) / 1e3};
    return all->jobs->finish(self->job, &end, all->jobs->user);
}

/* Ctrl-C reaches the workers too, and their ends are then no crashes. */
static bool is_interrupted(const crew *all, double wait_ms) {
    struct timespec wait = {(time_t)(wait_ms / 1e3), (long)(fmod(wait_ms, 1e3) * 1e6)};
    int number = sigtimedwait(&all->awaited, NULL, &wait);
    if (number > 0 && number != SIGCHLD) {
        interruption = number;
    }
    return interruption != 0;
}

static double until_a_deadline(const crew *all) {
    double wait_ms = all->timeout_ms;
    for (const worker *each = all->workers; each < all->workers + all->size; each++) {
        if (each->pid && !each->timed_out) {
            wait_ms = fmin(wait_ms, each->start_ms + all->timeout_ms - now_ms());
        }
    }
    return fmax(wait_ms, 0);
}

static int collect(crew *all) {
    if (is_interrupted(all, until_a_deadline(all))) {
        return STATUS_FAILURE;
    }
    bool goes_on = true;
    for (worker *each = all->workers; goes_on && each < all->workers + all->size; each++) {
        int status = 0;
        if (each->pid && waitpid(each->pid, &status, WNOHANG) == each->pid) {
            goes_on = conclude(all, each, status);
            clear_worker(all, each);
            all->busy--;
        } else if (each->pid && now_ms() >= each->start_ms + all->timeout_ms) {
            each->timed_out = true;
            kill(each->pid, SIGKILL);
        }
    }
    return goes_on ? STATUS_OK : STATUS_FAILURE;
}

static void await_signals(crew *all) {
    sigemptyset(&all->awaited);
    const int numbers[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        bool ignored = sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN;
        if (!ignored || (numbers[i] != SIGHUP && numbers[i] != SIGPIPE)) { /* As under nohup. */
            sigaddset(&all->awaited, numbers[i]);
        }
    }
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, there would be no exit statuses. */
    sigprocmask(SIG_BLOCK, &all->awaited, &all->mask_before);
}

int run_batch(const batch *jobs, int most_workers, double timeout_seconds) {
    crew all = {jobs, allocated(calloc((size_t)most_workers, sizeof(worker))), most_workers,
                .timeout_ms = 1e3 * timeout_seconds};
    await_signals(&all);
    int status = STATUS_OK;
    for (int next = 0; status == STATUS_OK && (next < jobs->count || all.busy);) {
        for (int i = 0; status == STATUS_OK && i < all.size && next < jobs->count; i++) {
            status = all.workers[i].pid ? STATUS_OK : start(&all, &all.workers[i], next++);
        }
        status = status == STATUS_OK ? collect(&all) : status;
    }
    for (worker *each = all.workers; each < all.workers + all.size; each++) {
        if (each->pid) {
            kill(each->pid, SIGKILL);
            waitpid(each->pid, NULL, 0);
            clear_worker(&all, each);
        }
    }
    free(all.workers);
    progress_erase();
    sigprocmask(SIG_SETMASK, &all.mask_before, NULL);
    die_if_interrupted();
    return status;
}
