#include "data/readers/splits.h"

#include "core/arithmetic.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *word;
    om_part part;
    bool weak; /* It yields to another word in the same name. */
} words[] = {
    {"train", OM_PART_TRAIN, false},    {"training", OM_PART_TRAIN, false},
    {"val", OM_PART_VAL, false},        {"valid", OM_PART_VAL, false},
    {"validation", OM_PART_VAL, false}, {"t10k", OM_PART_VAL, false},
    {"eval", OM_PART_VAL, true},        {"dev", OM_PART_VAL, true},
    {"test", OM_PART_TEST, false},      {"testing", OM_PART_TEST, false},
};

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

om_part om_part_named(const char *name) {
    for (size_t i = 0; i < OM_COUNT(words); i++) {
        if (strcasecmp(name, words[i].word) == 0) {
            return words[i].part;
        }
    }
    return OM_PART_NONE;
}

om_part om_part_mentioned(const char *name) {
    om_part part = OM_PART_NONE;
    for (const char *at = name; *at; at++) {
        for (size_t i = 0; (at == name || !is_letter(at[-1])) && i < OM_COUNT(words); i++) {
            size_t length = strlen(words[i].word);
            if (strncasecmp(at, words[i].word, length) == 0 && !is_letter(at[length])) {
                part = part && words[i].weak ? part : words[i].part;
            }
        }
    }
    return part;
}

const char *om_part_name(om_part part) {
    static const char *const names[OM_PARTS] = {"data", "train", "val", "test"};
    return names[part];
}

int om_count_parts(const bool present[OM_PARTS]) {
    return present[OM_PART_TRAIN] + present[OM_PART_VAL] + present[OM_PART_TEST];
}
