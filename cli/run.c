/* ommat run */
#include "command.h"
#include "model.h"
#include "output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static text_list given_inputs;
static const char *folder;

static const flag flags[] = {
    {"input", "[NAME=]FILE", "A .npy file for each input; those without a name go in order",
     .read = read_repeated, .target = &given_inputs},
    {"output-dir", "DIR", "Gets NAME.npy for each output", .read = read_text, .target = &folder},
    {0},
};

typedef struct job {
    om_model *model;
    int32_t input_count, output_count;
    const char **input_files;
    char **output_files;
    om_tensor **inputs, **outputs;
} job;

/* The input whose name and "=" start text, or -1. Either may hold another "=". */
static int32_t named_input(const job *self, const char *text, const char **file) {
    int32_t found = -1;
    *file = text;
    for (int32_t i = 0; i < self->input_count; i++) {
        const char *name = om_model_input(self->model, i)->name;
        size_t length = strlen(name);
        if (strncmp(text, name, length) == 0 && text[length] == '=' && text + length >= *file) {
            found = i;
            *file = text + length + 1;
        }
    }
    return found;
}

static int refuse_inputs(const job *self, const char *subject, const char *cause) {
    char *names = NULL;
    FILE *list = allocated(open_memstream(&names, &(size_t){0}));
    for (int32_t i = 0; i < self->input_count; i++) {
        fprintf(list, "%s%s", i ? ", " : "", om_model_input(self->model, i)->name);
    }
    fclose(list);
    complain("%s: %s; the model's inputs are: %s", subject, cause,
             self->input_count ? names : "none");
    free(names);
    return STATUS_USAGE;
}

static int assign_files(job *self, const text_list *texts) {
    const char *file = NULL;
    for (size_t i = 0; i < texts->count; i++) {
        int32_t index = named_input(self, texts->items[i], &file);
        if (index >= 0 && self->input_files[index]) {
            return refuse_inputs(self, texts->items[i], "that input is given twice");
        }
        if (index >= 0) {
            self->input_files[index] = file;
        } else if (strchr(file, '=') && access(file, F_OK) != 0) {
            return refuse_inputs(self, file, "neither a file nor an input's name");
        }
    }
    int32_t next = 0;
    for (size_t i = 0; i <= texts->count; i++) {
        while (next < self->input_count && self->input_files[next]) {
            next++;
        }
        if (i < texts->count && named_input(self, texts->items[i], &file) < 0) {
            if (next == self->input_count) {
                return refuse_inputs(self, file, "one input too many");
            }
            self->input_files[next] = file;
        }
    }
    return next == self->input_count ? STATUS_OK
                                     : refuse_inputs(self, om_model_input(self->model, next)->name,
                                                     "its --input is missing");
}

static bool is_taken(const job *self, int32_t index) {
    bool taken = false;
    for (int32_t i = 0; i < index; i++) {
        taken = taken || strcmp(self->output_files[i], self->output_files[index]) == 0;
    }
    return taken;
}

/* What is fit on every system: ASCII's letters, digits, '.', '-' and '_'. */
static char *fit_name(const char *name) {
    enum { LONGEST = NAME_MAX - 20 };
    char *fit = allocated(calloc(LONGEST + 1, 1));
    for (size_t length = 0; *name && length < LONGEST; name++) {
        bool continues_character = (*name & 0xc0) == 0x80 && length > 0;
        bool is_fit =
            strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-", *name);
        if (!continues_character) {
            fit[length++] = is_fit ? *name : '_';
        }
    }
    return fit;
}

/* Names that become one are numbered from the second on. */
static void name_output(job *self, int32_t index) {
    char *name = fit_name(om_model_output(self->model, index)->name);
    size_t size = strlen(folder) + NAME_MAX + 2;
    char *file = self->output_files[index] = allocated(malloc(size));
    int stem =
        snprintf(file, size, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    snprintf(file + stem, size - (size_t)stem, ".npy");
    for (int number = 2; is_taken(self, index); number++) {
        snprintf(file + stem, size - (size_t)stem, "_%d.npy", number);
    }
    free(name);
}

static int spare_inputs(const job *self, const char *output) {
    struct stat old;
    struct stat input;
    for (int32_t i = 0; i < self->input_count && stat(output, &old) == 0; i++) {
        if (stat(self->input_files[i], &input) == 0 && input.st_dev == old.st_dev &&
            input.st_ino == old.st_ino) {
            return FAIL(STATUS_FAILURE, "%s is an input, so it stays: give another --output-dir",
                        output);
        }
    }
    return STATUS_OK;
}

static int make_folder(void) {
    char *path = allocated(strdup(folder));
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* A failure shows below. */
        *slash = '/';
    }
    free(path);
    return mkdir(folder, 0777) == 0 || errno == EEXIST
               ? STATUS_OK
               : FAIL(STATUS_FAILURE, "cannot make the folder %s: %s", folder, strerror(errno));
}

static int compute(job *self) {
    int status = STATUS_OK;
    for (int32_t i = 0; status == STATUS_OK && i < self->output_count; i++) {
        name_output(self, i);
        status = spare_inputs(self, self->output_files[i]);
    }
    for (int32_t i = 0; status == STATUS_OK && i < self->input_count; i++) {
        status = exit_status(om_npy_read(self->input_files[i],
                                         om_model_input(self->model, i)->dtype, &self->inputs[i]));
    }
    if (status == STATUS_OK) {
        status = exit_status(om_model_run(self->model, self->input_count, self->inputs,
                                          self->output_count, self->outputs));
    }
    status = status == STATUS_OK ? make_folder() : status;
    for (int32_t i = 0; status == STATUS_OK && i < self->output_count; i++) {
        status = exit_status(om_npy_write(self->output_files[i], self->outputs[i],
                                          om_model_output(self->model, i)->type));
    }
    return status;
}

static void report_json(const job *self) {
    json_t *list = allocated(json_array());
    for (int32_t i = 0; i < self->output_count; i++) {
        const om_tensor *output = self->outputs[i];
        json_array_append_new(
            list, allocated(json_pack("{so so so}", "name",
                                      json_text(om_model_output(self->model, i)->name), "file",
                                      json_text(self->output_files[i]), "shape",
                                      json_shape(om_tensor_rank(output), om_tensor_dims(output)))));
    }
    print_json(json_pack("{so}", "outputs", list));
}

static void report_text(const job *self) {
    for (int32_t i = 0; i < self->output_count; i++) {
        const om_tensor *output = self->outputs[i];
        print_text(self->output_files[i], 0);
        printf("  %s %s\n", om_model_output(self->model, i)->type,
               shape_in_words(om_tensor_rank(output), om_tensor_dims(output)).text);
    }
}

static int run_model(om_model *model, const text_list *texts, bool json) {
    const om_model_info *info = om_model_describe(model);
    job self = {
        .model = model,
        .input_count = info->input_count,
        .output_count = info->output_count,
        .input_files = allocated(calloc((size_t)info->input_count + 1, sizeof(char *))),
        .output_files = allocated(calloc((size_t)info->output_count + 1, sizeof(char *))),
        .inputs = allocated(calloc((size_t)info->input_count + 1, sizeof(om_tensor *))),
        .outputs = allocated(calloc((size_t)info->output_count + 1, sizeof(om_tensor *))),
    };
    int status = assign_files(&self, texts);
    status = status == STATUS_OK ? compute(&self) : status;
    if (status == STATUS_OK) {
        (json ? report_json : report_text)(&self);
    }
    for (int32_t i = 0; i < self.input_count; i++) {
        om_tensor_release(self.inputs[i]);
    }
    for (int32_t i = 0; i < self.output_count; i++) {
        om_tensor_release(self.outputs[i]);
        free(self.output_files[i]);
    }
    free(self.outputs);
    free(self.inputs);
    free(self.output_files);
    free(self.input_files);
    return status;
}

static int run(const invocation *call) {
    if (!folder || !*folder) {
        return FAIL(STATUS_USAGE, "--output-dir is missing (see ommat run --help)");
    }
    /* One --input may be followed by several files, as a shell's glob leaves them. Beside
     * another --input, their order would be lost. */
    bool takes_more = given_inputs.count == 1;
    for (int i = 1; i < call->operand_count; i++) {
        if (!takes_more || given_inputs.count == MAX_REPEATS) {
            return FAIL(STATUS_USAGE, "too many arguments: put --input before %s (see --help)",
                        call->operands[i]);
        }
        given_inputs.items[given_inputs.count++] = call->operands[i];
    }
    om_model *model = NULL;
    int status = open_model(call->operands[0], NULL, &model);
    status = status == STATUS_OK ? run_model(model, &given_inputs, call->json) : status;
    om_model_destroy(model);
    return status;
}

const command run_command = {
    .name = "run",
    .summary = "Runs any model on NumPy arrays.",
    .operands = "MODEL --input [NAME=]FILE.npy... --output-dir DIR",
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .example = "ommat run unet.onnx --input image=x.npy --output-dir out",
    .flags = {flags, device_flags},
    .run = run,
};
