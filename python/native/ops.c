/* The ops, as a dictionary of functions. Python gives every argument, by position. */
#include "session.h"

#include <string.h>

enum { MOST_OPERANDS = 5, MOST_NUMBERS = 16, MOST_LISTS = 2, MOST_AXES = 8 };

/* A signature has a letter for each argument, and each kind fills an array of its own, in order. */
typedef struct arguments {
    om_value *in[MOST_OPERANDS];     /* t: a tensor, an array or a number. o: that, or None. */
    om_tensor *state[MOST_OPERANDS]; /* p: a parameter to assign to, or None. */
    int32_t i[MOST_NUMBERS];         /* i */
    int64_t l[MOST_NUMBERS];         /* l */
    double d[MOST_NUMBERS];          /* d */
    int lengths[MOST_LISTS];         /* s: a tuple with an integer for each axis, */
    int64_t dims[MOST_LISTS][MOST_AXES];
    int32_t axes[MOST_LISTS][MOST_AXES]; /* a: or the same in 32 bits. */
} arguments;

#define IN(n) a->in[n]
#define PAIR(n)                                                                                    \
    { a->i[n], a->i[(n) + 1] }
#define WINDOWS                                                                                    \
    .stride = PAIR(0), .dilation = PAIR(2), .padding = {a->i[4], a->i[5], a->i[6], a->i[7]},       \
    .padding_mode = a->i[8]
#define CONV OM_CONV2D(WINDOWS, .groups = a->i[9])
#define POOL OM_POOL2D(WINDOWS, .window = PAIR(9), .rounding = a->i[11], .count_padding = a->i[12])
#define REDUCE OM_REDUCE(.axes = (uint32_t)a->i[0], .keep_dims = a->i[1])

static om_value *pad(om_context *ctx, const arguments *a) {
    om_pad_options options = *OM_PAD(.border = a->i[0], .value = a->d[0]);
    memcpy(options.before, a->axes[0], sizeof options.before);
    memcpy(options.after, a->axes[1], sizeof options.after);
    return om_pad(ctx, IN(0), &options);
}

static om_value *without_result(void (*call)(om_context *, om_tensor *, om_value *),
                                om_context *ctx, const arguments *a) {
    call(ctx, a->state[0], IN(0));
    return NULL;
}

/* clang-format off */
#define UNARY(X, name) X(name, "t", om_##name(ctx, IN(0)))
#define BINARY(X, name) X(name, "tt", om_##name(ctx, IN(0), IN(1)))
#define OPS(X) \
    UNARY(X, relu) UNARY(X, relu6) UNARY(X, sigmoid) UNARY(X, tanh) UNARY(X, silu) UNARY(X, gelu) \
    UNARY(X, gelu_tanh) UNARY(X, hard_sigmoid) UNARY(X, hard_swish) UNARY(X, softplus) \
    UNARY(X, neg) UNARY(X, abs) UNARY(X, exp) UNARY(X, log) UNARY(X, sqrt) UNARY(X, rsqrt) \
    UNARY(X, erf) UNARY(X, floor) UNARY(X, round) UNARY(X, stop_gradient) \
    BINARY(X, maximum) BINARY(X, minimum) BINARY(X, greater) BINARY(X, greater_equal) \
    BINARY(X, matmul) \
    X(leaky_relu, "td", om_leaky_relu(ctx, IN(0), a->d[0])) \
    X(elu, "td", om_elu(ctx, IN(0), a->d[0])) \
    X(clamp, "tdd", om_clamp(ctx, IN(0), a->d[0], a->d[1])) \
    X(softmax, "ti", om_softmax(ctx, IN(0), a->i[0])) \
    X(log_softmax, "ti", om_log_softmax(ctx, IN(0), a->i[0])) \
    X(where, "ttt", om_where(ctx, IN(0), IN(1), IN(2))) \
    X(broadcast, "ts", om_broadcast(ctx, IN(0), a->lengths[0], a->dims[0])) \
    X(cast, "ti", om_cast(ctx, IN(0), a->i[0])) \
    X(transpose, "ta", om_transpose(ctx, IN(0), a->lengths[0], a->axes[0])) \
    X(slice, "tilll", om_slice(ctx, IN(0), a->i[0], a->l[0], a->l[1], a->l[2])) \
    X(take, "tti", om_take(ctx, IN(0), IN(1), a->i[0])) \
    X(pad, "taaid", pad(ctx, a)) \
    X(resize2d, "tllii", om_resize2d(ctx, IN(0), a->l[0], a->l[1], \
        OM_RESIZE2D(.interpolation = a->i[0], .align_corners = a->i[1]))) \
    X(sum, "tii", om_sum(ctx, IN(0), REDUCE)) \
    X(mean, "tii", om_mean(ctx, IN(0), REDUCE)) \
    X(variance, "tii", om_variance(ctx, IN(0), REDUCE)) \
    X(reduce_max, "tii", om_reduce_max(ctx, IN(0), REDUCE)) \
    X(conv2d, "ttoiiiiiiiiii", om_conv2d(ctx, IN(0), IN(1), IN(2), CONV)) \
    X(conv2d_input_grad, "ttsiiiiiiiiii", om_conv2d_input_grad(ctx, IN(0), IN(1), a->dims[0], CONV)) \
    X(dense, "tto", om_dense(ctx, IN(0), IN(1), IN(2))) \
    X(max_pool2d, "tiiiiiiiiiiiii", om_max_pool2d(ctx, IN(0), POOL)) \
    X(avg_pool2d, "tiiiiiiiiiiiii", om_avg_pool2d(ctx, IN(0), POOL)) \
    X(batch_norm, "toottd", om_batch_norm(ctx, IN(0), IN(1), IN(2), IN(3), IN(4), \
        OM_BATCH_NORM(.epsilon = a->d[0]))) \
    X(batch_norm_train, "tooppdd", om_batch_norm_train(ctx, IN(0), IN(1), IN(2), a->state[0], \
        a->state[1], OM_BATCH_NORM(.epsilon = a->d[0], .momentum = a->d[1]))) \
    X(layer_norm, "tooid", om_layer_norm(ctx, IN(0), IN(1), IN(2), \
        OM_LAYER_NORM(.axes = (uint32_t)a->i[0], .epsilon = a->d[0]))) \
    X(group_norm, "toold", om_group_norm(ctx, IN(0), IN(1), IN(2), \
        OM_GROUP_NORM(.groups = a->l[0], .epsilon = a->d[0]))) \
    X(cross_entropy, "ttd", om_cross_entropy(ctx, IN(0), IN(1), \
        OM_CROSS_ENTROPY(.label_smoothing = a->d[0]))) \
    X(group_sum, "t", om_group_sum(ctx, py_group, IN(0))) \
    X(assign, "pt", without_result(om_assign, ctx, a)) \
    X(make_variable, "p", (om_variable(ctx, a->state[0]), NULL))
/* clang-format on */

#define DEFINE(name, signature, call)                                                              \
    static om_value *apply_##name(om_context *ctx, const arguments *a) {                           \
        return call;                                                                               \
    }
OPS(DEFINE)

typedef struct op {
    PyMethodDef method;
    const char *signature;
    om_value *(*apply)(om_context *ctx, const arguments *a);
} op;

/* A number has no tensor, and takes the type of the first operand that has. */
typedef struct operands {
    int count;
    py_tensor *tensors[MOST_OPERANDS];
    double numbers[MOST_OPERANDS];
    bool is_number[MOST_OPERANDS];
} operands;

/* NumPy's scalars are numbers too. Any library's arrays have a length. */
static bool is_number(PyObject *object) {
    if (PyObject_TypeCheck(object, py_ommat.tensor)) {
        return false;
    }
    return PyFloat_Check(object) || PyLong_Check(object) ||
           (PyNumber_Check(object) && !PyObject_HasAttrString(object, "__len__"));
}

static bool add_operand(operands *all, PyObject *object, bool optional) {
    int at = all->count++;
    all->tensors[at] = NULL;
    all->is_number[at] = is_number(object);
    if (all->is_number[at]) {
        all->numbers[at] = PyFloat_AsDouble(object);
    } else if (!optional || object != Py_None) {
        all->tensors[at] = py_as_tensor(object);
    }
    return all->tensors[at] || !PyErr_Occurred();
}

static void find_values(py_session *session, const operands *all, om_value **values) {
    om_dtype dtype = OM_F32;
    for (int i = all->count - 1; i >= 0; i--) {
        values[i] = all->tensors[i] ? py_value(session, all->tensors[i]) : NULL;
        dtype = values[i] ? om_value_dtype(values[i]) : dtype;
    }
    for (int i = 0; i < all->count; i++) {
        values[i] = all->is_number[i] ? om_scalar(session->ctx, dtype, all->numbers[i]) : values[i];
    }
}

static void release_operands(const operands *all) {
    for (int i = 0; i < all->count; i++) {
        Py_XDECREF((PyObject *)all->tensors[i]);
    }
}

static int32_t narrow(int64_t number) {
    if (number != (int32_t)number) {
        PyErr_Format(PyExc_OverflowError, "%lld does not fit 32 bits", (long long)number);
    }
    return (int32_t)number;
}

static void read_list(PyObject *tuple, bool narrows, arguments *a, int list) {
    Py_ssize_t length = PyTuple_Size(tuple);
    py_ok_or(length > MOST_AXES ? OM_ERROR_LIMIT : OM_OK, "a tensor has at most 8 axes");
    a->lengths[list] = (int)length;
    memset(a->axes[list], 0, sizeof a->axes[list]);
    for (int axis = 0; axis < length && axis < MOST_AXES && !PyErr_Occurred(); axis++) {
        a->dims[list][axis] = PyLong_AsLongLong(PyTuple_GetItem(tuple, axis));
        a->axes[list][axis] = narrows ? narrow(a->dims[list][axis]) : 0;
    }
}

static om_tensor *read_state(PyObject *object) {
    if (PyObject_TypeCheck(object, py_ommat.parameter)) {
        return ((py_tensor *)object)->tensor;
    }
    if (object != Py_None) {
        PyErr_Format(PyExc_TypeError, "only a Parameter or a Buffer can change, not %R",
                     Py_TYPE(object));
    }
    return NULL;
}

static bool read_arguments(const char *signature, PyObject *const *given, operands *all,
                           arguments *a) {
    om_tensor **state = a->state;
    int32_t *i = a->i;
    int64_t *l = a->l;
    double *d = a->d;
    for (int list = 0; *signature; signature++, given++) {
        switch (*signature) {
        case 'p':
            *state++ = read_state(*given);
            break;
        case 'i':
            *i++ = narrow(PyLong_AsLongLong(*given));
            break;
        case 'l':
            *l++ = PyLong_AsLongLong(*given);
            break;
        case 'd':
            *d++ = PyFloat_AsDouble(*given);
            break;
        case 's':
        case 'a':
            read_list(*given, *signature == 'a', a, list++);
            break;
        default:
            add_operand(all, *given, *signature == 'o');
        }
        if (PyErr_Occurred()) {
            return false;
        }
    }
    return true;
}

static PyObject *run_op(const op *self, PyObject *const *given) {
    operands all = {0};
    arguments a; /* Too large to zero for each op. */
    py_session *session = read_arguments(self->signature, given, &all, &a) ? py_open(false) : NULL;
    PyObject *result = NULL;
    if (session) {
        om_value *value = NULL;
        find_values(session, &all, a.in);
        PY_PAUSED(session, value = self->apply(session->ctx, &a));
        result = py_close(session, false, value ? py_result(session, value) : Py_NewRef(Py_None));
    }
    release_operands(&all);
    return result;
}

static PyObject *call_op(PyObject *address, PyObject *const *given, Py_ssize_t count) {
    const op *self = PyLong_AsVoidPtr(address);
    if (count != (Py_ssize_t)strlen(self->signature)) {
        return PyErr_Format(PyExc_TypeError, "%s takes \"%s\"", self->method.ml_name,
                            self->signature);
    }
    return run_op(self, given);
}

DEFINE(reshape, "ts", om_reshape(ctx, IN(0), a->lengths[0], a->dims[0]))

/* A method in Python would take a tenth of this op's time. */
PyObject *py_reshape(PyObject *tensor, PyObject *lengths) {
    static const op reshape = {.signature = "ts", .apply = apply_reshape};
    bool is_list = PyTuple_Size(lengths) == 1 && !PyLong_CheckExact(PyTuple_GetItem(lengths, 0));
    PyObject *shape =
        is_list ? PyObject_CallMethod(tensor, "_integers", "O", lengths) : Py_NewRef(lengths);
    PyObject *result = shape ? run_op(&reshape, (PyObject *[]){tensor, shape}) : NULL;
    Py_XDECREF(shape);
    return result;
}

PyObject *py_apply_binary(py_binary_fn *apply, PyObject *a, PyObject *b) {
    operands all = {0};
    bool read = add_operand(&all, a, false) && add_operand(&all, b, false);
    py_session *session = read ? py_open(false) : NULL;
    PyObject *result = NULL;
    if (session) {
        om_value *values[MOST_OPERANDS] = {0};
        find_values(session, &all, values);
        PY_PAUSED(session, values[0] = apply(session->ctx, values[0], values[1]));
        result = py_close(session, false, py_result(session, values[0]));
    }
    release_operands(&all);
    return result;
}

static PyObject *concat(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *given = NULL;
    int axis = 0;
    PyObject *tensors = PyArg_ParseTuple(args, "Oi", &given, &axis) ? py_as_tensors(given) : NULL;
    py_session *session = tensors ? py_open(false) : NULL;
    PyObject *result = NULL;
    if (session) {
        int count = (int)PyTuple_Size(tensors);
        om_value **values = py_values(session, tensors, 0);
        om_value *joined = NULL;
        PY_PAUSED(session, joined = om_concat(session->ctx, count, values, axis));
        PyMem_Free((void *)values);
        result = py_close(session, false, py_result(session, joined));
    }
    Py_XDECREF(tensors);
    return result;
}

#define LIST(name, signature, call)                                                                \
    {{#name, PY_METHOD(call_op), METH_FASTCALL, NULL}, signature, apply_##name},

bool py_add_ops(PyObject *module) {
    static op table[] = {OPS(LIST){{"concat", concat, METH_VARARGS, NULL}, NULL, NULL}};
    PyObject *ops = PyDict_New();
    bool added = PyModule_AddObjectRef(module, "ops", ops) == 0;
    for (size_t i = 0; added && i < sizeof table / sizeof *table; i++) {
        PyObject *address = PyLong_FromVoidPtr(&table[i]);
        PyObject *function = address ? PyCFunction_New(&table[i].method, address) : NULL;
        added = function && PyDict_SetItemString(ops, table[i].method.ml_name, function) == 0;
        Py_XDECREF(function);
        Py_XDECREF(address);
    }
    Py_XDECREF(ops);
    return added;
}
