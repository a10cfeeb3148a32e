/* vonk._engine: the module itself, and its functions that need no context. */
#include "python.h"

#include <signal.h>
#include <sys/mman.h>

#include "broadcast.h"
#include "cluster/yarn/yarn.h"
#include "codec.h"
#include "context.h"
#include "encoded_values.h"
#include "feed.h"
#include "job.h"
#include "keys.h"
#include "launcher.h"
#include "node.h"
#include "object_type.h"
#include "proto/environment.h"
#include "rdd/files.h"
#include "reader.h"
#include "steps.h"
#include "task.h"

static PyObject *portable_hash(PyObject *Py_UNUSED(module), PyObject *key)
{
    Py_hash_t hash = vonk__py_portable_hash(key);
    return hash == -1 ? NULL : PyLong_FromSsize_t(hash);
}

static PyObject *same_key(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *a, *b;
    int same = PyArg_UnpackTuple(args, "same_key", 2, 2, &a, &b) ? vonk__py_same_key(a, b) : -1;
    return same < 0 ? NULL : PyBool_FromLong(same);
}

static PyObject *fix_hashes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    vonk__py_fix_hashes();
    Py_RETURN_NONE;
}

static PyObject *is_immutable(PyObject *Py_UNUSED(module), PyObject *value)
{
    size_t bytes = 0;
    return PyBool_FromLong(vonk__py_is_stable(value, false, &bytes));
}

static PyObject *count(PyObject *Py_UNUSED(module), PyObject *iterable)
{
    PyObject *iterator = PyObject_GetIter(iterable);
    if (iterator == NULL) return NULL;
    size_t total = 0;
    for (PyObject *item; (item = PyIter_Next(iterator)) != NULL; total++)
        Py_DECREF(item);
    Py_DECREF(iterator);
    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(total);
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *value)
{
    vonk__buf out = {0};
    PyObject *bytes = vonk__py_encode(value, &out) < 0
                          ? NULL
                          : PyBytes_FromStringAndSize((const char *)out.data, (Py_ssize_t)out.size);
    vonk__buf_free(&out);
    return bytes;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) < 0) return NULL;
    vonk__reader in = {(const uint8_t *)data, (size_t)size, false};
    return vonk__py_decode(&in);
}

static PyObject *submitted_settings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    vonk__conf conf = {0};
    vonk__settings_import(&conf);
    PyObject *dict = vonk__py_conf_dict(&conf);
    vonk__conf_free(&conf);
    return dict;
}

static PyObject *use_fork_server(PyObject *Py_UNUSED(module), PyObject *args)
{
    int socket, failure;
    const uint8_t *setup;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "iy#", &socket, &setup, &size)) return NULL;
    VONK__PY_WITHOUT_GIL(failure =
                             vonk__py_use_fork_server(socket, (vonk__span){setup, (size_t)size}));
    errno = failure;
    return failure == 0 ? Py_NewRef(Py_None) : PyErr_SetFromErrno(PyExc_OSError);
}

/* Pythons that are built for old C libraries, as conda's are, lack os.memfd_create. */
static PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    int fd = memfd_create("vonk", MFD_CLOEXEC);
    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

static PyObject *take_role(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    VONK__PY_WITHOUT_GIL(vonk_take_role(NULL, NULL));
    Py_RETURN_NONE;
}

/* Takes settings (names and values in turn), a command and arguments. Returns the exit code, or
 * None unless the driver is to run elsewhere. */
static PyObject *submit_driver(PyObject *Py_UNUSED(module), PyObject *args)
{
    vonk__strings settings = {0}, command = {0}, arguments = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&", vonk__py_to_strings, &settings, vonk__py_to_strings,
                          &command, vonk__py_to_strings, &arguments))
        return NULL;
    vonk__conf conf = {0};
    for (size_t i = 0; i + 1 < settings.count; i += 2)
        vonk__conf_set(&conf, settings.items[i], settings.items[i + 1]);
    int code = -1;
    if (vonk__yarn_wants_submit(&conf)) {
        (void)signal(SIGINT, SIG_DFL); /* Python would hold Ctrl-C back until the end. */
        code = vonk__yarn_submit_driver(&conf, (const char *const *)command.items,
                                        (const char *const *)arguments.items);
    }
    vonk__conf_free(&conf);
    vonk__strings_free(&settings);
    vonk__strings_free(&command);
    vonk__strings_free(&arguments);
    return code < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(code);
}

static PyMethodDef functions[] = {
    VONK__PY_METHOD(portable_hash, METH_O),
    VONK__PY_METHOD(same_key, METH_VARARGS),
    VONK__PY_METHOD(fix_hashes, METH_NOARGS),
    VONK__PY_METHOD(is_immutable, METH_O),
    VONK__PY_METHOD(count, METH_O),
    VONK__PY_METHOD(encode, METH_O),
    VONK__PY_METHOD(decode, METH_O),
    VONK__PY_METHOD(submitted_settings, METH_NOARGS),
    VONK__PY_METHOD(use_fork_server, METH_VARARGS),
    VONK__PY_METHOD(memory_file, METH_NOARGS),
    VONK__PY_METHOD(take_role, METH_NOARGS),
    VONK__PY_METHOD(submit_driver, METH_VARARGS),
    {0},
};

#define STEP_CONSTANT(name) {#name, VONK__PY_##name},
#define CONSTANT(name) {#name, VONK__##name},
#define ENGINE_CONSTANTS(X) \
    X(AGGREGATE_VALUES)     \
    X(AGGREGATE_PARTIALS)   \
    X(COMBINE)              \
    X(INNER_JOIN)           \
    X(LEFT_JOIN)            \
    X(RIGHT_JOIN)           \
    X(FULL_JOIN)            \
    X(ANTI_JOIN)            \
    X(IN_MEMORY)            \
    X(ON_DISK) X(REPLICATED) X(TEXT_LINES) X(WHOLE_TEXT) X(WHOLE_BINARY) X(FIXED_RECORDS) X(OBJECTS)

static const struct {
    const char *name;
    long value;
} constants[] = {VONK__PY_STEP_KINDS(STEP_CONSTANT) ENGINE_CONSTANTS(CONSTANT)};

static int fill(PyObject *module)
{
    PyTypeObject *types[] = {&vonk__py_context_type, &vonk__py_node_type,
                             &vonk__py_job_type,     &vonk__py_broadcast_type,
                             &vonk__py_steps_type,   &vonk__py_encoded_values_type,
                             &vonk__py_reader_type,  &vonk__py_feed_type};
    for (size_t i = 0; i < VONK__COUNT(types); i++)
        if (PyModule_AddType(module, types[i]) < 0) return -1;
    for (size_t i = 0; i < VONK__COUNT(constants); i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0) return -1;
    if (PyModule_AddFunctions(module, vonk__py_task_methods) < 0 ||
        PyModule_AddFunctions(module, vonk__py_builders) < 0 ||
        PyModule_AddFunctions(module, vonk__py_file_builders) < 0 ||
        PyModule_AddStringConstant(module, "__version__", VONK_VERSION) < 0)
        return -1;
    vonk__py_object_type(); /* Plans name it. */
    return vonk__py_keys_init();
}

PyMODINIT_FUNC PyInit__engine(void);

PyMODINIT_FUNC PyInit__engine(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vonk._engine", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL && fill(module) < 0) Py_CLEAR(module);
    return module;
}
