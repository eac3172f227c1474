/* What ranks tell each other beside their collective calls. All letters go to rank 0 or come from
 * it, so a large job opens no more connections than it has ranks. */
#include "core/clock.h"
#include "core/memory.h"
#include "group/group.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* The first rank to exit ends the job, and rank 0 may still have a checkpoint to write. */
enum { WAIT_FOR_ANSWER_MS = 20000, WAIT_FOR_SAVING_MS = 120000, WAIT_FOR_EXIT_MS = 5000 };
enum { WAIT_FOR_SENDING_MS = 1000 };

typedef enum letter_kind { NOTE, FAILED, LEFT, DISMISSED } letter_kind;

typedef struct letter {
    letter_kind kind;
    om_status status;
    int64_t started;
    char text[OM_MESSAGE_BYTES];
} letter;

typedef struct om_sent_letter {
    letter letter;
    om_request request;
    struct om_sent_letter *next;
} om_sent_letter;

/* To rank 0, or from it to all the others. Returns NULL, or why it failed. */
static const char *post(om_group *group, letter_kind kind, const char *text) {
    bool root = om_group_is_root(group);
    for (int32_t to = root; to < (root ? group->info.ranks : 1); to++) {
        om_sent_letter *sent = om_alloc(1, sizeof *sent);
        if (!sent) {
            return "out of memory";
        }
        sent->letter = (letter){kind, group->status, group->started, ""};
        (void)snprintf(sent->letter.text, sizeof sent->letter.text, "%s", text);
        const char *failure = group->mpi->send(to, &sent->letter, sizeof(letter), &sent->request);
        if (failure) {
            om_free(sent);
            return failure;
        }
        sent->next = group->unsent;
        group->unsent = sent;
    }
    return NULL;
}

static om_status status_of(const om_group *group) {
    return group->status == OM_OK ? OM_OK : OM_FAIL(group->status, "%s", group->message);
}

static void fail(om_group *group, om_status status, const char *message) {
    if (group->status == OM_OK) {
        group->status = status;
        (void)snprintf(group->message, sizeof group->message, "%s", message);
        if (!group->root_knows) {
            (void)post(group, FAILED, group->message); /* If not, this rank's exit ends the job. */
        }
    }
}

static om_status check_thread(const om_group *group) {
    return gettid() == group->thread
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT,
                         "a group is for the thread that joined it, until it leaves");
}

om_status om_group_settle(om_group *group, om_status status) {
    if (om_group_is_alone(group) || status == OM_OK || gettid() != group->thread) {
        return status;
    }
    if (group->status == OM_OK && !om_group_is_root(group)) {
        char name[32];
        (void)snprintf(name, sizeof name, "rank %d", group->info.rank);
        om_prefix_error(name);
    }
    fail(group, status, om_last_error());
    return om_group_is_root(group) ? status : status_of(group);
}

void om_group_fail(om_group *group, const char *message) {
    (void)om_group_settle(group, OM_FAIL(OM_ERROR_ARGUMENT, "%s", message ? message : "it failed"));
}

om_status om_group_accept(om_group *group, const char *failure) {
    return failure ? om_group_settle(group, OM_FAIL(OM_ERROR_NETWORK, "MPI: %s", failure)) : OM_OK;
}

static void read_letter(om_group *group, int32_t from, const letter *got) {
    if (got->kind == NOTE && group->options.on_message) {
        group->options.on_message(from, got->text, group->options.user);
    } else if (got->kind == FAILED) {
        group->root_knows = from == 0;
        fail(group, got->status, got->text);
    } else if (got->kind == LEFT) {
        group->left.count++;
        if (got->started < group->left.started) {
            group->left.started = got->started;
            group->left.rank = from;
        }
    }
    group->dismissed = group->dismissed || got->kind == DISMISSED;
}

static om_status exchange_letters(om_group *group) {
    for (om_sent_letter **link = &group->unsent; *link;) {
        om_sent_letter *sent = *link;
        bool done = false;
        OM_TRY(om_group_accept(group, group->mpi->test(&sent->request, &done)));
        if (done) {
            *link = sent->next;
            om_free(sent);
        } else {
            link = &sent->next;
        }
    }
    for (;;) {
        letter got;
        int32_t from = -1;
        OM_TRY(om_group_accept(group, group->mpi->receive(&got, sizeof got, &from)));
        if (from < 0) {
            return OM_OK;
        }
        read_letter(group, from, &got);
    }
}

om_status om_group_poll(om_group *group) {
    if (om_group_is_alone(group)) {
        return OM_OK;
    }
    OM_TRY(check_thread(group));
    OM_TRY(status_of(group));
    OM_TRY(exchange_letters(group));
    if (group->started > group->left.started) {
        om_set_error("rank %d has left the job, while others went on", group->left.rank);
        fail(group, OM_ERROR_ARGUMENT, om_last_error());
    }
    return status_of(group);
}

om_status om_group_wait(om_group *group, om_request *request) {
    enum { TESTS_FOR_A_POLL = 16 };
    for (unsigned tests = 1;; tests++) {
        bool done = false;
        OM_TRY(om_group_accept(group, group->mpi->test(request, &done)));
        if (done) {
            return OM_OK;
        }
        if (tests % TESTS_FOR_A_POLL == 0) {
            OM_TRY(om_group_poll(group));
            sched_yield(); /* The rank that is awaited may need this core. */
        }
    }
}

om_status om_group_tell(om_group *group, const char *message) {
    if (!message) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_group_tell: the message is NULL");
    }
    if (!om_group_is_root(group)) {
        OM_TRY(check_thread(group));
        OM_TRY(status_of(group));
        return om_group_accept(group, post(group, NOTE, message));
    }
    if (group && group->options.on_message) {
        group->options.on_message(0, message, group->options.user);
    }
    return OM_OK;
}

static void pause_briefly(void) {
    usleep(200);
}

static om_status part_in_peace(om_group *group) {
    bool root = om_group_is_root(group);
    OM_TRY(status_of(group));
    OM_TRY(om_group_accept(group, post(group, LEFT, "")));
    while (root ? group->left.count < group->info.ranks - 1 : !group->dismissed) {
        OM_TRY(om_group_poll(group));
        pause_briefly();
    }
    OM_TRY(root ? om_group_accept(group, post(group, DISMISSED, "")) : OM_OK);
    while (group->unsent) {
        OM_TRY(exchange_letters(group));
    }
    return OM_OK;
}

/* Returns once rank 0 has had its time to save and to speak. */
static void wait_for_root(om_group *group) {
    double start = om_now_ms();
    while (!group->dismissed &&
           om_now_ms() - start < (group->root_knows ? WAIT_FOR_SAVING_MS : WAIT_FOR_ANSWER_MS)) {
        (void)exchange_letters(group);
        pause_briefly();
    }
    for (start = om_now_ms(); group->dismissed && om_now_ms() - start < WAIT_FOR_EXIT_MS;) {
        pause_briefly();
    }
}

static void dismiss_after_failure(om_group *group) {
    (void)post(group, DISMISSED, "");
    for (double start = om_now_ms(); group->unsent && om_now_ms() - start < WAIT_FOR_SENDING_MS;) {
        (void)exchange_letters(group);
        pause_briefly();
    }
}

om_status om_group_part(om_group *group) {
    OM_TRY(check_thread(group));
    if (part_in_peace(group) == OM_OK) {
        return OM_OK;
    }
    (om_group_is_root(group) ? dismiss_after_failure : wait_for_root)(group);
    return OM_FAIL(group->dismissed ? OM_ERROR_CANCELLED : group->status, "%s", group->message);
}
