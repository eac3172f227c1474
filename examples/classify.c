#include <ommat/ommat.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: classify MODEL IMAGE\n", stderr);
        return 2;
    }
    om_model *model = NULL;
    om_prediction best;
    bool ok = om_model_load(argv[1], NULL, &model) == OM_OK &&
              om_classify_file(model, argv[2], 1, &best) == OM_OK;
    if (ok) {
        printf("%s (%.0f%%)\n", best.label, 100 * best.probability);
    } else {
        fprintf(stderr, "%s\n", om_last_error());
    }
    om_model_destroy(model);
    return ok ? 0 : 1;
}
