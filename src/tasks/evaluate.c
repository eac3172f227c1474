#include "tasks/evaluate.h"

#include "core/arithmetic.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/options.h"
#include "tasks/classes.h"
#include "tasks/feed.h"
#include "tasks/ranking.h"
#include "tasks/ranks.h"

#include <math.h>

OM_ENDS_WITH(om_evaluate_options, group);

enum { BATCH_PIXELS = 16 * 224 * 224, LARGEST_DEFAULT_BATCH = 256 };

/* Adds to sums, which holds counts and a total in place of shares and a mean. */
static om_verdict judge(const float *logits, int32_t classes, int32_t truth, om_scores *sums) {
    om_class_odds odds = om_class_odds_of(logits, classes);
    int32_t rank = om_rank_of_class(logits, classes, truth);
    sums->count++;
    sums->top1 += rank < 1;
    sums->top5 += rank < 5;
    sums->loss += log(odds.sum) + odds.largest - logits[truth];
    return (om_verdict){truth, odds.best, om_class_probability(&odds, logits[truth]),
                        om_class_probability(&odds, logits[odds.best])};
}

static om_status score_batch(om_model *model, const om_batch *batch, om_scores *sums,
                             om_verdict *verdicts) {
    om_tensor *logits = NULL;
    OM_TRY(om_function_run(model->function, &batch->outputs[OM_FEED_IMAGES], &logits));
    const int64_t *labels = batch->outputs[OM_FEED_LABELS]->data;
    int32_t classes = model->info.classes;
    for (int64_t i = 0; i < batch->count; i++) {
        om_verdict verdict =
            judge((const float *)logits->data + i * classes, classes, (int32_t)labels[i], sums);
        if (verdicts) {
            verdicts[batch->samples[i]] = verdict;
        }
    }
    om_tensor_release(logits);
    return OM_OK;
}

static bool goes_on(const om_evaluate_options *options, const om_pipeline_info *feed, int64_t total,
                    const om_scores *sums, double seconds) {
    double speed = (double)sums->count / seconds;
    int32_t ranks = om_group_describe(options->group)->ranks; /* The others keep about this pace. */
    const om_task_progress progress = {
        .done = om_min(sums->count * ranks, total),
        .total = total,
        .loss = sums->loss / (double)sums->count,
        .images_per_second = speed * ranks,
        .data_wait_share = feed->waited_seconds / seconds,
        .seconds_left = (double)(feed->samples - sums->count) / speed,
        .evaluating = true,
    };
    return !options->on_progress || options->on_progress(&progress, options->user);
}

static om_status score_batches(om_model *model, om_pipeline *pipeline, int64_t total,
                               const om_evaluate_options *options, om_scores *sums,
                               om_verdict *verdicts) {
    double start_ms = om_now_ms();
    while (!isnan(sums->loss)) {
        om_batch *batch = NULL;
        OM_TRY(om_pipeline_next(pipeline, &batch));
        if (!batch) {
            break;
        }
        om_status status = score_batch(model, batch, sums, verdicts);
        om_batch_release(batch);
        OM_TRY(status);
        OM_TRY(om_group_poll(options->group));
        if (!goes_on(options, om_pipeline_describe(pipeline), total, sums,
                     (om_now_ms() - start_ms) / 1e3)) {
            return OM_FAIL(OM_ERROR_CANCELLED, "the evaluation was cancelled");
        }
    }
    return OM_OK;
}

static om_status score_part(om_model *model, om_dataset *part, int64_t total,
                            const om_evaluate_options *options, om_scores *sums,
                            om_verdict *verdicts) {
    const om_dataset_info *data = om_dataset_describe(part);
    int64_t fitting = om_ceil_div(BATCH_PIXELS, (int64_t)model->info.height * model->info.width);
    int64_t batch_size =
        options->batch_size ? options->batch_size : om_min(fitting, LARGEST_DEFAULT_BATCH);
    const om_feed feed = {
        .dataset = part,
        .recipe = &model->classifier.preprocessing,
        .options = OM_PIPELINE(.batch_size = (int32_t)om_min(batch_size, data->samples),
                               .threads = model->device.threads),
        .ignore_exif = !model->apply_exif,
    };
    om_pipeline *pipeline = NULL;
    OM_TRY(om_feed_evaluation(&feed, &pipeline));
    om_status status = score_batches(model, pipeline, total, options, sums, verdicts);
    om_pipeline_destroy(pipeline);
    return status;
}

/* Ranks take runs of samples that differ by at most one, with no padding. */
static om_status score_own_part(om_model *model, om_dataset *whole,
                                const om_evaluate_options *options, om_scores *sums,
                                om_verdict *verdicts) {
    const om_group_info *place = om_group_describe(options->group);
    int64_t total = om_dataset_describe(whole)->samples;
    int64_t first = om_part_start(total, place->rank, place->ranks);
    int64_t count = om_part_start(total, place->rank + 1, place->ranks) - first;
    if (count == total || count == 0) {
        return count ? score_part(model, whole, total, options, sums, verdicts) : OM_OK;
    }
    int64_t *indices = om_alloc((size_t)count, sizeof *indices);
    for (int64_t i = 0; indices && i < count; i++) {
        indices[i] = first + i;
    }
    om_dataset *part = NULL;
    om_status status =
        indices ? om_dataset_select(whole, count, indices, NULL, &part) : OM_ERROR_MEMORY;
    om_free(indices);
    if (status == OM_OK) {
        status = score_part(model, part, total, options, sums, verdicts ? verdicts + first : NULL);
    }
    om_dataset_release(part);
    return status;
}

/* Each sample has a verdict on one rank at most, and zeros on the others. */
static om_status gather(om_group *group, om_scores *sums, om_verdict *verdicts, int64_t count) {
    enum { FIELDS = 4 };
    double *numbers = om_alloc((size_t)count + 1, FIELDS * sizeof *numbers);
    if (!numbers) {
        return OM_ERROR_MEMORY;
    }
    double *all = numbers + FIELDS * count;
    memcpy(all, (double[]){(double)sums->count, sums->top1, sums->top5, sums->loss},
           FIELDS * sizeof *all);
    for (int64_t i = 0; i < count; i++) {
        const om_verdict *own = &verdicts[i];
        memcpy(
            numbers + FIELDS * i,
            (double[]){own->truth + 1, own->guess, own->truth_probability, own->guess_probability},
            FIELDS * sizeof *numbers);
    }
    om_status status = om_group_add_up(group, OM_F64, numbers, FIELDS * ((size_t)count + 1));
    *sums = (om_scores){0, (int64_t)all[0], all[1], all[2], all[3]};
    for (int64_t i = 0; i < count; i++) {
        const double *sum = numbers + FIELDS * i;
        verdicts[i] =
            (om_verdict){(int32_t)sum[0] - 1, (int32_t)sum[1], (float)sum[2], (float)sum[3]};
    }
    om_free(numbers);
    return status;
}

om_status om_score(om_model *model, om_dataset *relabelled, const om_evaluate_options *options,
                   om_scores *scores, om_verdict *verdicts) {
    const om_dataset_info *data = om_dataset_describe(relabelled);
    int64_t verdict_count = verdicts ? data->samples : 0;
    for (int64_t i = 0; i < verdict_count; i++) {
        verdicts[i] = (om_verdict){.truth = -1};
    }
    om_scores sums = {0};
    OM_TRY(score_own_part(model, relabelled, options, &sums, verdicts));
    if (!om_group_is_alone(options->group)) {
        OM_TRY(om_group_meet(options->group, "the end of scoring"));
        OM_TRY(gather(options->group, &sums, verdicts, verdict_count));
    }
    if (sums.count == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: no sample to score could be read", data->name);
    }
    double count = (double)sums.count;
    *scores = (om_scores){sizeof *scores, sums.count, sums.top1 / count, sums.top5 / count,
                          sums.loss / count};
    return OM_OK;
}

static om_status evaluate(om_model *model, om_dataset *dataset, const om_evaluate_options *options,
                          om_scores *scores) {
    if (!model || !dataset || !scores) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_evaluate: the model, the data or the scores are NULL");
    }
    OM_TRY(om_model_check_classifier(model));
    OM_TRY(om_blame(OM_CHECK_RESULT(om_scores, loss, scores), "om_evaluate"));
    OM_TRY(om_options_check_reserved(options->reserved));
    om_dataset *relabelled = NULL;
    om_note note;
    OM_TRY(om_dataset_for_model(dataset, &model->classifier, &relabelled, &note));
    if (note.text[0] && options->on_note) {
        options->on_note(note.text, options->user);
    }
    om_status status = om_ranks_agree_on_inputs(options->group, "eval", model, relabelled, NULL);
    om_scores found = {0};
    status = status == OM_OK ? om_score(model, relabelled, options, &found, NULL) : status;
    om_dataset_release(relabelled);
    OM_TRY(status);
    om_result_write(scores, &found, sizeof found);
    if (isnan(found.loss)) {
        return OM_FAIL(OM_ERROR_FORMAT, "the model's scores are not finite: its weights are "
                                        "damaged, or its mean and std are far off");
    }
    return OM_OK;
}

om_status om_evaluate(om_model *model, om_dataset *dataset, const om_evaluate_options *options,
                      om_scores *scores) {
    om_evaluate_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    return om_group_settle(read.group, evaluate(model, dataset, &read, scores));
}
