#include "formats/foreign.h"

#include "core/arithmetic.h"

#include <string.h>

static const char zip[] = "PK\x03\x04";
static const char hdf5[] = "\x89HDF";

static const struct {
    const char *start;
    const char *description;
} kinds[] = {
    {zip, "a zip archive, such as a PyTorch checkpoint; save its weights with "
          "safetensors.torch.save_file"},
    {"\x80\x02", "a PyTorch pickle; save its weights with safetensors.torch.save_file"},
    {"\x80\x03", "a Python pickle"},
    {"\x80\x04", "a Python pickle"},
    {"\x80\x05", "a Python pickle"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the weights with `git lfs pull`"},
    {"<", "an HTML or XML page; the download gave a web page in place of the weights"},
    {"{", "JSON text; name the model's folder or its weights"},
    {hdf5, "an HDF5 file"},
    {"\x93NUMPY", "a NumPy array"},
    {"GGUF", "a GGUF file"},
    {"\x1f\x8b", "a gzip archive; unpack it"},
    {"\xff\xd8\xff", "a JPEG image"},
    {"\x89PNG", "a PNG image"},
};

static bool has_at(const om_mapping *file, size_t offset, const char *signature) {
    size_t length = strlen(signature);
    return file->size - offset >= length && memcmp(file->bytes + offset, signature, length) == 0;
}

bool om_seems_zip(const om_mapping *file) {
    return has_at(file, 0, zip);
}

bool om_seems_hdf5(const om_mapping *file) {
    return has_at(file, 0, hdf5);
}

/* ONNX has no magic number. Writers begin with field 1, a small version, and then a later field. */
bool om_seems_onnx(const om_mapping *file) {
    const uint8_t *bytes = file->bytes;
    return file->size > 2 && bytes[0] == 0x08 && bytes[1] < 32 && bytes[2] >> 3 >= 2 &&
           bytes[2] >> 3 <= 8;
}

const char *om_foreign_describe(const om_mapping *file) {
    size_t blank = 0;
    while (blank < file->size && blank < 64 && file->bytes[blank] &&
           strchr(" \t\r\n", file->bytes[blank])) {
        blank++;
    }
    for (size_t i = 0; i < OM_COUNT(kinds); i++) {
        if (has_at(file, blank, kinds[i].start)) {
            return kinds[i].description;
        }
    }
    return om_seems_onnx(file) ? "an ONNX model" : NULL;
}
