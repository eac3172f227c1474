#include "man_page.h"

#include "catalog.h"

#include <ommat/ommat.h>

#include <stdio.h>

typedef struct item {
    const char *term, *meaning;
} item;

static const item statuses[] = {
    {"0", "Success."},
    {"1", "Failure: bad input, no network, output that could not be written, a case of verify "
          "that failed, or a device or precision that is lacking."},
    {"2", "Wrong usage."},
    {0},
};

static const item variables[] = {
    {"OMMAT_ISA", "Holds the kernels to a lower instruction set: generic, avx2, avx512 or neon."},
    {"OMMAT_VULKAN_DISABLE", "Any of matrices, dot, search and cache, between commas: the parts of "
                             "the GPU back end to turn off."},
    {"OMMAT_MPI", "off makes each rank of a job run by itself. on starts MPI under an srun that "
                  "offers neither PMIx nor PMI."},
    {"OMMAT_MPI_MODULE", "The file to load in place of libommat-mpi.so, built for another MPI."},
    {"HF_HOME", "Holds the hub's cache and token (default: huggingface in the folder of caches)."},
    {"HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE", "The cache of models (default: $HF_HOME/hub)."},
    {"HF_HUB_OFFLINE", "1 means never to download."},
    {"HF_ENDPOINT", "The URL of a mirror of the hub."},
    {"HF_TOKEN, HF_TOKEN_PATH", "The token for the hub, or its file (default: $HF_HOME/token)."},
    {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1 means to send no token."},
    {"HF_HUB_ETAG_TIMEOUT, HF_HUB_DOWNLOAD_TIMEOUT",
     "The seconds for which a query or a download may stall (default: 30)."},
    {"CURL_CA_BUNDLE, SSL_CERT_FILE", "The trusted certificates, in place of the system's."},
    {"XDG_CACHE_HOME, HOME", "The folder of caches is the first, or else .cache in the second. Its "
                             "folder ommat keeps compiled shaders, and may be deleted."},
    {"TMPDIR", "Where temporary files go."},
    {"TESTBRIDGE_TEST_ONLY, XML_OUTPUT_FILE, TEST_SHARD_INDEX, TEST_TOTAL_SHARDS",
     "For verify under Bazel: the defaults of --filter, --junit and --shard."},
    {"TEST_SHARD_STATUS_FILE, TEST_TMPDIR",
     "Likewise: a file to touch, and a folder in place of TMPDIR."},
    {0},
};

/* So that a flag or a quoted glob can be found in the page, and pasted from it. */
static void put_text(const char *text) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\\' ? "\\e"
                             : *text == '\n' ? " "
                                             : NULL;
        fputs(escape ? escape : (char[]){*text, '\0'}, stdout);
    }
    fputs("\\&", stdout);
}

static void put_line(const char *request, const char *text) {
    fputs(request, stdout);
    put_text(text);
    putchar('\n');
}

/* A term in bold, and then its value, if it has one, in italics. */
static void put_term(const char *start, const char *term, const char *value) {
    printf("\\fB%s", start);
    put_text(term);
    if (value) {
        fputs(" \\fI", stdout);
        put_text(value);
    }
    puts("\\fR");
}

static void put_item(const char *start, const char *term, const char *value, const char *meaning) {
    puts(".TP");
    put_term(start, term, value);
    put_line("", meaning);
}

static void put_flag(const flag *each) {
    put_item("\\-\\-", each->name, each->value, each->help);
}

static void put_section(const char *title, const item *items) {
    printf(".SH %s\n", title);
    for (; items->term; items++) {
        put_item("", items->term, NULL, items->meaning);
    }
}

static void put_description(void) {
    puts(".SH DESCRIPTION\n"
         "ommat runs, trains, quantizes and checks convolutional networks, on a CPU or a GPU.\n"
         "Results go to standard output; errors, notes and progress go to standard error.");
    put_line(".PP\n", model_help);
    put_line(".PP\n", data_help);
    puts(".SH OPTIONS\nIn place of a command:");
    for (const program_flag *each = program_flags; each->name; each++) {
        put_item("", each->name, each->value, each->help);
    }
    puts(".PP\nAfter any command:");
    for (const flag *each = common_flags; each->name; each++) {
        put_flag(each);
    }
}

static void put_command(const command *self) {
    printf(".SS ommat %s\n", self->name);
    put_line("", self->summary);
    if (self->takes_architecture) {
        puts("MODEL may also be an architecture, such as resnet50, which means random weights.");
    }
    if (self->spreads) {
        puts("Under mpirun it spreads over the ranks.");
    }
    const flag *each = NULL;
    for (int i = 0; (each = command_flag(self, i)) != common_flags; i++) {
        put_flag(each);
    }
    put_line(".PP\nExample:\n.RS\n", self->example);
    puts(".RE");
}

void print_man_page(void) {
    printf(".TH OMMAT 1 \"\" \"ommat %s\" \"User Commands\"\n", om_version());
    puts(".nh\n.ad l\n.SH NAME\nommat \\- run, train and quantize convolutional networks");
    puts(".SH SYNOPSIS");
    for (const command *const *each = commands; *each; each++) {
        put_term("ommat ", (*each)->name, (*each)->operands);
        puts("[\\fIOPTION\\fR...]\n.br");
    }
    put_term("ommat ", "help", "[COMMAND]");
    put_description();
    puts(".SH COMMANDS");
    for (const command *const *each = commands; *each; each++) {
        put_command(*each);
    }
    put_section("ENVIRONMENT", variables);
    put_section("EXIT STATUS", statuses);
    puts(".PP\nAfter SIGINT, SIGTERM or SIGHUP, train saves a checkpoint and ends by that signal.");
    puts(".SH SEE ALSO\n.BR mpirun (1),\n"
         "and the manual in docs/ of ommat's source, whose cli.md has the keys of the JSON.");
}
