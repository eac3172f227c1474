/* A training run from start to end. */
#include "tasks/train/run.h"

#include "core/memory.h"
#include "core/options.h"
#include "tasks/ranks.h"

OM_ENDS_WITH(om_train_options, reserved2);

static om_status check_options(om_run *run) {
    const om_train_options *options = &run->options;
    OM_TRY(om_options_check_reserved(options->reserved | options->reserved2));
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
    OM_TRY(om_settings_from_options(options, &run->state.settings));
    return om_spread_from_options(options, &run->state.settings, &run->state.spread);
}

static om_status agree_on_options(const om_run *run) {
    static const char *const starts[] = {"new", "resume", "overwrite"};
    om_group *group = run->options.group;
    return om_group_is_alone(group)
               ? OM_OK
               : om_ranks_agree(group, "train",
                                json_pack("{so so ss}", "settings",
                                          om_settings_to_json(&run->state.settings), "step",
                                          om_spread_to_json(&run->state.spread), "start",
                                          starts[run->options.start]));
}

static om_status write_results(const om_run *run) {
    OM_TRY(om_model_save(run->model, run->folder.path));
    OM_TRY(om_run_write_metrics(run));
    return om_run_write_report(run);
}

static om_status carry_out(om_run *run, om_dataset *dataset, const char *folder) {
    if (!run->model || !dataset || !folder || !*folder) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_train: the model, the data or the folder is missing");
    }
    om_group *group = run->options.group;
    bool writes = om_group_is_root(group);
    OM_TRY(om_model_require_module(run->model, "trained"));
    OM_TRY(check_options(run));
    OM_TRY(agree_on_options(run));
    OM_TRY(writes ? om_run_folder_open(folder, run->options.start, run->model->info.weights_file,
                                       &run->folder)
                  : om_run_folder_name(folder, &run->folder));
    OM_TRY(om_run_prepare(run, dataset));
    OM_TRY(writes ? om_run_folder_remove_leftovers(&run->folder) : OM_OK);
    OM_TRY(om_run_epochs(run));
    OM_TRY(om_ranks_merge_skipped(group, run->training));
    OM_TRY(om_ranks_merge_skipped(group, run->validation));
    OM_TRY(om_run_note_unlearnt(run));
    run->model->trained = true;
    run->model->new_head = false;
    run->model->first_weights = 0;
    OM_TRY(writes ? write_results(run) : OM_OK);
    return om_group_meet(group, "the end of training"); /* Any rank may go on to read those. */
}

om_status om_train(om_model *model, om_dataset *dataset, const char *folder,
                   const om_train_options *options) {
    om_run run = {.model = model};
    OM_TRY(om_options_read(&run.options, sizeof run.options, options));
    om_status status = carry_out(&run, dataset, folder);
    status = run.stopped_together ? status : om_group_settle(run.options.group, status);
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
