/* Thumbnails of the images that the model got most wrong. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "data/resize.h"
#include "tasks/report/sections.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_MISTAKES = 24, THUMBNAIL_SIDE = 176, LARGEST_LOSSLESS = 64, NAME = 24, FILE_TAIL = 60 };

typedef struct mistakes {
    int64_t total;
    int count;
    int64_t worst[MOST_MISTAKES];
} mistakes;

static double probability_of_truth(const om_report *report, int64_t sample) {
    float probability = report->verdicts[sample].truth_probability;
    return isnan(probability) ? -1 : probability;
}

static mistakes find_mistakes(const om_report *report) {
    mistakes found = {0};
    for (int64_t i = 0; i < om_dataset_describe(report->validation)->samples; i++) {
        const om_verdict *verdict = &report->verdicts[i];
        if (!om_report_has_class(report, verdict->truth) || verdict->guess == verdict->truth) {
            continue;
        }
        found.total++;
        int place = found.count;
        while (place > 0 && probability_of_truth(report, i) <
                                probability_of_truth(report, found.worst[place - 1])) {
            place--;
        }
        if (place < MOST_MISTAKES) {
            found.count += found.count < MOST_MISTAKES;
            memmove(found.worst + place + 1, found.worst + place,
                    (size_t)(found.count - 1 - place) * sizeof *found.worst);
            found.worst[place] = i;
        }
    }
    return found;
}

static om_resize_window shrunk(int32_t side, int64_t longest) {
    int64_t size = om_max(1, (side * (int64_t)THUMBNAIL_SIDE + longest / 2) / longest);
    return (om_resize_window){.size = size, .count = (int32_t)size};
}

static om_status write_shrunk(FILE *out, const om_image *image) {
    int64_t longest = om_max(image->height, image->width);
    if (longest <= THUMBNAIL_SIDE) {
        return om_report_image(out, image, longest <= LARGEST_LOSSLESS);
    }
    om_image small = {0};
    OM_TRY(om_resize_image(image, OM_FILTER_BICUBIC, shrunk(image->height, longest),
                           shrunk(image->width, longest), &small));
    om_status status = om_report_image(out, &small, false);
    om_image_free(&small);
    return status;
}

/* An image that has gone since it was scored does not cost the user the report. */
static om_status write_thumbnail(FILE *out, const om_report *report, int64_t index) {
    om_sample sample = {0};
    om_image decoded = {0};
    om_status status = om_dataset_read(report->validation, index, &sample);
    if (status == OM_OK && sample.bytes) {
        status = om_image_decode(sample.bytes, sample.length, 3, report->apply_exif, &decoded);
    }
    if (status == OM_OK) {
        status = write_shrunk(out, sample.bytes ? &decoded : &sample.pixels);
    }
    om_image_free(&decoded);
    om_sample_free(&sample);
    fputs(status == OM_OK ? " alt=\"\">" : "<div class=\"gone\">Cannot be read</div>", out);
    return status == OM_ERROR_MEMORY ? status : OM_OK;
}

static void write_answer(FILE *out, const om_report *report, const char *kind, int32_t index,
                         float probability) {
    fprintf(out, "<div class=\"%s\"><span>", kind);
    om_report_name(out, om_report_has_class(report, index) ? report->class_names[index] : "?",
                   NAME);
    fputs("</span><span>", out);
    om_report_percent(out, probability);
    fputs("</span></div>", out);
}

/* The last part of a path tells files apart. */
static om_status write_source(FILE *out, const om_report *report, int64_t index) {
    char *name = om_sample_name(report->validation, index);
    if (!name) {
        return OM_ERROR_MEMORY;
    }
    const char *slash = strrchr(name, '/');
    fputs("<small dir=\"ltr\" title=\"", out);
    om_markup_text(out, name, OM_LONGEST_TEXT);
    fputs("\">", out);
    om_markup_text(out, slash && slash[1] ? slash + 1 : name, FILE_TAIL);
    fputs("</small>", out);
    om_free(name);
    return OM_OK;
}

om_status om_report_mistakes(FILE *out, const om_report *report) {
    mistakes found = find_mistakes(report);
    fputs("<h2>Worst mistakes</h2>\n", out);
    if (found.total == 0) {
        fputs("<p>No validation image was misclassified.</p>\n", out);
        return OM_OK;
    }
    fprintf(out,
            "<p>%d of %" PRId64 ", by the probability that the model gave to the true class. "
            "Wrong labels tend to show up here.</p>\n<div id=\"mistakes\">\n",
            found.count, found.total);
    for (int i = 0; i < found.count; i++) {
        const om_verdict *verdict = &report->verdicts[found.worst[i]];
        fputs("<figure class=\"card\">", out);
        OM_TRY(write_thumbnail(out, report, found.worst[i]));
        fputs("<figcaption>", out);
        write_answer(out, report, "truth", verdict->truth, verdict->truth_probability);
        write_answer(out, report, "guess", verdict->guess, verdict->guess_probability);
        OM_TRY(write_source(out, report, found.worst[i]));
        fputs("</figcaption></figure>\n", out);
    }
    fputs("</div>\n", out);
    return OM_OK;
}
