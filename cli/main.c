/* The ommat program: picks the command. */
#include "command.h"
#include "output.h"

#include <ommat/ommat.h>

#include <signal.h>
#include <string.h>

static const command *const commands[] = {
    &classify_command,  &run_command,          &train_command,      &eval_command,
    &quantize_command,  &export_command,       &curvature_command,  &verify_command,
    &bench_command,     &profile_command,      &info_command,       &data_inspect_command,
    &data_pack_command, &data_preview_command, &data_bench_command, NULL,
};

/* What follows word in a name of two words, such as "data inspect"; or NULL. */
static const char *second_word(const command *each, const char *word) {
    size_t length = strlen(word);
    bool starts = strncmp(each->name, word, length) == 0 && each->name[length] == ' ';
    return starts ? each->name + length + 1 : NULL;
}

/* Those whose first word is group, or all for NULL. */
static void list_commands(FILE *stream, const char *group) {
    fputs("Commands, each with its own --help:\n", stream);
    for (const command *const *each = commands; *each; each++) {
        if (!group || second_word(*each, group)) {
            fprintf(stream, "  %-14s%s\n", (*each)->name, (*each)->summary);
        }
    }
}

static const char data_help[] =
    "DATA is a folder of class folders, or one with train/ and val/; a file list; or TFRecord,\n"
    "RecordIO, LMDB or IDX files.\n";

static bool asks_for_help(const char *word) {
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* For a first word with no known second one. */
static int explain_group(const char *group, const char *second, bool help, const command *first) {
    help = second ? asks_for_help(second) : help;
    if (second && !help) {
        return FAIL(STATUS_USAGE, "'%s %s' is not a command of this build (see ommat %s --help)",
                    group, second, group);
    }
    FILE *stream = help ? stdout : stderr;
    fprintf(stream, "Usage: ommat %s COMMAND [ARGUMENT...]\n\n", group);
    list_commands(stream, group);
    fprintf(stream, "\n%s\nExample:\n  %s\n", data_help, first->example);
    return help ? STATUS_OK : STATUS_USAGE;
}

static int run_named(int count, const char **words, bool help) {
    const command *in_group = NULL;
    for (const command *const *each = commands; *each; each++) {
        const char *second = second_word(*each, words[0]);
        int used = second ? 2 : 1;
        if (count >= used && strcmp(words[used - 1], second ? second : (*each)->name) == 0) {
            return help ? invoke_command(*each, 1, (const char *[]){"--help", NULL})
                        : invoke_command(*each, count - used, words + used);
        }
        in_group = second && !in_group ? *each : in_group;
    }
    if (in_group) {
        return explain_group(words[0], count > 1 ? words[1] : NULL, help, in_group);
    }
    return FAIL(STATUS_USAGE, "'%s' is not a command of this build (see ommat --help)", words[0]);
}

static void print_help(FILE *stream) {
    fputs("Runs convolutional networks.\n\n"
          "Usage: ommat COMMAND [ARGUMENT...]\n"
          "       ommat help [COMMAND]\n"
          "       ommat --version\n\n",
          stream);
    list_commands(stream, NULL);
    fprintf(stream,
            "\nMODEL is a safetensors, ONNX or Keras file, a model folder or a Hugging Face hub "
            "id.\n%s\n"
            "Example:\n  %s\n",
            data_help, classify_command.example);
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
    return run_named(argc - first, argv + first, help_on_command);
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* So that a write past the limit fails with a message. */
    int status = dispatch(argc, (const char **)argv);
    return flush_output() ? status : STATUS_FAILURE;
}
