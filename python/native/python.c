/* The way from C back into the package's Python code. */
#include "python.h"

#include "base/alloc.h"

#define HELPER_ENTRY(name, module) {#name, module, NULL},
static struct {
    const char *name, *module;
    PyObject *object;
} helpers[] = {VONK__PY_HELPERS(HELPER_ENTRY)};

PyObject *vonk__py_helper(vonk__py_helper_id id)
{
    if (VONK__LIKELY(helpers[id].object != NULL)) return helpers[id].object;
    PyObject *module = PyImport_ImportModule(helpers[id].module);
    if (module == NULL) return NULL;
    helpers[id].object = PyObject_GetAttrString(module, helpers[id].name);
    Py_DECREF(module);
    return helpers[id].object;
}

PyObject *vonk__py_call(vonk__py_helper_id id, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *helper = args == NULL ? NULL : vonk__py_helper(id);
    PyObject *result = helper == NULL ? NULL : PyObject_Call(helper, args, NULL);
    Py_XDECREF(args);
    return result;
}

#define STATUS_NAME(name, text) #name,
static const char *const status_names[] = {VONK_STATUSES(STATUS_NAME)};

void *vonk__py_raise(const vonk_error *err)
{
    PyObject *error =
        vonk__py_call(VONK__PY_engine_error, "(sy)", status_names[err->status], err->message);
    if (error != NULL) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *vonk__py_take_exception(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback != NULL) PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
}

void *vonk__py_user_failed(void)
{
    if (!PyErr_ExceptionMatches(PyExc_StopIteration)) return NULL;
    PyObject *error =
        vonk__py_call(VONK__PY_stop_iteration_error, "(N)", vonk__py_take_exception());
    if (error != NULL) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

static int set_text(PyObject *dict, const char *name, const char *text)
{
    PyObject *value = PyUnicode_DecodeFSDefault(text);
    int result = value == NULL ? -1 : PyDict_SetItemString(dict, name, value);
    Py_XDECREF(value);
    return result;
}

PyObject *vonk__py_conf_dict(const vonk__conf *conf)
{
    PyObject *dict = PyDict_New();
    VONK__EACH (entry, conf)
        if (dict != NULL && set_text(dict, entry->name, entry->value) < 0) Py_CLEAR(dict);
    return dict;
}

int vonk__py_to_strings(PyObject *sequence, void *strings)
{
    vonk__strings *out = strings;
    PyObject *items = sequence == NULL ? NULL : PySequence_Fast(sequence, "expected a sequence");
    for (Py_ssize_t i = 0; items != NULL && i < PySequence_Fast_GET_SIZE(items); i++) {
        PyObject *bytes;
        if (!PyUnicode_FSConverter(PySequence_Fast_GET_ITEM(items, i), &bytes)) {
            Py_CLEAR(items);
            break;
        }
        VONK__PUSH(out, vonk__strdup(PyBytes_AS_STRING(bytes)));
        Py_DECREF(bytes);
    }
    if (items == NULL) {
        vonk__strings_free(out);
        return 0;
    }
    Py_DECREF(items);
    VONK__PUSH(out, NULL);
    return Py_CLEANUP_SUPPORTED;
}

PyObject *vonk__py_text_list(vonk__strings *strings)
{
    PyObject *list = PyList_New((Py_ssize_t)strings->count);
    for (size_t i = 0; list != NULL && i < strings->count; i++) {
        PyObject *text = PyUnicode_DecodeFSDefault(strings->items[i]);
        PyList_SET_ITEM(list, (Py_ssize_t)i, text);
        if (text == NULL) Py_CLEAR(list);
    }
    vonk__strings_free(strings);
    return list;
}
