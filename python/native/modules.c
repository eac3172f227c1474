/* _core.Tree: a built-in layer or network, or a list of shared tensors. */
#include "modules.h"

#include <string.h>

PyTypeObject *py_tree_type;

/* Each reads its arguments, and adds to root. A failure is an exception, or sticks to the tree. */
typedef void builder(om_module *root, PyObject *args);

static void add_conv2d(om_module *root, PyObject *args) {
    om_conv2d_options o = *OM_CONV2D();
    int in = 0, out = 0, rows = 0, columns = 0, bias = 0;
    if (PyArg_ParseTuple(args, "iiiipiiiiiiiiii", &in, &out, &rows, &columns, &bias, &o.stride[0],
                         &o.stride[1], &o.dilation[0], &o.dilation[1], &o.padding[0], &o.padding[1],
                         &o.padding[2], &o.padding[3], &o.padding_mode, &o.groups)) {
        om_nn_conv2d(root, "", in, out, rows, columns, bias, &o);
    }
}

static void add_dense(om_module *root, PyObject *args) {
    int in = 0, out = 0, bias = 0;
    if (PyArg_ParseTuple(args, "iip", &in, &out, &bias)) {
        om_nn_dense(root, "", in, out, bias);
    }
}

static void add_batch_norm(om_module *root, PyObject *args) {
    om_batch_norm_options o = *OM_BATCH_NORM();
    int channels = 0;
    if (PyArg_ParseTuple(args, "idd", &channels, &o.epsilon, &o.momentum)) {
        om_nn_batch_norm(root, "", channels, &o);
    }
}

static void add_layer_norm(om_module *root, PyObject *args) {
    om_layer_norm_options o = *OM_LAYER_NORM();
    int64_t dims[4] = {0};
    if (PyArg_ParseTuple(args, "Idl|lll", &o.axes, &o.epsilon, &dims[0], &dims[1], &dims[2],
                         &dims[3])) {
        om_nn_layer_norm(root, "", (int)PyTuple_Size(args) - 2, dims, &o);
    }
}

static void add_group_norm(om_module *root, PyObject *args) {
    om_group_norm_options o = *OM_GROUP_NORM();
    int channels = 0;
    if (PyArg_ParseTuple(args, "ild", &channels, &o.groups, &o.epsilon)) {
        om_nn_group_norm(root, "", channels, &o);
    }
}

static void add_dropout(om_module *root, PyObject *args) {
    double rate = 0;
    if (PyArg_ParseTuple(args, "d", &rate)) {
        om_nn_dropout(root, "", rate);
    }
}

static void add_resnet(om_module *root, PyObject *args) {
    om_resnet_options o = *OM_RESNET();
    const char *name = NULL;
    if (PyArg_ParseTuple(args, "siipii", &name, &o.input_channels, &o.classes, &o.headless,
                         &o.width, &o.pooling)) {
        PY_WITHOUT_GIL(om_nn_resnet(root, "", name, &o));
    }
}

static void add_mobilenet(om_module *root, PyObject *args) {
    om_mobilenet_options o = *OM_MOBILENET();
    const char *name = NULL;
    if (PyArg_ParseTuple(args, "siip", &name, &o.input_channels, &o.classes, &o.headless)) {
        PY_WITHOUT_GIL(om_nn_mobilenet(root, "", name, &o));
    }
}

static void add_shared(om_module *root, PyObject *args) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(args) && !PyErr_Occurred(); i++) {
        const char *name = NULL;
        py_tensor *parameter = NULL;
        om_parameter_kind kind = OM_WEIGHT;
        if (PyArg_Parse(PyTuple_GetItem(args, i), "(sO!i)", &name, py_ommat.parameter, &parameter,
                        &kind)) {
            om_nn_share(root, name, parameter->tensor, kind);
        }
    }
}

static builder *builder_named(const char *name) {
    static const struct {
        const char *name;
        builder *build;
    } kinds[] = {
        {"conv2d", add_conv2d},         {"dense", add_dense},
        {"batch_norm", add_batch_norm}, {"layer_norm", add_layer_norm},
        {"group_norm", add_group_norm}, {"dropout", add_dropout},
        {"resnet", add_resnet},         {"mobilenet", add_mobilenet},
        {"shared", add_shared},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(name, kinds[i].name) == 0) {
            return kinds[i].build;
        }
    }
    PyErr_Format(PyExc_ValueError, "there is no layer \"%s\"", name);
    return NULL;
}

static PyObject *tree_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    om_module_options options = *OM_MODULE();
    const char *kind = NULL;
    PyObject *settings = NULL;
    builder *build = PyArg_ParseTuple(args, "sO!O&i", &kind, &PyTuple_Type, &settings, py_seed,
                                      &options.seed, &options.dtype)
                         ? builder_named(kind)
                         : NULL;
    py_tree *self = build ? py_new(type) : NULL;
    if (self && py_ok(om_module_create(&options, &self->root))) {
        build(self->root, settings);
    }
    if (self && !py_ok_or(om_module_status(self->root), om_module_error(self->root))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void tree_dealloc(py_tree *self) {
    om_module_destroy(self->root);
    py_free(self);
    py_end_loans();
}

PyObject *py_parameters(const om_module *module) {
    PyObject *list = PyList_New(0);
    const om_parameter *each = NULL;
    for (int i = 0; list && (each = om_module_parameter(module, i)); i++) {
        PyObject *entry =
            Py_BuildValue("(O&NiN)", py_string, each->name, py_wrap_parameter(each->tensor),
                          (int)each->kind, PyBool_FromLong(each->trainable));
        if (!entry || PyList_Append(list, entry) != 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(entry);
    }
    return list;
}

static PyObject *parameters(py_tree *self, PyObject *unused) {
    (void)unused;
    return py_parameters(self->root);
}

PyObject *py_forward(const om_module *module, PyObject *input, om_mode mode) {
    py_tensor *x = py_as_tensor(input);
    py_session *session = x ? py_open(false) : NULL;
    PyObject *result = NULL;
    if (session) {
        om_value *value = py_value(session, x);
        PY_PAUSED(session, value = om_forward(session->ctx, module, value, mode));
        result = py_close(session, false, py_result(session, value));
    }
    Py_XDECREF((PyObject *)x);
    return result;
}

static PyObject *forward(py_tree *self, PyObject *args) {
    PyObject *input = NULL;
    om_mode mode = OM_EVALUATE;
    return PyArg_ParseTuple(args, "Oi", &input, &mode) ? py_forward(self->root, input, mode) : NULL;
}

static PyObject *name_layer(PyObject *module, PyObject *name) {
    (void)module;
    const char *text = NULL;
    py_session *session = py_text(name, (void *)&text) ? py_open(false) : NULL;
    if (!session) {
        return NULL;
    }
    om_context_name_layer(session->ctx, text);
    return py_close(session, false, Py_NewRef(Py_None));
}

bool py_add_modules(PyObject *module) {
    static PyMethodDef functions[] = {{"name_layer", name_layer, METH_O, NULL}, {0}};
    static PyMethodDef methods[] = {
        {"parameters", PY_METHOD(parameters), METH_NOARGS, NULL},
        {"forward", PY_METHOD(forward), METH_VARARGS, NULL},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, tree_new}, {Py_tp_dealloc, tree_dealloc}, {Py_tp_methods, methods}, {0}};
    py_tree_type = py_add_type(module, "ommat._core.Tree", sizeof(py_tree), slots);
    return py_tree_type && PyModule_AddFunctions(module, functions) == 0;
}
