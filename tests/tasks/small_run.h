/* A tiny model and data set to train on, in the working directory. */
#ifndef OM_TESTS_TASKS_SMALL_RUN_H
#define OM_TESTS_TASKS_SMALL_RUN_H

#include <ommat/ommat.h>

/* data/ has 7 ants, 1 bee and 4 cats. */
om_dataset *write_data(void);

/* model.safetensors is narrow, with random weights and five classes. */
void write_model(void);

#ifdef OMMAT_ONNX
enum { STORED_MODELS = 4 };
#else
enum { STORED_MODELS = 2 };
#endif

/* The smallest ResNet as a folder and in int8, and then each of those in ONNX. */
extern char *const stored_models[];
void write_stored_models(om_dataset *data);

/* Adds an image's likeliest classes to digest. */
om_status digest_answer(om_model *model, const char *path, uint64_t *digest);

om_model *load(const char *name, int32_t threads);

#endif
