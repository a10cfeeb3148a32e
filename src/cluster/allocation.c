#include "cluster/allocation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cluster/sizes.h"

enum {
    DRIVER_MIB = 1024,
    OVERHEAD_MIB = 384,
    UNMANAGED_MIB_PER_CORE = 1024,
    LEAST_BUDGET_MIB = 32
};

/* "72(x2),36" is 72, 72 and 36. */
static bool parse_cpus(const char *text, vonk__allocation *nodes)
{
    size_t done = 0;
    for (char *end; *text != '\0'; text = end + (*end == ',')) {
        unsigned long cpus = strtoul(text, &end, 10), repeat = 1;
        if (vonk__starts_with(end, "(x")) {
            repeat = strtoul(end + 2, &end, 10);
            if (*end++ != ')') return false;
        }
        if (cpus == 0 || cpus > UINT16_MAX || repeat > nodes->count - done) return false;
        while (repeat-- > 0)
            nodes->items[done++].cpus = cpus;
    }
    return done > 0 && done == nodes->count;
}

/* Of a field such as "MinMemoryNode=1.50G"; 0 if it is not there. */
static int64_t parse_mib(const char *job, const char *field)
{
    const char *at = strstr(job, field);
    if (at == NULL) return 0;
    char *end;
    double amount = vonk__read_number(at + strlen(field), &end);
    return (int64_t)(amount * (*end == 'G' ? 1 << 10 : *end == 'T' ? 1 << 20 : 1));
}

vonk_status vonk__allocation_parse(const char *names, const char *cpus, const char *job,
                                   vonk__allocation *nodes, vonk_error *err)
{
    vonk__strings list = {0};
    vonk__split(names, '\n', &list);
    VONK__EACH (name, &list)
        VONK__PUSH(nodes, (vonk__slurm_node){.name = *name});
    VONK__VEC_FREE(&list);
    if (!parse_cpus(cpus, nodes))
        return vonk__fail(err, VONK_EINVAL,
                          "SLURM_JOB_CPUS_PER_NODE=%s does not describe %zu nodes", cpus,
                          nodes->count);
    int64_t per_cpu = parse_mib(job, " MinMemoryCPU="),
            per_node = parse_mib(job, " MinMemoryNode=");
    VONK__EACH (node, nodes)
        node->memory_mib = per_cpu > 0 ? per_cpu * node->cpus : per_node;
    return VONK_OK;
}

/* The commands are fixed text: the shell takes the job from the environment. */
static vonk_status ask(const char *command, vonk__buf *answer, vonk_error *err)
{
    FILE *pipe = popen(command, "re");
    if (pipe == NULL) return vonk__fail_errno(err, errno, "cannot run scontrol");
    for (size_t got = 1; got > 0; answer->size += got)
        got = fread(vonk__buf_reserve(answer, BUFSIZ), 1, BUFSIZ, pipe);
    /* In a program that ignores SIGCHLD the status is lost, and the answer must speak. */
    if (pclose(pipe) <= 0) return VONK_OK;
    return vonk__fail(err, VONK_ECLUSTER, "cannot learn about the Slurm job from scontrol: %s",
                      vonk__buf_text(answer));
}

vonk_status vonk__allocation_read(vonk__allocation *nodes, vonk_error *err)
{
    const char *cpus = getenv("SLURM_JOB_CPUS_PER_NODE"), *here = getenv("SLURMD_NODENAME");
    if (getenv("SLURM_JOB_ID") == NULL || cpus == NULL)
        return vonk__fail(err, VONK_EINVAL,
                          "--master slurm works inside a job; run it under sbatch or salloc");
    vonk__buf names = {0}, job = {0};
    vonk_status status = ask("scontrol show hostnames \"$SLURM_JOB_NODELIST\" 2>&1", &names, err);
    if (status == VONK_OK) status = ask("scontrol show job \"$SLURM_JOB_ID\" 2>&1", &job, err);
    if (status == VONK_OK)
        status =
            vonk__allocation_parse(vonk__buf_text(&names), cpus, vonk__buf_text(&job), nodes, err);
    VONK__EACH (node, nodes)
        node->has_driver = here != NULL && strcmp(node->name, here) == 0;
    vonk__buf_free(&names);
    vonk__buf_free(&job);
    return status;
}

void vonk__allocation_free(vonk__allocation *nodes)
{
    VONK__EACH (node, nodes)
        free(node->name);
    VONK__VEC_FREE(nodes);
}

/* Slurm reserves nothing for a driver in the batch script. */
static int64_t free_mib(const vonk__slurm_node *node, const vonk__conf *conf)
{
    if (!node->has_driver) return node->memory_mib;
    int64_t driver = vonk__conf_int(conf, "spark.driver.memory") >> 20;
    if (driver == 0) driver = VONK__MIN(DRIVER_MIB, node->memory_mib / 4);
    return VONK__MAX(node->memory_mib - driver, 0);
}

uint32_t vonk__allocation_room(const vonk__slurm_node *node, const vonk__conf *conf)
{
    int64_t room = node->cpus / vonk__conf_int(conf, "spark.executor.cores");
    if (node->memory_mib == 0) return room;
    return VONK__MIN(room, free_mib(node, conf) / vonk__reserved_mib(conf, "executor"));
}

static void default_to(vonk__conf *conf, const char *name, int64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    vonk__conf_default(conf, name, text);
}

/* The largest executor that leaves no CPU of any node unused. */
static uint32_t common_cpus(const vonk__allocation *nodes)
{
    uint32_t divisor = 0;
    VONK__EACH (node, nodes)
        for (uint32_t rest = node->cpus; rest != 0;) {
            uint32_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
    return divisor;
}

/* Executors are alike, so the node with the least memory for each decides. */
static void default_memory(const vonk__allocation *nodes, vonk__conf *conf)
{
    if (vonk__conf_get(conf, "spark.executor.memory") != NULL) return;
    int64_t cores = vonk__conf_int(conf, "spark.executor.cores"), share = INT64_MAX;
    VONK__EACH (node, nodes)
        if (node->memory_mib > 0 && node->cpus >= cores && free_mib(node, conf) > 0)
            share = VONK__MIN(share, free_mib(node, conf) / (node->cpus / cores));
    if (share == INT64_MAX) {
        default_to(conf, "spark.executor.memory", cores * UNMANAGED_MIB_PER_CORE);
        return;
    }
    double factor = vonk__conf_number(conf, "spark.executor.memoryOverheadFactor");
    int64_t least = VONK__MIN(OVERHEAD_MIB, share / 4);
    default_to(conf, "spark.executor.memoryOverhead",
               VONK__MAX(least, share * factor / (1 + factor)));
    share -= (vonk__conf_int(conf, "spark.executor.memoryOverhead") +
              vonk__conf_int(conf, "spark.executor.pyspark.memory")) >>
             20;
    default_to(conf, "spark.executor.memory", VONK__MAX(share, LEAST_BUDGET_MIB));
}

vonk_status vonk__allocation_size(const vonk__allocation *nodes, uint32_t cpus_per_task,
                                  vonk__conf *conf, vonk_error *err)
{
    default_to(conf, "spark.executor.cores",
               cpus_per_task > 0 ? cpus_per_task : common_cpus(nodes));
    default_memory(nodes, conf);
    int64_t room = 0;
    VONK__EACH (node, nodes)
        room += vonk__allocation_room(node, conf);
    int64_t wanted = VONK__MAX(vonk__conf_int(conf, "spark.executor.instances"), 1);
    if (wanted > room)
        return vonk__fail(err, VONK_EINVAL,
                          "this Slurm job has room for %" PRId64 " executors with %" PRId64
                          " cores "
                          "and %" PRId64 " MiB each, overhead included, not for %" PRId64 "; ask "
                          "Slurm for more, or lower --num-executors, --executor-cores or "
                          "--executor-memory",
                          room, vonk__conf_int(conf, "spark.executor.cores"),
                          vonk__reserved_mib(conf, "executor"), wanted);
    default_to(conf, "spark.executor.instances", room);
    default_to(conf, "spark.dynamicAllocation.maxExecutors", room);
    return VONK_OK;
}
