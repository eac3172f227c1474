/* The ommat program: picks the command. */
#include "catalog.h"
#include "completion.h"
#include "man_page.h"
#include "output.h"

#include <ommat/ommat.h>

#include <signal.h>
#include <string.h>

/* Those whose first word is group, or all for NULL. */
static void list_commands(FILE *stream, const char *group) {
    fputs("Commands, each with its own --help:\n", stream);
    for (const command *const *each = commands; *each; each++) {
        if (!group || second_word(*each, group)) {
            fprintf(stream, "  %-14s%s\n", (*each)->name, (*each)->summary);
        }
    }
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* group is the known word before the unknown one, or NULL. */
static int refuse_command(const char *group, const char *word) {
    const command *similar = similar_command(group, word);
    char hint[64] = "";
    if (similar) {
        snprintf(hint, sizeof hint, ": try ommat %s", similar->name);
    }
    if (group) {
        return FAIL(STATUS_USAGE, "'%s %s' is not a command%s (see ommat %s --help)", group, word,
                    hint, group);
    }
    return FAIL(STATUS_USAGE, "'%s' is not a command%s (see ommat --help)", word, hint);
}

/* For a first word with no known second one. */
static int explain_group(const char *group, const char *second, bool help, const command *first) {
    help = second ? asks_for_help(second) : help;
    if (second && !help) {
        return refuse_command(group, second);
    }
    FILE *stream = help ? stdout : stderr;
    fprintf(stream, "Usage: ommat %s COMMAND [ARGUMENT...]\n\n", group);
    list_commands(stream, group);
    fprintf(stream, "\n%s\nExample:\n  %s\n", data_help, first->example);
    return help ? STATUS_OK : STATUS_USAGE;
}

static int run_named(int count, const char **words, bool help) {
    int used = 0;
    const command *named = find_command(count, words, &used);
    if (named) {
        return help ? invoke_command(named, 1, (const char *[]){"--help", NULL})
                    : invoke_command(named, count - used, words + used);
    }
    for (const command *const *each = commands; *each; each++) {
        if (second_word(*each, words[0])) {
            return explain_group(words[0], count > 1 ? words[1] : NULL, help, *each);
        }
    }
    return refuse_command(NULL, words[0]);
}

static void print_help(FILE *stream) {
    fputs("Runs convolutional networks.\n\n"
          "Usage: ommat COMMAND [ARGUMENT...]\n"
          "       ommat help [COMMAND]\n\n",
          stream);
    list_commands(stream, NULL);
    fputs("\nIn place of a command:\n", stream);
    for (const program_flag *each = program_flags; each->name; each++) {
        char usage[32];
        snprintf(usage, sizeof usage, "%s %s", each->name, each->value ? each->value : "");
        fprintf(stream, "  %-20s%s\n", usage, each->help);
    }
    fprintf(stream, "\n%s%s\nExample:\n  %s\n", model_help, data_help, classify_command.example);
}

static int dispatch(int argc, const char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    bool help_on_command = argc > 2 && strcmp(argv[1], "help") == 0;
    int first = help_on_command ? 2 : 1;
    const char *name = argv[first];
    if (asks_for_help(name)) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(name, "--version") == 0) {
        printf("ommat %s\n", om_version());
        return STATUS_OK;
    }
    if (strcmp(name, "--man") == 0) {
        print_man_page();
        return STATUS_OK;
    }
    if (strcmp(name, "--completion") == 0) {
        return print_completion_script(argc - first - 1, argv + first + 1);
    }
    if (strcmp(name, "--complete") == 0) {
        return print_completions(argc - first - 1, argv + first + 1);
    }
    return run_named(argc - first, argv + first, help_on_command);
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* So that a write past the limit fails with a message. */
    int status = dispatch(argc, (const char **)argv);
    return flush_output() ? status : STATUS_FAILURE;
}
