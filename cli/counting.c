#include "counting.h"

#include "model.h"
#include "output.h"

#include <stdlib.h>

static int counted = -1; /* Unless it is given. */
static text_list excluded;

static const char *preset_name(int index) {
    static const char *const names[] = {[OM_COUNT_COMPUTE] = "compute",
                                        [OM_COUNT_QUANTIZATION] = "quantization",
                                        [OM_COUNT_ALL] = "all",
                                        NULL};
    return names[index];
}

const flag counting_flags[] = {
    {"count", "STEPS",
     "compute (a GPU's default), quantization: that and the compute steps, or all",
     .read = read_choice, .target = &counted, .choices = preset_name},
    {"exclude", "GLOB", "Leave out steps whose layer, op or kernel matches; may be repeated",
     .read = read_repeated, .target = &excluded},
    {0},
};

bool counting_is_asked_for(void) {
    return counted >= 0 || excluded.count > 0;
}

bool counting_has_preset(void) {
    return counted >= 0 || uses_gpu();
}

static bool counts(const om_step_profile *step, const char *glob) {
    om_counted_steps preset = counted >= 0 ? (om_counted_steps)counted
                              : uses_gpu() ? OM_COUNT_COMPUTE
                                           : OM_COUNT_ALL;
    bool result = false;
    return om_step_counts(step,
                          OM_STEP_FILTER(.count = preset, .exclude = (const char *[]){glob, NULL}),
                          &result) == OM_OK &&
           result;
}

bool tally_add(tally *self, const om_step_profile *step) {
    const char *cause = counts(step, NULL) ? NULL : step->kernel;
    for (size_t i = 0; !cause && i < excluded.count; i++) {
        cause = counts(step, excluded.items[i]) ? NULL : excluded.items[i];
    }
    *(cause ? &self->left_out_ms : &self->counted_ms) += step->ms;
    if (cause) {
        char *name = printable(cause);
        self->left_out = self->left_out ? self->left_out : allocated(json_object());
        json_object_set_new_nocheck(self->left_out, name, json_true());
        free(name);
    }
    return !cause;
}

json_t *tally_names(const tally *self) {
    json_t *names = allocated(json_array());
    for (void *at = json_object_iter(self->left_out); at;
         at = json_object_iter_next(self->left_out, at)) {
        json_array_append_new(names, json_text(json_object_iter_key(at)));
    }
    return names;
}

void tally_print(FILE *stream, const tally *self, int runs) {
    fprintf(stream, "Timed one by one, the steps that count take a mean of %.3f ms.\n",
            self->counted_ms / runs);
    const char *separator = "Left out:";
    for (void *at = json_object_iter(self->left_out); at;
         at = json_object_iter_next(self->left_out, at)) {
        fprintf(stream, "%s %s", separator, json_object_iter_key(at));
        separator = ",";
    }
    if (self->left_out) {
        fprintf(stream, " (%.3f ms).", self->left_out_ms / runs);
    } else {
        fputs("No step is left out.", stream);
    }
    fputs(uses_gpu() ? " Copies to and from the GPU are not steps.\n" : "\n", stream);
}
