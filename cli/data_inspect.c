/* ommat data inspect */
#include "command.h"
#include "dataset.h"
#include "model.h"
#include "output.h"

#include <inttypes.h>
#include <limits.h>

enum { MOST_CLASSES_SHOWN = 40 };

typedef struct findings {
    const om_dataset_info *info;
    const om_inspection *inspection;
    int64_t bad;
} findings;

static void report_json(const findings *found) {
    json_t *classes = json_array();
    const om_class *each = NULL;
    for (int32_t i = 0; (each = om_inspection_class(found->inspection, i)); i++) {
        json_t *row = json_pack("{si so sI}", "label", each->label, "name", json_text(each->name),
                                "samples", (json_int_t)each->samples);
        if (each->wordnet_id) {
            json_object_set_new(row, "wordnet_id", json_text(each->wordnet_id));
        }
        json_array_append_new(classes, allocated(row));
    }
    print_json(json_pack("{ss sI si sI sI sI so}", "format", found->info->format, "samples",
                         (json_int_t)found->info->samples, "classes", found->inspection->classes,
                         "bad", (json_int_t)found->bad, "unlabelled",
                         (json_int_t)found->inspection->unlabelled, "left_out",
                         (json_int_t)found->info->left_out, "per_class", classes));
}

static void report_classes(const om_inspection *inspection) {
    printf("\n%8s %9s  %s\n", "label", "samples", "name");
    const om_class *each = NULL;
    for (int32_t i = 0; i < MOST_CLASSES_SHOWN && (each = om_inspection_class(inspection, i));
         i++) {
        printf("%8d %9" PRId64 "%s", each->label, each->samples,
               each->name || each->wordnet_id ? "  " : "");
        print_text(each->wordnet_id ? each->wordnet_id : "", 0);
        printf("%s", each->name && each->wordnet_id ? " " : "");
        print_text(each->name ? each->name : "", 0);
        putchar('\n');
    }
    if (inspection->classes > MOST_CLASSES_SHOWN) {
        printf("and %d more, which --json lists\n", inspection->classes - MOST_CLASSES_SHOWN);
    }
}

static void report_text(const findings *found) {
    printf("format      %s\n", found->info->format);
    printf("samples     %" PRId64 "%s\n", found->info->samples,
           found->info->has_validation && !found->info->split ? " in all splits" : "");
    printf("classes     %d\n", found->inspection->classes);
    printf("bad         %" PRId64 "\n", found->bad);
    if (found->inspection->unlabelled > 0) {
        printf("unlabelled  %" PRId64 "\n", found->inspection->unlabelled);
    }
    if (found->inspection->classes > 0) {
        report_classes(found->inspection);
    }
}

static int run(const invocation *call) {
    list_all_bad_samples();
    om_dataset *dataset = NULL;
    findings found = {0};
    int status = open_dataset(call->operands, call->operand_count, chosen_split(), &dataset);
    if (status == STATUS_OK) {
        status = reading_status(om_dataset_inspect(dataset, &found.inspection));
    }
    if (status == STATUS_OK) {
        found.info = om_dataset_describe(dataset);
        found.bad = skipped_count();
        (call->json ? report_json : report_text)(&found);
        status = found.bad > 0 && !skips_bad_samples() ? STATUS_FAILURE : STATUS_OK;
    }
    om_dataset_release(dataset);
    return status;
}

const command data_inspect_command = {
    .name = "data inspect",
    .summary = "Counts a data set's records and classes, and checks every image.",
    .operands = "DATA...",
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .example = "ommat data inspect 'imagenet/train-*'",
    .flags = {dataset_flags, pass_flags},
    .run = run,
};
