#include "data/readers/index_file.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "data/readers/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_INDEX_BYTES = 1 << 30, RECORDS_TRIED = 16 };

static bool take_count(const char **text, int64_t *count) {
    double number = -1;
    bool whole =
        om_take_number(text, &number) && number >= 0 && number < 0x1p53 && number == floor(number);
    *count = whole ? (int64_t)number : 0;
    return whole;
}

static om_status add_line(om_source *source, const om_framing *framing, const char *line) {
    int64_t first = 0;
    int64_t second = 0;
    if (!take_count(&line, &first) || !take_count(&line, &second) || *line) {
        return OM_FAIL(OM_ERROR_FORMAT, "not two whole numbers, %s",
                       framing->index_has_sizes ? "an offset and a size" : "a key and an offset");
    }
    om_extent span = framing->index_has_sizes ? (om_extent){first, second} : (om_extent){second, 0};
    OM_TRY(om_bytes_append(&source->spans, &span, sizeof span));
    source->count++;
    return OM_OK;
}

static om_status add_lines(om_source *source, const om_framing *framing, char *text) {
    char *line = NULL;
    for (int64_t number = 1; (line = om_text_next_line(&text)); number++) {
        line = om_trim_fields(line);
        if (*line) {
            OM_TRY(om_blame_line(add_line(source, framing, line), source->index_path, number));
        }
    }
    return OM_OK;
}

static int compare_offsets(const void *a, const void *b) {
    int64_t first = ((const om_extent *)a)->offset;
    int64_t second = ((const om_extent *)b)->offset;
    return (first > second) - (first < second);
}

static om_status check_cover(om_source *source, const om_framing *framing) {
    om_extent *spans = (om_extent *)source->spans.bytes;
    if (source->count > 0) {
        qsort(spans, (size_t)source->count, sizeof *spans, compare_offsets);
    }
    int64_t end = 0;
    for (int64_t i = 0; i < source->count; i++) {
        int64_t next = i + 1 < source->count ? spans[i + 1].offset : source->file.size;
        spans[i].size = framing->index_has_sizes ? spans[i].size : next - spans[i].offset;
        if (spans[i].offset != end) {
            return OM_FAIL(OM_ERROR_FORMAT, "it has offset %" PRId64 " where %" PRId64 " is due",
                           spans[i].offset, end);
        }
        if (spans[i].size <= 0) {
            return OM_FAIL(OM_ERROR_FORMAT, "offset %" PRId64 " comes twice, or is past the end",
                           end);
        }
        end += spans[i].size;
    }
    if (end != source->file.size) {
        return OM_FAIL(OM_ERROR_FORMAT, "it covers %" PRId64 " bytes of %" PRId64, end,
                       source->file.size);
    }
    return OM_OK;
}

/* A few records that cannot be measured may be damaged ones, which reading will report. */
static om_status try_records(const om_source *source, const om_framing *framing) {
    int64_t tried = om_min(source->count, RECORDS_TRIED);
    int64_t missing = 0;
    for (int64_t i = 0; i < tried; i++) {
        const om_extent *span =
            om_source_span(source, (source->count - 1) * i / om_max(tried - 1, 1));
        int64_t size = 0;
        int32_t label = OM_NO_LABEL;
        if (framing->measure(&source->file, span->offset, &size, &label) != OM_OK) {
            if (2 * ++missing > tried) {
                return OM_FAIL(OM_ERROR_FORMAT, "no record starts at offset %" PRId64,
                               span->offset);
            }
        } else if (size != span->size) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "the record at offset %" PRId64 " has %" PRId64 " bytes, not %" PRId64,
                           span->offset, size, span->size);
        }
    }
    return OM_OK;
}

om_status om_read_index_file(om_source *source, const om_framing *framing) {
    char *text = NULL;
    OM_TRY(om_blame(om_text_read_up_to(source->index_path, MAX_INDEX_BYTES, &text),
                    source->index_path));
    om_status status = add_lines(source, framing, text);
    om_free(text);
    OM_TRY(status);
    status = check_cover(source, framing);
    status = status == OM_OK ? try_records(source, framing) : status;
    if (status != OM_OK) {
        om_set_error("%s does not fit %s, which can be read with no index: %s", source->index_path,
                     source->path, om_last_error());
    }
    return status;
}
