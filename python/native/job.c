/* A job's tasks send their records back as frames, which are decoded once it has succeeded. */
#include "job.h"

#include "base/thread.h"
#include "data/frame.h"
#include "driver/distinct.h"
#include "driver/save.h"
#include "node.h"
#include "reader.h"

/* Python only acts on a signal when it is asked to. */
enum { SIGNAL_CHECK_MS = 50 };
enum { NOTEBOOK_COLUMNS = 100 };

typedef VONK__VEC(vonk__buf) buffers;

typedef struct job {
    PyObject ob_base;
    vonk__py_node *node;
    vonk__save save; /* Only its action is used, unless the job saves. */
    bool streamed;
    buffers results; /* If it is streamed: those that have come. */
    buffers updates;
} job;

static _Thread_local job *awaited;

static void keep_copy(buffers *list, vonk__span bytes)
{
    VONK__PUSH(list, (vonk__buf){0});
    vonk__buf_append(&VONK__LAST(list), bytes.data, bytes.size);
}

static void free_buffers(buffers *list)
{
    VONK__EACH (buffer, list)
        vonk__buf_free(buffer);
    VONK__VEC_FREE(list);
}

static void keep_updates(void *Py_UNUSED(user), vonk__span updates)
{
    if (awaited != NULL) keep_copy(&awaited->updates, updates);
}

void vonk__py_route_updates(vonk_context *sc)
{
    vonk__context_on_updates(sc, keep_updates, NULL);
}

static vonk_status keep_result(void *user, uint32_t Py_UNUSED(index), vonk__span result,
                               vonk_error *Py_UNUSED(err))
{
    keep_copy(&((job *)user)->results, result);
    return VONK_OK;
}

static job *new_job(vonk__py_node *node)
{
    if (!vonk__py_is_ours(node->context))
        return vonk__py_raise(
            &(vonk_error){VONK_ESTOPPED, "a forked process cannot use its parent's context"});
    job *self = (job *)PyType_GenericAlloc(&vonk__py_job_type, 0);
    if (self != NULL) self->node = (vonk__py_node *)Py_NewRef(node);
    return self;
}

static PyObject *started(job *self, vonk_status status, const vonk_error *err)
{
    if (status == VONK_OK) return (PyObject *)self;
    Py_DECREF(self);
    return vonk__py_raise(err);
}

static PyObject *create(PyTypeObject *Py_UNUSED(type), PyObject *args,
                        PyObject *Py_UNUSED(keywords))
{
    vonk__action_spec spec = {.sink.op = vonk__records_sink};
    vonk__py_node *node;
    PyObject *chosen;
    int streamed;
    if (!PyArg_ParseTuple(args, "(ss)O!O!p", VONK__PY_ORIGIN(spec.origin), VONK__PY_NODE(node),
                          &PyTuple_Type, &chosen, &streamed))
        return NULL;
    spec.partition_count = (uint32_t)PyTuple_GET_SIZE(chosen);
    uint32_t *partitions = vonk__alloc(spec.partition_count + 1UL, sizeof *partitions);
    for (uint32_t i = 0; i < spec.partition_count && !PyErr_Occurred(); i++)
        partitions[i] = (uint32_t)PyLong_AsLong(PyTuple_GET_ITEM(chosen, i));
    spec.partitions = partitions;
    job *self = PyErr_Occurred() ? NULL : new_job(node);
    vonk_error err;
    vonk_status status = VONK_OK;
    if (self != NULL) {
        self->streamed = streamed;
        spec.on_result = streamed ? keep_result : NULL;
        spec.user = self;
        VONK__PY_WITHOUT_GIL(status =
                                 vonk__action_start(&self->save.action, node->rdd, &spec, &err));
    }
    free(partitions);
    return started(self, status, &err);
}

static PyObject *saving(PyObject *Py_UNUSED(none), PyObject *args)
{
    vonk__save_spec spec;
    vonk__py_node *node;
    int as_objects;
    if (!PyArg_ParseTuple(args, "(ss)O!ypz", VONK__PY_ORIGIN(spec.origin), VONK__PY_NODE(node),
                          &spec.path, &as_objects, &spec.compression))
        return NULL;
    spec.as_objects = as_objects;
    job *self = new_job(node);
    if (self == NULL) return NULL;
    vonk_error err;
    vonk_status status;
    VONK__PY_WITHOUT_GIL(status = vonk__save_start(&self->save, node->rdd, &spec, &err));
    return started(self, status, &err);
}

static PyObject *counting_distinct(PyObject *Py_UNUSED(none), PyObject *args)
{
    vonk__origin origin;
    vonk__py_node *node;
    double error;
    if (!PyArg_ParseTuple(args, "(ss)O!d", VONK__PY_ORIGIN(origin), VONK__PY_NODE(node), &error))
        return NULL;
    job *self = new_job(node);
    if (self == NULL) return NULL;
    vonk_error err;
    return started(
        self, vonk__distinct_count_start(&self->save.action, node->rdd, origin, error, &err), &err);
}

static PyObject *distinct_count(PyObject *self, PyObject *args)
{
    double error;
    if (!PyArg_ParseTuple(args, "d", &error)) return NULL;
    return PyLong_FromUnsignedLongLong(vonk__distinct_count_of(&((job *)self)->save.action, error));
}

static void destroy(PyObject *object)
{
    job *self = (job *)object;
    if (vonk__py_is_ours(self->node->context)) vonk__save_finish(&self->save, VONK_ECANCELED, NULL);
    free_buffers(&self->results);
    free_buffers(&self->updates);
    Py_DECREF(self->node);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *publish(PyObject *self, PyObject *Py_UNUSED(none))
{
    vonk_status status;
    VONK__PY_WITHOUT_GIL(status =
                             vonk__save_finish(&((job *)self)->save, VONK_OK, vonk__last_error()));
    return vonk__py_outcome(status);
}

/* Cancels it if it still runs, and removes what it has saved. Nothing may be called afterwards. */
static PyObject *abandon(PyObject *self, PyObject *Py_UNUSED(none))
{
    VONK__PY_WITHOUT_GIL(vonk__save_finish(&((job *)self)->save, VONK_ECANCELED, NULL));
    Py_RETURN_NONE;
}

static int draw_progress(const job *self, PyObject *draw)
{
    if (draw == Py_None) return 0;
    vonk__buf line = {0};
    bool due;
    VONK__PY_WITHOUT_GIL(due = vonk__job_progress(self->save.action.job, NOTEBOOK_COLUMNS, &line));
    PyObject *drawn =
        due ? PyObject_CallFunction(draw, "s", vonk__buf_text(&line)) : Py_NewRef(Py_None);
    vonk__buf_free(&line);
    Py_XDECREF(drawn);
    return drawn == NULL ? -1 : 0;
}

static PyObject *await(PyObject *object, PyObject *args)
{
    job *self = (job *)object;
    long long timeout_ms;
    PyObject *draw;
    if (!PyArg_ParseTuple(args, "LO", &timeout_ms, &draw)) return NULL;
    int64_t deadline_ms = timeout_ms < 0 ? INT64_MAX : (int64_t)vonk__now_ms() + timeout_ms;
    for (;;) {
        int64_t left_ms = VONK__MAX(deadline_ms - (int64_t)vonk__now_ms(), 0);
        vonk_error err;
        vonk_status status;
        awaited = self;
        VONK__PY_WITHOUT_GIL(status = vonk__action_wait(&self->save.action,
                                                        VONK__MIN(left_ms, SIGNAL_CHECK_MS), &err));
        awaited = NULL;
        if (status == VONK_OK) Py_RETURN_NONE;
        if (PyErr_Occurred()) return NULL; /* A signal's handler raised, during a checkpoint. */
        if (status != VONK_ETIMEOUT) return vonk__py_raise(&err);
        if (PyErr_CheckSignals() == 0 && draw_progress(self, draw) == 0 && left_ms > 0) continue;
        bool interrupted = PyErr_Occurred();
        vonk__job_cancel(self->save.action.job,
                         interrupted ? "it was interrupted" : "its time was up");
        return interrupted ? NULL : Py_NewRef(Py_None);
    }
}

static int append_records(PyObject *list, const vonk__py_shape *shape, vonk__span frames)
{
    vonk__stream *stream = vonk__frames_in(shape->type, frames);
    PyObject *reader = vonk__py_reader(stream, shape);
    PyObject *extended = reader == NULL ? NULL : PySequence_InPlaceConcat(list, reader);
    if (reader != NULL) vonk__py_reader_close(reader);
    vonk__stream_close(stream);
    Py_XDECREF(extended);
    return extended == NULL ? -1 : 0;
}

static PyObject *records(PyObject *object, PyObject *args)
{
    const job *self = (job *)object;
    const char *text;
    if (!PyArg_ParseTuple(args, "s", &text)) return NULL;
    vonk__py_shape shape = vonk__py_shape_parse(text);
    VONK__ASSERT(shape.type == self->node->rdd->type && shape.type->foreign == NULL);
    PyObject *list = PyList_New(0);
    /* The collector would go over the growing result again and again, and find no garbage. */
    int collecting = PyGC_Disable();
    size_t count = self->streamed ? self->results.count : self->save.action.result_count;
    for (uint32_t i = 0; list != NULL && i < count; i++) {
        vonk__span frames = self->streamed ? vonk__buf_span(&self->results.items[i])
                                           : vonk__job_result(self->save.action.job, i);
        if (append_records(list, &shape, frames) < 0) Py_CLEAR(list);
    }
    if (collecting) PyGC_Enable();
    vonk__py_shape_free(&shape);
    return list;
}

static PyObject *bytes_of(vonk__span bytes)
{
    return PyBytes_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size);
}

/* Takes and returns a vonk__calm, as a pair. */
static PyObject *continues(PyObject *self, PyObject *args)
{
    unsigned long long from, until;
    if (!PyArg_ParseTuple(args, "(KK)", &from, &until)) return NULL;
    vonk__calm series = {from, until};
    vonk_error err;
    if (vonk__job_continues(((job *)self)->save.action.job, &series, &err) != VONK_OK)
        return vonk__py_raise(&err);
    return Py_BuildValue("KK", (unsigned long long)series.from, (unsigned long long)series.until);
}

static PyObject *failure_detail(PyObject *self, PyObject *Py_UNUSED(none))
{
    return bytes_of(vonk__job_failure_detail(((job *)self)->save.action.job));
}

static PyObject *take_updates(PyObject *self, PyObject *Py_UNUSED(none))
{
    buffers *updates = &((job *)self)->updates;
    PyObject *list = PyList_New((Py_ssize_t)updates->count);
    for (size_t i = 0; list != NULL && i < updates->count; i++) {
        PyObject *bytes = bytes_of(vonk__buf_span(&updates->items[i]));
        PyList_SET_ITEM(list, (Py_ssize_t)i, bytes);
        if (bytes == NULL) Py_CLEAR(list);
    }
    free_buffers(updates);
    return list;
}

static PyMethodDef methods[] = {
    {"wait", await, METH_VARARGS, NULL},
    VONK__PY_METHOD(saving, METH_VARARGS | METH_STATIC),
    VONK__PY_METHOD(counting_distinct, METH_VARARGS | METH_STATIC),
    VONK__PY_METHOD(distinct_count, METH_VARARGS),
    VONK__PY_METHOD(publish, METH_NOARGS),
    VONK__PY_METHOD(abandon, METH_NOARGS),
    VONK__PY_METHOD(records, METH_VARARGS),
    VONK__PY_METHOD(continues, METH_VARARGS),
    VONK__PY_METHOD(failure_detail, METH_NOARGS),
    VONK__PY_METHOD(take_updates, METH_NOARGS),
    {0},
};

PyTypeObject vonk__py_job_type = {
    VONK__PY_TYPE("Job", job),
    .tp_new = create,
    .tp_dealloc = destroy,
    .tp_methods = methods,
};
