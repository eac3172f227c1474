/* The ommat program: picks the command. */
#include "command.h"
#include "output.h"

#include <ommat/ommat.h>

#include <string.h>

static const command *const commands[] = {
    &classify_command, &bench_command, &profile_command, &info_command, NULL,
};

static void print_help(FILE *stream) {
    fputs("Runs convolutional networks.\n\n"
          "Usage: ommat COMMAND [ARGUMENT...]\n"
          "       ommat help [COMMAND]\n"
          "       ommat --version\n\n"
          "Commands, each with its own --help:\n",
          stream);
    for (const command *const *each = commands; *each; each++) {
        fprintf(stream, "  %-10s%s\n", (*each)->name, (*each)->summary);
    }
    fprintf(stream,
            "\nMODEL is a safetensors file, a model folder or a Hugging Face hub id.\n\n"
            "Example:\n  %s\n",
            classify_command.example);
}

static int dispatch(int argc, const char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    bool help_on_command = argc > 2 && strcmp(argv[1], "help") == 0;
    const char *name = argv[help_on_command ? 2 : 1];
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(name, "--version") == 0) {
        printf("ommat %s\n", om_version());
        return STATUS_OK;
    }
    for (const command *const *each = commands; *each; each++) {
        if (strcmp(name, (*each)->name) == 0) {
            return help_on_command ? run_command(*each, 1, (const char *[]){"--help", NULL})
                                   : run_command(*each, argc - 2, argv + 2);
        }
    }
    return FAIL(STATUS_USAGE, "'%s' is not a command of this build (see ommat --help)", name);
}

int main(int argc, char **argv) {
    int status = dispatch(argc, (const char **)argv);
    return flush_output() ? status : STATUS_FAILURE;
}
