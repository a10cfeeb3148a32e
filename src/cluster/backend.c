#include "cluster/backend.h"

#include "base/text.h"
#include "proto/environment.h"

const vonk__backend_ops *vonk__backend_for(const char *master)
{
    if (vonk__starts_with(master, "local-cluster")) return &vonk__local_cluster;
    if (strcmp(master, "yarn") == 0) return &vonk__yarn;
    return strcmp(master, "slurm") == 0 ? &vonk__slurm : NULL;
}

void vonk__executor_environment(const vonk__backend_setup *setup, uint32_t id, bool with_secret,
                                vonk__strings *out)
{
    static const char prefix[] = "spark.executorEnv.";
    VONK__EACH (entry, setup->conf)
        if (vonk__starts_with(entry->name, prefix))
            VONK__PUSH(out, vonk__format("%s=%s", entry->name + strlen(prefix), entry->value));
    VONK__PUSH(out, vonk__strdup(VONK__ENV_ROLE "=executor"));
    VONK__PUSH(out, vonk__format(VONK__ENV_DRIVER_HOST "=%s", setup->driver_host));
    VONK__PUSH(out, vonk__format(VONK__ENV_DRIVER_PORT "=%u", setup->driver_port));
    VONK__PUSH(out, vonk__format(VONK__ENV_EXECUTOR_ID "=%u", id));
    if (with_secret) VONK__PUSH(out, vonk__format(VONK__ENV_SECRET "=%s", setup->secret));
}
