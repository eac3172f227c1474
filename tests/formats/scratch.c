#include "scratch.h"

#include "core/path.h"
#include "core/tensor.h"

#include <ftw.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static om_path folder;

int scratch_enter(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    assert_ok(om_path_format(&folder, "%s/ommat-XXXXXX", parent ? parent : "/tmp"));
    return mkdtemp(folder.text) ? chdir(folder.text) : -1;
}

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *walk) {
    (void)entry, (void)kind, (void)walk;
    return remove(path);
}

int scratch_leave(void **state) {
    (void)state;
    return chdir("/") || nftw(folder.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static FILE *create(const char *path) {
    om_path name;
    assert_ok(om_path_format(&name, "%s", path));
    assert_ok(om_path_make_parents(&name));
    unlink(path); /* Truncating makes some file systems wait for the disk. */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    return file;
}

void write_bytes(const char *path, const void *bytes, size_t length) {
    FILE *file = create(path);
    fwrite(bytes, 1, length, file);
    assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text) {
    write_bytes(path, text, strlen(text));
}

void write_safetensors(const char *path, const char *header, const void *data, size_t length) {
    FILE *file = create(path);
    uint64_t header_length = strlen(header);
    fwrite(&header_length, sizeof header_length, 1, file);
    fputs(header, file);
    fwrite(data, 1, length, file);
    assert_int_equal(fclose(file), 0);
}

typedef struct listing {
    json_t *header;
    json_int_t bytes;
} listing;

static om_status list_tensor(const char *name, const om_shape *shape, om_tensor **tensor,
                             void *user) {
    listing *list = user;
    json_t *dims = json_array();
    for (int axis = 0; axis < shape->rank; axis++) {
        json_array_append_new(dims, json_integer(shape->dims[axis]));
    }
    json_int_t begin = list->bytes;
    list->bytes += om_shape_count(shape) * 4;
    json_object_set_new(list->header, name,
                        json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", dims,
                                  "data_offsets", begin, list->bytes));
    return om_tensor_new(shape, OM_NCHW, tensor);
}

void write_resnet(const char *path, int32_t classes) {
    om_resnet_config config = {.input_channels = 3,
                               .stem_channels = 4,
                               .depths = {1, 2, 1, 1},
                               .inner_channels = {2, 3, 4, 5},
                               .out_channels = {8, 12, 16, 20},
                               .groups = 1,
                               .classes = classes,
                               .bottleneck = true};
    listing list = {json_object(), 0};
    om_module *net = NULL;
    assert_ok(om_resnet_create(&config,
                               &(om_parameter_source){.supply = list_tensor, .user = &list}, &net));
    om_module_destroy(net);
    char *header = json_dumps(list.header, 0);
    void *zeros = calloc((size_t)list.bytes + 1, 1);
    write_safetensors(path, header, zeros, (size_t)list.bytes);
    free(zeros);
    free(header);
    json_decref(list.header);
}
