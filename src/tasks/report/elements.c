/* Names, numbers and images on the page. */
#include "core/error.h"
#include "core/memory.h"
#include "data/encode.h"
#include "tasks/report/sections.h"

#include <math.h>
#include <string.h>

enum { JPEG_QUALITY = 80, LONGEST_TOOLTIP = 200 };

void om_report_name(FILE *out, const char *name, int most) {
    fputs("<bdi", out);
    if (strlen(name) > (size_t)most) {
        fputs(" title=\"", out);
        om_markup_text(out, name, LONGEST_TOOLTIP);
        fputc('"', out);
    }
    fputc('>', out);
    om_markup_text(out, name, most);
    fputs("</bdi>", out);
}

void om_report_number(FILE *out, double value) {
    if (isnan(value)) {
        fputs("&ndash;", out);
    } else {
        fprintf(out, value >= 1000 && value < 1e7 ? "%.0f" : "%.4g", value);
    }
}

void om_report_percent(FILE *out, double share) {
    if (isfinite(share)) {
        fprintf(out, "%.1f%%", 100 * share);
    } else {
        fputs("&ndash;", out);
    }
}

om_status om_report_image(FILE *out, const om_image *image, bool lossless) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    OM_TRY(lossless ? om_image_encode_png(image, &bytes, &length)
                    : om_image_encode_jpeg(image, JPEG_QUALITY, &bytes, &length));
    fputs("<img src=\"", out);
    om_markup_data_url(out, lossless ? "image/png" : "image/jpeg", bytes, length);
    fputs(lossless ? "\" class=\"sharp\"" : "\"", out);
    om_free(bytes);
    return OM_OK;
}
