/* What a run writes for people: its metrics and its report. */
#include "core/memory.h"
#include "core/new_file.h"
#include "formats/json_writer.h"
#include "tasks/train/run.h"

#include <inttypes.h>

enum { MOST_FACTS = 32 };

om_status om_format_epoch(const om_epoch *epoch, om_epoch_line *line) {
    *line = (om_epoch_line){""};
    json_t *object = om_epoch_to_json(epoch);
    size_t length = json_dumpb(object, line->text, sizeof line->text - 1, JSON_REAL_PRECISION(7));
    om_status status = om_json_made(length ? object : NULL);
    json_decref(object);
    return status;
}

static om_status write_lines(const om_train_state *state, FILE *stream) {
    for (int32_t epoch = 0; epoch < state->position.epoch; epoch++) {
        om_epoch_line line;
        OM_TRY(om_format_epoch(&state->history[epoch], &line));
        (void)fprintf(stream, "%s\n", line.text);
    }
    return OM_OK;
}

/* Written whole, so that epochs repeated after a crash are not listed twice. */
om_status om_run_write_metrics(const om_run *run) {
    om_new_file file;
    OM_TRY(om_new_file_open(run->folder.metrics.text, &file));
    return om_new_file_finish(&file, write_lines(&run->state, file.stream));
}

typedef struct fact_list {
    om_report_fact facts[MOST_FACTS];
    int32_t count;
} fact_list;

/* Takes over value. */
static om_status add_fact(fact_list *list, const char *name, char *value) {
    list->facts[list->count++] = (om_report_fact){name, value};
    return value ? OM_OK : OM_ERROR_MEMORY;
}

static char *describe_data(const om_dataset *dataset, bool held_out) {
    if (!dataset) {
        return om_string_copy("none");
    }
    const om_dataset_info *info = om_dataset_describe(dataset);
    int64_t skipped = 0;
    for (int64_t i = 0; i < info->samples; i++) {
        skipped += om_is_skipped(dataset, i);
    }
    char bad[64] = "";
    if (skipped > 0) {
        (void)snprintf(bad, sizeof bad, "; %" PRId64 " of them skipped as bad", skipped);
    }
    return om_string_format("%" PRId64 " samples %s %s%s", info->samples,
                            held_out ? "held out of" : "of", info->name, bad);
}

static om_status list_facts(const om_run *run, json_t *settings, fact_list *list) {
    const om_model_info *model = &run->model->info;
    OM_TRY(
        add_fact(list, "model",
                 om_string_format("%s, from %s", model->architecture,
                                  model->weights_file ? model->weights_file : "random weights")));
    OM_TRY(add_fact(list, "training", describe_data(run->training, false)));
    OM_TRY(add_fact(list, "validation", describe_data(run->validation, run->held_out)));
    OM_TRY(add_fact(list, "preprocessing", om_string_copy(model->preprocessing)));
    OM_TRY(add_fact(list, "machine", om_string_copy(run->state.machine)));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(settings, key, value) {
        if (json_is_string(value)) {
            OM_TRY(add_fact(list, key, om_string_copy(json_string_value(value))));
        } else if (json_number_value(value) != 0) {
            OM_TRY(add_fact(list, key, om_string_format("%g", json_number_value(value))));
        }
    }
    return OM_OK;
}

om_status om_run_write_report(const om_run *run) {
    fact_list list = {0};
    json_t *settings = om_settings_to_json(&run->state.settings);
    om_status status = settings ? list_facts(run, settings, &list) : om_json_made(settings);
    if (status == OM_OK) {
        const om_report report = {
            .title = run->folder.path,
            .facts = list.facts,
            .fact_count = list.count,
            .epochs = run->state.history,
            .epoch_count = run->state.position.epoch,
            .class_names = run->model->classifier.labels,
            .class_count = run->model->info.classes,
            .validation = run->validation,
            .verdicts = run->verdicts,
            .apply_exif = run->model->apply_exif,
        };
        status = om_report_write(&report, run->folder.report.text);
    }
    for (int32_t i = 0; i < list.count; i++) {
        om_free((char *)list.facts[i].value);
    }
    json_decref(settings);
    return status;
}
