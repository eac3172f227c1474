/* An input is a .npy file, which is read as each type. */
#include "core/tensor.h"
#include "fuzz/harness.h"

#include <ommat/npy.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    clear_folder();
    put_file("x.npy", data, size);
    for (om_dtype dtype = 0; om_dtype_is_known(dtype); dtype++) {
        om_tensor *tensor = NULL;
        if (succeeds(om_npy_read("x.npy", dtype, &tensor))) {
            touch(tensor->data, om_tensor_bytes(tensor));
            om_tensor_release(tensor);
        }
    }
    return 0;
}
