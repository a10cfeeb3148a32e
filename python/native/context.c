/* Thin wrappers of vonk/context.h. Their signatures are in vonk/_engine.pyi. */
#include "context.h"

#include <vonk/files.h>
#include <vonk/listener.h>
#include <vonk/shipping.h>

#include "driver/jobs.h"
#include "job.h"
#include "rdd/handle.h"
#include "store/store.h"

static vonk_context *engine(PyObject *self)
{
    return ((vonk__py_context *)self)->sc;
}

/* A worker's memory has to hold several operators at once, and their buffers. */
static void heed_worker_memory(vonk_context *sc)
{
    enum { LIMITS_IN_A_WORKER = 4, SMALLEST_LIMIT = 64 << 10 };
    uint64_t share = (uint64_t)vonk__conf_int(vonk__context_conf(sc), "spark.python.worker.memory");
    uint64_t *limit = &vonk__context_registry(sc)->work_limit;
    if (share > 0)
        *limit = VONK__MIN(*limit, VONK__MAX(share / LIMITS_IN_A_WORKER, SMALLEST_LIMIT));
}

static bool is_interrupted(void)
{
    PyGILState_STATE state = PyGILState_Ensure();
    bool raised = PyErr_CheckSignals() != 0;
    PyGILState_Release(state);
    return raised;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    vonk__strings names_and_values = {0}, command = {0};
    if (!PyArg_ParseTuple(args, "O&O&", vonk__py_to_strings, &names_and_values, vonk__py_to_strings,
                          &command))
        return NULL;
    size_t count = names_and_values.count / 2;
    vonk_setting *settings = vonk__alloc(count + 1, sizeof *settings);
    for (size_t i = 0; i < count; i++)
        settings[i] =
            (vonk_setting){names_and_values.items[2 * i], names_and_values.items[2 * i + 1]};
    vonk_context_options options = {settings, (const char *const *)command.items, false,
                                    is_interrupted};
    vonk_context *sc;
    VONK__PY_WITHOUT_GIL(vonk_context_create(&options, &sc));
    free(settings);
    vonk__strings_free(&names_and_values);
    vonk__strings_free(&command);
    if (sc == NULL) return PyErr_Occurred() ? NULL : vonk__py_raise(vonk_last_error());

    vonk__py_route_updates(sc);
    vonk__context_heed(sc, is_interrupted);
    heed_worker_memory(sc);
    vonk__py_context *self = (vonk__py_context *)type->tp_alloc(type, 0);
    if (self == NULL) {
        vonk_context_free(sc);
        return NULL;
    }
    self->sc = sc;
    self->owner = getpid();
    return (PyObject *)self;
}

static void destroy(PyObject *self)
{
    if (vonk__py_is_ours(self)) VONK__PY_WITHOUT_GIL(vonk_context_free(engine(self)));
    Py_TYPE(self)->tp_free(self);
}

static PyObject *stop(PyObject *self, PyObject *Py_UNUSED(none))
{
    if (vonk__py_is_ours(self)) VONK__PY_WITHOUT_GIL(vonk_context_stop(engine(self)));
    Py_RETURN_NONE;
}

static PyObject *is_stopped(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyBool_FromLong(!vonk__py_is_ours(self) || vonk_context_is_stopped(engine(self)));
}

static PyObject *set_failure(PyObject *self, PyObject *args)
{
    const char *message;
    if (!PyArg_ParseTuple(args, "s", &message)) return NULL;
    vonk_context_set_failure(engine(self), message);
    Py_RETURN_NONE;
}

static PyObject *await_exit_code(PyObject *self, PyObject *Py_UNUSED(none))
{
    VONK__PY_WITHOUT_GIL(vonk__context_await_exit_code(engine(self)));
    Py_RETURN_NONE;
}

static PyObject *app_id(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyUnicode_FromString(vonk_app_id(engine(self)));
}

static PyObject *start_time(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyLong_FromUnsignedLongLong(vonk_start_time_ms(engine(self)));
}

static PyObject *ui_url(PyObject *self, PyObject *Py_UNUSED(none))
{
    return Py_BuildValue("z", vonk_ui_url(engine(self)));
}

static PyObject *default_parallelism(PyObject *self, PyObject *Py_UNUSED(none))
{
    uint32_t count;
    VONK__PY_WITHOUT_GIL(count = vonk_default_parallelism(engine(self)));
    return PyLong_FromUnsignedLong(count);
}

static PyObject *call_with_text(PyObject *self, PyObject *args,
                                vonk_status (*function)(vonk_context *, const char *))
{
    const char *text;
    if (!PyArg_ParseTuple(args, "s", &text)) return NULL;
    vonk_status status;
    VONK__PY_WITHOUT_GIL(status = function(engine(self), text));
    return vonk__py_outcome(status);
}

static PyObject *set_log_level(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_set_log_level);
}

static PyObject *add_job_tag(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_add_job_tag);
}

static PyObject *remove_job_tag(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_remove_job_tag);
}

static PyObject *add_file(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_add_file);
}

static PyObject *add_directory(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_add_directory);
}

static PyObject *add_archive(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_add_archive);
}

static PyObject *set_checkpoint_directory(PyObject *self, PyObject *args)
{
    return call_with_text(self, args, vonk_set_checkpoint_dir);
}

static PyObject *checkpoint_directory(PyObject *self, PyObject *Py_UNUSED(none))
{
    const char *url;
    VONK__PY_WITHOUT_GIL(url = vonk_checkpoint_dir(engine(self)));
    return Py_BuildValue("z", url);
}

static PyObject *shipped(PyObject *self, PyObject *archives)
{
    vonk__strings paths = {0};
    vonk__store *store = vonk__context_lock_store(engine(self));
    if (store != NULL) vonk__store_list_files(store, archives == Py_True, &paths);
    vonk__context_unlock_store(engine(self));
    return vonk__py_text_list(&paths);
}

static PyObject *files_directory(PyObject *self, PyObject *Py_UNUSED(none))
{
    const char *path = vonk_files_dir(engine(self));
    if (path == NULL) return PyErr_Format(PyExc_OSError, "there is no directory for shipped files");
    return PyUnicode_DecodeFSDefault(path);
}

static PyObject *set_local_property(PyObject *self, PyObject *args)
{
    const char *name, *value;
    if (!PyArg_ParseTuple(args, "sz", &name, &value)) return NULL;
    vonk_set_local_property(engine(self), name, value);
    Py_RETURN_NONE;
}

static PyObject *local_properties(PyObject *self, PyObject *Py_UNUSED(none))
{
    vonk__conf properties = {0};
    vonk_setting property;
    for (size_t i = 0; (property = vonk_local_property_at(engine(self), i)).name != NULL; i++)
        vonk__conf_set(&properties, property.name, property.value);
    PyObject *dict = vonk__py_conf_dict(&properties);
    vonk__conf_free(&properties);
    return dict;
}

static PyObject *cancel_group(PyObject *self, PyObject *args)
{
    const char *group;
    if (!PyArg_ParseTuple(args, "s", &group)) return NULL;
    VONK__PY_WITHOUT_GIL(vonk_cancel_job_group(engine(self), group, false, NULL));
    Py_RETURN_NONE;
}

static PyObject *cancel_tag(PyObject *self, PyObject *args)
{
    const char *tag;
    if (!PyArg_ParseTuple(args, "s", &tag)) return NULL;
    VONK__PY_WITHOUT_GIL(vonk_cancel_jobs_with_tag(engine(self), tag, NULL));
    Py_RETURN_NONE;
}

static PyObject *cancel_all(PyObject *self, PyObject *Py_UNUSED(none))
{
    VONK__PY_WITHOUT_GIL(vonk_cancel_all_jobs(engine(self), NULL));
    Py_RETURN_NONE;
}

/* Frees `ids`. */
static PyObject *id_list(vonk_ids ids)
{
    PyObject *list = PyList_New((Py_ssize_t)ids.count);
    for (size_t i = 0; list != NULL && i < ids.count; i++) {
        PyObject *id = PyLong_FromUnsignedLong(ids.ids[i]);
        PyList_SET_ITEM(list, (Py_ssize_t)i, id);
        if (id == NULL) Py_CLEAR(list);
    }
    free(ids.ids);
    return list;
}

static PyObject *active_jobs(PyObject *self, PyObject *Py_UNUSED(none))
{
    return id_list(vonk_active_jobs(engine(self)));
}

static PyObject *active_stages(PyObject *self, PyObject *Py_UNUSED(none))
{
    return id_list(vonk_active_stages(engine(self)));
}

static PyObject *jobs_in_group(PyObject *self, PyObject *args)
{
    const char *group;
    if (!PyArg_ParseTuple(args, "z", &group)) return NULL;
    return id_list(vonk_jobs_in_group(engine(self), group));
}

static PyObject *job_status(PyObject *self, PyObject *args)
{
    static const char *const states[] = {[VONK_JOB_RUNNING] = "RUNNING",
                                         [VONK_JOB_SUCCEEDED] = "SUCCEEDED",
                                         [VONK_JOB_FAILED] = "FAILED"};
    unsigned id;
    vonk_job_status job;
    if (!PyArg_ParseTuple(args, "I", &id)) return NULL;
    if (!vonk_get_job_status(engine(self), id, &job)) Py_RETURN_NONE;
    return Py_BuildValue("Ns", id_list(job.stages), states[job.state]);
}

static PyObject *stage_status(PyObject *self, PyObject *args)
{
    unsigned id;
    vonk_stage_status stage;
    if (!PyArg_ParseTuple(args, "I", &id)) return NULL;
    if (!vonk_get_stage_status(engine(self), id, &stage)) Py_RETURN_NONE;
    return Py_BuildValue("INIIII", stage.attempt, PyUnicode_DecodeFSDefault(stage.name),
                         stage.tasks, stage.active_tasks, stage.completed_tasks,
                         stage.failed_tasks);
}

static PyMethodDef methods[] = {
    VONK__PY_METHOD(stop, METH_NOARGS),
    VONK__PY_METHOD(is_stopped, METH_NOARGS),
    VONK__PY_METHOD(set_failure, METH_VARARGS),
    VONK__PY_METHOD(await_exit_code, METH_NOARGS),
    VONK__PY_METHOD(app_id, METH_NOARGS),
    VONK__PY_METHOD(start_time, METH_NOARGS),
    VONK__PY_METHOD(ui_url, METH_NOARGS),
    VONK__PY_METHOD(default_parallelism, METH_NOARGS),
    VONK__PY_METHOD(set_log_level, METH_VARARGS),
    VONK__PY_METHOD(add_job_tag, METH_VARARGS),
    VONK__PY_METHOD(remove_job_tag, METH_VARARGS),
    VONK__PY_METHOD(add_file, METH_VARARGS),
    VONK__PY_METHOD(add_directory, METH_VARARGS),
    VONK__PY_METHOD(add_archive, METH_VARARGS),
    VONK__PY_METHOD(set_checkpoint_directory, METH_VARARGS),
    VONK__PY_METHOD(checkpoint_directory, METH_NOARGS),
    VONK__PY_METHOD(shipped, METH_O),
    VONK__PY_METHOD(files_directory, METH_NOARGS),
    VONK__PY_METHOD(set_local_property, METH_VARARGS),
    VONK__PY_METHOD(local_properties, METH_NOARGS),
    VONK__PY_METHOD(cancel_group, METH_VARARGS),
    VONK__PY_METHOD(cancel_tag, METH_VARARGS),
    VONK__PY_METHOD(cancel_all, METH_NOARGS),
    VONK__PY_METHOD(active_jobs, METH_NOARGS),
    VONK__PY_METHOD(active_stages, METH_NOARGS),
    VONK__PY_METHOD(jobs_in_group, METH_VARARGS),
    VONK__PY_METHOD(job_status, METH_VARARGS),
    VONK__PY_METHOD(stage_status, METH_VARARGS),
    {0},
};

PyTypeObject vonk__py_context_type = {
    VONK__PY_TYPE("Context", vonk__py_context),
    .tp_new = create,
    .tp_dealloc = destroy,
    .tp_methods = methods,
};
