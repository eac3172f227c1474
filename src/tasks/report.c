/* The page: its style, its summary, and the order of its sections. */
#include "core/error.h"
#include "tasks/report/sections.h"

#include <math.h>

enum { LONGEST_TITLE = 200 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1c2430;--faint:#5f6b7a;"
    "--rule:#e0e4ea;--right:47,126,216;--wrong:232,121,12}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#12161c;--card:#1b212a;--ink:#e4e8ee;"
    "--faint:#98a3b3;--rule:#2e3744}}\n"
    "*{box-sizing:border-box}\n"
    "body{max-width:1080px;margin:0 auto;padding:32px 20px;background:var(--page);"
    "color:var(--ink);font:14px/1.45 system-ui,sans-serif}\n"
    "h1{margin:0 0 20px;font-size:26px}h2{margin:32px 0 10px;font-size:18px}"
    "h3{margin:0;font-size:14px}h1,dd,small{overflow-wrap:anywhere}\n"
    "p{margin:2px 0 12px}p,dt,small,footer,th{color:var(--faint)}footer{margin-top:28px}\n"
    ".card{margin:0;padding:14px 16px;background:var(--card);border:1px solid var(--rule);"
    "border-radius:8px;overflow-x:auto}\n"
    ".alarm{margin-top:12px;color:inherit;border-left:4px solid rgb(var(--wrong))}\n"
    "#summary{display:grid;gap:12px;grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}"
    ".flow{display:flex;flex-wrap:wrap;gap:12px}"
    ".flow>*{flex:1 1 auto}.flow p{contain:inline-size}.flow>:last-child{flex-basis:440px}\n"
    "#summary b{display:block;font-size:26px;font-weight:600}#summary small{font-size:13px}\n"
    ".pair{display:grid;gap:12px;grid-template-columns:repeat(auto-fit,minmax(min(400px,100%),1fr))"
    "}"
    ".pair .card{padding:8px}svg{display:block;width:100%;height:auto}\n"
    "table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:3px 8px;text-align:right;font-weight:400}tr+tr{border-top:1px solid "
    "var(--rule)}\n"
    "summary{cursor:pointer;padding:4px 0}details.card{margin-top:12px}\n"
    ".scores{table-layout:fixed}.scores tr>:first-child{width:36%;padding-left:0;text-align:left;"
    "overflow:hidden;text-overflow:ellipsis;white-space:nowrap}\n"
    ".scores b{display:block;height:8px;border-radius:2px;background:rgb(var(--right))}\n"
    "#confusion{width:auto;margin:auto}#confusion tr{border:0}"
    "#confusion th{color:inherit;white-space:nowrap}#confusion [scope=col]{text-align:center}\n"
    "#confusion td{padding:0 3px;text-align:center;border:1px solid var(--rule)}\n"
    ".few td{min-width:76px;height:76px;font-size:18px}.many{font-size:12px}"
    ".many td{min-width:34px;height:30px}\n"
    ".many [scope=col]{vertical-align:bottom;padding:0 0 4px}"
    ".many [scope=col]>*{writing-mode:vertical-rl;display:inline-block;rotate:180deg}\n"
    "#map{flex:0 1 534px}#map img{display:block;width:100%;border:1px solid var(--rule)}"
    ".sharp{image-rendering:pixelated}\n"
    "#mistakes{display:grid;gap:12px;grid-template-columns:repeat(auto-fill,minmax(160px,1fr))}\n"
    "figure.card{padding:0}figure img,.gone{display:grid;width:100%;height:150px;"
    "object-fit:contain;place-items:center;background:var(--rule)}\n"
    "figcaption{padding:8px 10px;font-size:12px}figcaption div{display:flex;gap:5px}"
    "figcaption div::before{flex:0 0 3.4em;font-weight:600}figcaption "
    "small{display:block;margin-top:3px}\n"
    "figcaption "
    "span:first-child{flex:1;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}\n"
    ".truth::before{content:'label';color:rgb(var(--right))}"
    ".guess::before{content:'guess';color:rgb(var(--wrong))}\n"
    "dl{display:grid;gap:4px 24px;grid-template-columns:fit-content(35%) 1fr}dd{margin:0}\n"
    "</style>\n";

typedef void number_writer(FILE *out, double value);

static void write_tile(FILE *out, const char *name, number_writer *write, double value) {
    fprintf(out, "<div class=\"card\"><small>%s</small><b>", name);
    write(out, value);
    fputs("</b></div>\n", out);
}

static void write_summary(FILE *out, const om_report *report) {
    const om_epoch *last = &report->epochs[report->epoch_count - 1];
    bool validated = !isnan(last->val_top1);
    fputs("<div id=\"summary\">\n", out);
    write_tile(out, validated ? "Validation accuracy" : "Training accuracy", om_report_percent,
               validated ? last->val_top1 : last->top1);
    if (validated) {
        write_tile(out, "Validation loss", om_report_number, last->val_loss);
    }
    write_tile(out, "Training loss", om_report_number, last->loss);
    write_tile(out, "Epochs", om_report_number, report->epoch_count);
    write_tile(out, "Images per second", om_report_number,
               round(last->images_per_second * 10) / 10);
    write_tile(out, "Waiting for data", om_report_percent, last->data_wait_share);
    fputs("</div>\n", out);
    for (int32_t i = 0; i < report->epoch_count; i++) {
        if (!isfinite(report->epochs[i].loss)) {
            fprintf(out,
                    "<p class=\"card alarm\">The loss was not finite in epoch %d. The usual cause "
                    "is too high a learning rate.</p>\n",
                    i + 1);
            break;
        }
    }
}

static void write_facts(FILE *out, const om_report *report) {
    fputs("<h2>Settings</h2>\n<dl class=\"card\">\n", out);
    for (int32_t i = 0; i < report->fact_count; i++) {
        fputs("<dt>", out);
        om_markup_text(out, report->facts[i].name, OM_LONGEST_TEXT);
        fputs("<dd>", out);
        om_markup_text(out, report->facts[i].value, OM_LONGEST_TEXT);
        fputc('\n', out);
    }
    fputs("</dl>\n", out);
}

static om_status write_page(FILE *out, const void *subject) {
    const om_report *report = subject;
    fprintf(out, "%s<title>", head);
    om_markup_text(out, report->title, LONGEST_TITLE);
    fputs("</title>\n<h1>", out);
    om_markup_text(out, report->title, LONGEST_TITLE);
    fputs("</h1>\n", out);
    if (report->epoch_count > 0) {
        write_summary(out, report);
        OM_TRY(om_report_curves(out, report));
        om_report_epochs(out, report);
    }
    if (report->validation && report->verdicts) {
        OM_TRY(om_report_classes(out, report));
        OM_TRY(om_report_mistakes(out, report));
    } else {
        fputs("<h2>Classes</h2>\n<p>There was no validation data, so there is no confusion matrix "
              "and no list of mistakes.</p>\n",
              out);
    }
    if (report->fact_count > 0) {
        write_facts(out, report);
    }
    fprintf(out, "<footer>ommat %s</footer>\n</html>\n", om_version());
    return OM_OK;
}

om_status om_report_write(const om_report *report, const char *path) {
    return om_markup_write(path, write_page, report);
}
