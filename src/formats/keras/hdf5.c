#include "formats/keras/hdf5.h"

#include "core/error.h"
#include "core/memory.h"
#include "formats/json_writer.h"
#include "formats/keras/library.h"

#include <errno.h>
#include <hdf5.h>
#include <pthread.h>
#include <string.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(H5open) X(H5dont_atexit) X(H5free_memory) X(H5Eget_auto2) X(H5Eset_auto2) X(H5Idec_ref) \
    X(H5Fopen) X(H5Oopen) X(H5Pcreate) X(H5Pset_fapl_core) X(H5Pset_file_image) \
    X(H5Pset_file_image_callbacks) X(H5Pset_elink_cb) X(H5Pget_layout) X(H5Pget_nfilters) \
    X(H5Pget_external_count) X(H5Aexists) X(H5Aopen) X(H5Aget_type) X(H5Aget_space) X(H5Aread) \
    X(H5Aget_storage_size) X(H5Dget_create_plist) X(H5Dget_space) X(H5Dget_type) X(H5Dread) \
    X(H5Dget_storage_size) X(H5Sget_simple_extent_ndims) X(H5Sget_simple_extent_dims) \
    X(H5Sget_simple_extent_npoints) X(H5Tget_class) X(H5Tget_size) X(H5Tis_variable_str)
#define VARIABLES(X) X(H5P_CLS_FILE_ACCESS_ID_g) X(H5P_CLS_LINK_ACCESS_ID_g) X(H5T_NATIVE_FLOAT_g)
#define DECLARE(name) __typeof__(name) *(name);
#define LOCATE(name) {#name, (void *)&h5.name},
static struct { FUNCTIONS(DECLARE) VARIABLES(DECLARE) } h5;
static const om_library_symbol symbols[] = {FUNCTIONS(LOCATE) VARIABLES(LOCATE) {0}};
/* clang-format on */

/* Not every build of HDF5 is safe for threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct hdf5_file {
    om_keras_store store;
    hid_t id, link_access;
    size_t size;
    size_t unread_bytes; /* Links let a small file offer one array any number of times. */
    H5E_auto2_t printer; /* The program's own, to put back. */
    void *printer_data;
    bool met_external_link;
} hdf5_file;

static void release(hid_t id) {
    if (id >= 0) {
        h5.H5Idec_ref(id);
    }
}

static bool spend(hdf5_file *file, size_t bytes) {
    bool affordable = bytes <= file->size && bytes <= file->unread_bytes;
    file->unread_bytes -= affordable ? bytes : 0;
    return affordable;
}

static bool has(om_keras_store *store, const char *path) {
    hdf5_file *file = (hdf5_file *)store;
    hid_t object = h5.H5Oopen(file->id, path, file->link_access);
    release(object);
    return object >= 0;
}

static om_status append_strings(hdf5_file *file, hid_t attribute, hid_t type, size_t count,
                                json_t *strings) {
    bool indirect = h5.H5Tis_variable_str(type) > 0;
    size_t width = indirect ? sizeof(char *) : h5.H5Tget_size(type);
    if (h5.H5Tget_class(type) != H5T_STRING || width == 0 || count > file->size / width ||
        count * width > h5.H5Aget_storage_size(attribute)) {
        return OM_ERROR_FORMAT;
    }
    void *items = om_alloc(count, width);
    if (!items) {
        return OM_ERROR_MEMORY;
    }
    om_status status = h5.H5Aread(attribute, type, items) >= 0 ? OM_OK : OM_ERROR_FORMAT;
    for (size_t i = 0; i < count; i++) {
        char *text = indirect ? ((char **)items)[i] : (char *)items + i * width;
        size_t length = text ? strnlen(text, indirect ? file->size : width) : 0;
        if (status == OM_OK && !spend(file, length + 1)) {
            status = OM_ERROR_FORMAT;
        }
        errno = 0; /* Jansson also refuses what is not UTF-8. */
        if (status == OM_OK &&
            json_array_append_new(strings, json_stringn(text ? text : "", length)) != 0) {
            status = om_unless_out_of_memory(OM_ERROR_FORMAT);
        }
        if (indirect) {
            h5.H5free_memory(text);
        }
    }
    om_free(items);
    return status;
}

static om_status read_strings(om_keras_store *store, const char *path, const char *name,
                              json_t *strings) {
    OM_TRY(om_json_made(strings));
    hdf5_file *file = (hdf5_file *)store;
    hid_t object = h5.H5Oopen(file->id, path, file->link_access);
    htri_t exists = object >= 0 ? h5.H5Aexists(object, name) : 0;
    om_status status = exists < 0 ? OM_ERROR_FORMAT : OM_OK;
    if (exists > 0) {
        hid_t attribute = h5.H5Aopen(object, name, H5P_DEFAULT);
        hid_t type = h5.H5Aget_type(attribute), space = h5.H5Aget_space(attribute);
        hssize_t count = h5.H5Sget_simple_extent_npoints(space);
        if (count != 0) {
            status = count < 0 ? OM_ERROR_FORMAT
                               : append_strings(file, attribute, type, (size_t)count, strings);
        }
        release(space);
        release(type);
        release(attribute);
    }
    release(object);
    return status == OM_ERROR_FORMAT
               ? OM_FAIL(status, "the attribute %s of %s is damaged", name, path)
               : status;
}

static om_status check_storage(hid_t array) {
    hid_t properties = h5.H5Dget_create_plist(array);
    if (properties < 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "not an array");
    }
    bool elsewhere =
        h5.H5Pget_layout(properties) == H5D_VIRTUAL || h5.H5Pget_external_count(properties) != 0;
    bool filtered = h5.H5Pget_nfilters(properties) != 0;
    release(properties);
    if (elsewhere) {
        return OM_FAIL(OM_ERROR_FORMAT, "its contents lie in another file");
    }
    return filtered ? OM_FAIL(OM_ERROR_UNSUPPORTED, "it is compressed; undo that with "
                                                    "`h5repack -f NONE`")
                    : OM_OK;
}

static om_status check_shape(hid_t array, const om_shape *expected) {
    hid_t space = h5.H5Dget_space(array);
    om_shape shape = {h5.H5Sget_simple_extent_ndims(space), {0}};
    hsize_t dims[OM_MAX_RANK] = {0};
    bool fine = shape.rank >= 0 && shape.rank <= OM_MAX_RANK &&
                h5.H5Sget_simple_extent_dims(space, dims, NULL) >= 0;
    release(space);
    if (!fine) {
        return OM_FAIL(OM_ERROR_FORMAT, "its shape is damaged");
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = (int64_t)dims[axis];
    }
    return om_shape_equal(&shape, expected)
               ? OM_OK
               : OM_FAIL(OM_ERROR_FORMAT, "its shape is %s, but the layer needs %s",
                         om_shape_format(&shape).text, om_shape_format(expected).text);
}

static om_status read_array(hdf5_file *file, hid_t array, const om_shape *shape, float **values) {
    if (array < 0) {
        return OM_FAIL(OM_ERROR_FORMAT, file->met_external_link
                                            ? "a link to another file, which is not followed"
                                            : "missing from the file");
    }
    OM_TRY(check_storage(array));
    OM_TRY(check_shape(array, shape));
    hid_t type = h5.H5Dget_type(array);
    size_t width = h5.H5Tget_class(type) == H5T_FLOAT ? h5.H5Tget_size(type) : 0;
    release(type);
    if (width != 2 && width != 4 && width != 8) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its type is not float16, float32 or float64");
    }
    size_t count = (size_t)om_shape_count(shape);
    if (h5.H5Dget_storage_size(array) < count * width || !spend(file, count * width)) {
        return OM_FAIL(OM_ERROR_FORMAT, "the file is too small to hold it");
    }
    if (!(*values = om_alloc(count, sizeof(float)))) {
        return OM_ERROR_MEMORY;
    }
    return h5.H5Dread(array, *h5.H5T_NATIVE_FLOAT_g, H5S_ALL, H5S_ALL, H5P_DEFAULT, *values) < 0
               ? OM_FAIL(OM_ERROR_FORMAT, "its contents are damaged")
               : OM_OK;
}

static om_status read_floats(om_keras_store *store, const char *path, const om_shape *shape,
                             float **values) {
    hdf5_file *file = (hdf5_file *)store;
    file->met_external_link = false;
    hid_t array = h5.H5Oopen(file->id, path, file->link_access);
    om_status status = read_array(file, array, shape, values);
    release(array);
    return om_blame(status, path);
}

static herr_t refuse_link(const char *parent, const char *group, const char *child,
                          const char *object, unsigned *flags, hid_t access, void *user) {
    (void)parent, (void)group, (void)child, (void)object, (void)flags, (void)access;
    ((hdf5_file *)user)->met_external_link = true;
    return -1;
}

/* With these, HDF5 reads the caller's bytes where they lie, in place of two copies. */
static void *lend(size_t size, H5FD_file_image_op_t operation, void *bytes) {
    (void)size, (void)operation;
    return bytes;
}

static void *copy_nothing(void *to, const void *from, size_t size, H5FD_file_image_op_t operation,
                          void *bytes) {
    (void)from, (void)size, (void)operation, (void)bytes;
    return to;
}

static herr_t free_nothing(void *image, H5FD_file_image_op_t operation, void *bytes) {
    (void)image, (void)operation, (void)bytes;
    return 0;
}

static void *share(void *bytes) {
    return bytes;
}

static herr_t give_back(void *bytes) {
    (void)bytes;
    return 0;
}

static hid_t open_image(const uint8_t *bytes, size_t size) {
    enum { READ_ONLY = 0 }; /* H5F_ACC_RDONLY hides a call. */
    H5FD_file_image_callbacks_t callbacks = {lend,  copy_nothing, NULL,         free_nothing,
                                             share, give_back,    (void *)bytes};
    hid_t access = h5.H5Pcreate(*h5.H5P_CLS_FILE_ACCESS_ID_g), id = -1;
    if (h5.H5Pset_fapl_core(access, 1 << 16, false) >= 0 &&
        h5.H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
        h5.H5Pset_file_image(access, (void *)bytes, size) >= 0) {
        /* An image needs a name that no file has. */
        id = h5.H5Fopen("/dev/null/keras", READ_ONLY, access);
    }
    release(access);
    return id;
}

static om_status start_library(void) {
    static bool started;
    if (!started) {
        OM_TRY(om_library_open(OMMAT_HDF5_LIBRARY, symbols));
        h5.H5dont_atexit(); /* Its handler prints, once it has met a damaged file. */
        started = h5.H5open() >= 0;
    }
    return started ? OM_OK : OM_FAIL(OM_ERROR_UNSUPPORTED, "HDF5 failed to start");
}

om_status om_hdf5_open(const uint8_t *bytes, size_t size, om_keras_store **store) {
    *store = NULL;
    pthread_mutex_lock(&lock);
    om_status status = start_library();
    hdf5_file *file = status == OM_OK ? om_alloc(1, sizeof *file) : NULL;
    if (!file) {
        pthread_mutex_unlock(&lock);
        return status == OM_OK ? OM_ERROR_MEMORY : status;
    }
    *file = (hdf5_file){{has, read_strings, read_floats}, .size = size, .unread_bytes = 2 * size};
    h5.H5Eget_auto2(H5E_DEFAULT, &file->printer, &file->printer_data);
    h5.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    file->link_access = h5.H5Pcreate(*h5.H5P_CLS_LINK_ACCESS_ID_g);
    file->id = size ? open_image(bytes, size) : -1;
    if (file->id < 0 || h5.H5Pset_elink_cb(file->link_access, refuse_link, file) < 0) {
        om_hdf5_close(&file->store);
        return OM_FAIL(OM_ERROR_FORMAT, "a damaged or truncated HDF5 file");
    }
    *store = &file->store;
    return OM_OK;
}

void om_hdf5_close(om_keras_store *store) {
    hdf5_file *file = (hdf5_file *)store;
    if (file) {
        release(file->link_access);
        release(file->id);
        h5.H5Eset_auto2(H5E_DEFAULT, file->printer, file->printer_data);
        om_free(file);
        pthread_mutex_unlock(&lock);
    }
}
