#include "catalog.h"

#include <string.h>

const command *const commands[] = {
    &classify_command,  &run_command,          &train_command,      &eval_command,
    &quantize_command,  &export_command,       &curvature_command,  &verify_command,
    &bench_command,     &profile_command,      &info_command,       &data_inspect_command,
    &data_pack_command, &data_preview_command, &data_bench_command, NULL,
};

const program_flag program_flags[] = {
    {"--help", NULL, "List the commands"},
    {"--version", NULL, "Print the version"},
    {"--man", NULL, "Print the man page, for man -l -"},
    {"--completion", "SHELL", "Print the script of completions for bash, zsh or fish"},
    {0},
};

const char model_help[] =
    "MODEL is a safetensors, ONNX or Keras file, a model folder or a Hugging Face hub id.\n";

const char data_help[] =
    "DATA is a folder of class folders, or one with train/ and val/; a file list; or TFRecord,\n"
    "RecordIO, LMDB or IDX files.\n";

const char *second_word(const command *each, const char *word) {
    size_t length = strlen(word);
    bool starts = strncmp(each->name, word, length) == 0 && each->name[length] == ' ';
    return starts ? each->name + length + 1 : NULL;
}

const command *find_command(int count, const char *const *words, int *used) {
    for (const command *const *each = commands; count > 0 && *each; each++) {
        const char *second = second_word(*each, words[0]);
        *used = second ? 2 : 1;
        if (count >= *used && strcmp(words[*used - 1], second ? second : (*each)->name) == 0) {
            return *each;
        }
    }
    return NULL;
}

static bool is_similar(const char *name, const char *word) {
    enum { FEWEST_LETTERS = 3 };
    size_t shorter = strnlen(name, strlen(word));
    return shorter >= FEWEST_LETTERS && strncmp(name, word, shorter) == 0;
}

const command *similar_command(const char *group, const char *word) {
    /* By whether it has two words, since "benchmark" means bench before data bench. */
    const command *found[2] = {0};
    int counts[2] = {0};
    for (const command *const *each = commands; *each; each++) {
        const char *space = strchr((*each)->name, ' ');
        if ((!group || second_word(*each, group)) &&
            is_similar(space ? space + 1 : (*each)->name, word)) {
            found[space != NULL] = *each;
            counts[space != NULL]++;
        }
    }
    int kind = counts[0] ? 0 : 1;
    return counts[kind] == 1 ? found[kind] : NULL;
}
