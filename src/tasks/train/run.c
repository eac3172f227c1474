/* A training run from start to end. */
#include "tasks/train/run.h"

#include "core/memory.h"
#include "core/options.h"

OM_ENDS_WITH(om_train_options, reserved);

static om_status read_options(const om_train_options *given, om_run *run) {
    om_train_options *options = &run->options;
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(om_options_check_reserved(options->reserved));
    if ((unsigned)options->start > OM_START_OVERWRITE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown way to start: %d", (int)options->start);
    }
    if (!(options->checkpoint_seconds >= 0)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the seconds between checkpoints cannot be %g",
                       options->checkpoint_seconds);
    }
    if (options->validation && options->holdout && *options->holdout != 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there is validation data, so no share can be held out");
    }
    return om_settings_from_options(options, &run->state.settings);
}

static om_status carry_out(om_run *run, om_dataset *dataset, const char *folder) {
    OM_TRY(om_run_folder_open(folder, run->options.start, run->model->info.weights_file,
                              &run->folder));
    OM_TRY(om_run_prepare(run, dataset));
    OM_TRY(om_run_folder_remove_leftovers(&run->folder));
    OM_TRY(om_run_epochs(run));
    OM_TRY(om_run_note_unlearnt(run));
    run->model->trained = true;
    run->model->new_head = false;
    run->model->first_weights = 0;
    OM_TRY(om_model_save(run->model, folder));
    OM_TRY(om_run_write_metrics(run));
    return om_run_write_report(run);
}

om_status om_train(om_model *model, om_dataset *dataset, const char *folder,
                   const om_train_options *options) {
    if (!model || !dataset || !folder || !*folder) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_train: the model, the data or the folder is missing");
    }
    OM_TRY(om_model_require_module(model, "trained"));
    om_run run = {.model = model};
    OM_TRY(read_options(options, &run));
    om_status status = carry_out(&run, dataset, folder);
    om_pipeline_destroy(run.pipeline);
    om_learner_close(&run.learner);
    om_dataset_release(run.validation);
    om_dataset_release(run.training);
    json_decref(run.state.inputs);
    om_free(run.state.history);
    om_free(run.verdicts);
    om_run_folder_close(&run.folder);
    return status;
}
