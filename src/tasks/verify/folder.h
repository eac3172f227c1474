/* ONNX's test-data layout: a model beside test_data_set_N/input_N.pb and output_N.pb. */
#ifndef OM_TASKS_VERIFY_FOLDER_H
#define OM_TASKS_VERIFY_FOLDER_H

#include <ommat/model.h>

bool om_is_case_folder(const char *folder); /* Whether it has a data set. */
bool om_has_case_model(const char *folder);

om_status om_load_case_model(const char *folder, const om_device_options *device, om_model **model);

#endif
