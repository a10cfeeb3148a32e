/* Local properties: each thread's own, for each context. */
#pragma once

#include <vonk/context.h>

#include "base/conf.h"

#define VONK__JOB_GROUP "spark.jobGroup.id"
#define VONK__JOB_DESCRIPTION "spark.job.description"
#define VONK__JOB_TAGS "spark.job.tags"

/* The calling thread's, or NULL if it has none. */
const vonk__conf *vonk__local_properties(const vonk_context *sc);
/* Free the calling thread's. Other threads' go when those threads end. */
void vonk__local_properties_drop(const vonk_context *sc);
