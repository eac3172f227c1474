/* What a command is, and how its arguments are read. */
#ifndef OM_CLI_COMMAND_H
#define OM_CLI_COMMAND_H

#include "flags.h"

enum { MAX_FLAG_LISTS = 8 };

typedef struct invocation {
    const char *const *operands; /* The arguments that are not flags. */
    int operand_count;
    bool json;
} invocation;

typedef struct command {
    const char *name; /* One word, or two as in "data inspect". */
    const char *summary;
    const char *operands; /* As the help shows them. */
    int fewest_operands, most_operands;
    const char *example;
    const flag *flags[MAX_FLAG_LISTS]; /* Besides --json and --help. */
    bool spreads;                      /* Over the ranks of an MPI job. */
    bool takes_architecture;           /* As MODEL, for random weights. */
    int (*run)(const invocation *call);
} command;

extern const command classify_command, bench_command, profile_command, info_command;
extern const command run_command, export_command;
extern const command train_command, eval_command, quantize_command, curvature_command;
extern const command data_inspect_command, data_pack_command;
extern const command data_preview_command, data_bench_command;
extern const command verify_command;

extern const flag common_flags[]; /* --json, --help */

/* Flag number index of a command, of which the common ones come last; or NULL past those. */
const flag *command_flag(const command *self, int index);

/* Reads the arguments that follow the command's name, runs it, and returns the exit status. */
int invoke_command(const command *self, int count, const char **arguments);

#endif
