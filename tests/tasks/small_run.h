/* A tiny model and data set to train on, in the working directory. */
#ifndef OM_TESTS_TASKS_SMALL_RUN_H
#define OM_TESTS_TASKS_SMALL_RUN_H

#include <ommat/ommat.h>

/* data/ has 7 ants, 1 bee and 4 cats. */
om_dataset *write_data(void);

/* model.safetensors is narrow, with random weights and five classes. */
void write_model(void);

om_model *load(const char *name, int32_t threads);

#endif
