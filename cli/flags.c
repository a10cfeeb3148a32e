/* spark-submit's flags. As there, a value follows its flag or an '=', and flags end at the first
 * other argument, so the program's own are never taken. */
#include <unistd.h>

#include "cli.h"

typedef enum flag_kind {
    SETTING,
    CONF,
    PROPERTIES,
    STATUS,
    KILL,
    VERBOSE,
    HELP,
    VERSION,
} flag_kind;

typedef struct flag {
    const char *name, *letter;
    const char *value; /* What help calls it; NULL if the flag takes none. */
    flag_kind kind;
    const char *setting, *meaning;
} flag;

// clang-format off
static const flag known[] = {
    {"--master", NULL, "URL", SETTING, "spark.master",
     "local[*] (default), local[N], local-cluster[N,CORES,MB], yarn or slurm."},
    {"--deploy-mode", NULL, "MODE", SETTING, "spark.submit.deployMode",
     "On YARN, run the driver here (client, default) or there (cluster)."},
    {"--name", NULL, "NAME", SETTING, "spark.app.name", "The application's name."},
    {"--conf", "-c", "NAME=VALUE", CONF, NULL, "Any setting. May be repeated."},
    {"--properties-file", NULL, "FILE", PROPERTIES, NULL,
     "Settings to start from. Default: $SPARK_CONF_DIR/spark-defaults.conf."},
    {"--files", NULL, "FILES", SETTING, "spark.files",
     "Files to ship to every executor, separated by commas. FILE#NAME renames."},
    {"--archives", NULL, "FILES", SETTING, "spark.archives",
     "Zip or tar archives to unpack on every executor."},
    {"--py-files", NULL, "FILES", SETTING, "spark.submit.pyFiles",
     ".py, .zip or .egg files for Python to import from."},
    {"--driver-memory", NULL, "SIZE", SETTING, "spark.driver.memory",
     "The memory budget in local mode, such as 2g."},
    {"--driver-cores", NULL, "N", SETTING, "spark.driver.cores",
     "The driver's cores in cluster mode."},
    {"--executor-memory", NULL, "SIZE", SETTING, "spark.executor.memory",
     "The memory budget of each executor."},
    {"--executor-cores", NULL, "N", SETTING, "spark.executor.cores", "The cores of each executor."},
    {"--num-executors", NULL, "N", SETTING, "spark.executor.instances",
     "How many executors to start."},
    {"--queue", NULL, "NAME", SETTING, "spark.yarn.queue", "The YARN queue."},
    {"--status", NULL, "ID", STATUS, NULL, "Show the state of a YARN application."},
    {"--kill", NULL, "ID", KILL, NULL, "End a YARN application."},
    {"--verbose", "-v", NULL, VERBOSE, NULL, "Print the settings before the program starts."},
    {"--help", "-h", NULL, HELP, NULL, "Show this."},
    {"--version", NULL, NULL, VERSION, NULL, "Show the version."},
};
// clang-format on

static const struct {
    const char *names, *reason;
} refused[] = {
    {" --class --jars --packages --exclude-packages --repositories --driver-java-options "
     "--driver-class-path --driver-library-path ",
     "Vonk has no JVM, and runs C executables and .py files"},
    {" --total-executor-cores --supervise --remote ",
     "Vonk has no master daemon; use --num-executors and --executor-cores on YARN or Slurm"},
    {" --principal --keytab --proxy-user ", "Vonk acts as the user who has run kinit"},
};

void vonk__flags_describe(FILE *out)
{
    for (const flag *f = known; f < known + VONK__COUNT(known); f++) {
        char *usage = vonk__format("%s%s%s %s", f->letter ? f->letter : "", f->letter ? ", " : "",
                                   f->name, f->value ? f->value : "");
        fprintf(out, "  %-24s %s\n", usage, f->meaning);
        free(usage);
    }
}

static vonk_status find_flag(const char *name, const flag **found, vonk_error *err)
{
    for (*found = known; *found < known + VONK__COUNT(known); ++*found)
        if (strcmp(name, (*found)->name) == 0 ||
            ((*found)->letter != NULL && strcmp(name, (*found)->letter) == 0))
            return VONK_OK;
    char *word = vonk__format(" %s ", name);
    const char *reason = NULL;
    for (size_t i = 0; i < VONK__COUNT(refused); i++)
        if (strstr(refused[i].names, word) != NULL) reason = refused[i].reason;
    free(word);
    if (reason != NULL)
        return vonk__fail(err, VONK_EINVAL, "%s is not supported: %s", name, reason);
    return vonk__fail(err, VONK_EINVAL, "there is no flag %s; see `vonk submit --help`", name);
}

typedef struct parser {
    vonk__flags *flags;
    vonk__conf from_flags, from_conf;
    const char *properties;
} parser;

vonk_status vonk__setting_parse(vonk__conf *conf, const char *pair, vonk_error *err)
{
    const char *equals = strchr(pair, '=');
    if (equals == NULL || equals == pair)
        return vonk__fail(err, VONK_EINVAL, "--conf needs NAME=VALUE, not \"%s\"", pair);
    char *name = vonk__strndup(pair, (size_t)(equals - pair));
    vonk__conf_set(conf, name, equals + 1);
    free(name);
    return VONK_OK;
}

static vonk_status apply(parser *p, const flag *f, const char *value, vonk_error *err)
{
    switch (f->kind) {
    case SETTING: vonk__conf_set(&p->from_flags, f->setting, value); break;
    case CONF: return vonk__setting_parse(&p->from_conf, value, err);
    case PROPERTIES: p->properties = value; break;
    case STATUS: p->flags->status_of = value; break;
    case KILL: p->flags->kill = value; break;
    case VERBOSE: p->flags->verbose = true; break;
    case HELP: p->flags->help = true; break;
    case VERSION: p->flags->version = true; break;
    }
    return VONK_OK;
}

static vonk_status parse_flag(parser *p, vonk_error *err)
{
    const char *argument = *p->flags->rest++, *equals = strchrnul(argument, '=');
    char *name = vonk__strndup(argument, (size_t)(equals - argument));
    const flag *f;
    vonk_status status = find_flag(name, &f, err);
    free(name);
    VONK__TRY(status);
    if (*equals != 0 && f->value == NULL)
        return vonk__fail(err, VONK_EINVAL, "%s takes no value", f->name);
    if (*equals != 0 || f->value == NULL) return apply(p, f, equals + (*equals != 0), err);
    if (*p->flags->rest == NULL)
        return vonk__fail(err, VONK_EINVAL, "%s needs a value (%s)", f->name, f->value);
    return apply(p, f, *p->flags->rest++, err);
}

static vonk_status read_defaults(const char *named, vonk__conf *conf, vonk_error *err)
{
    const char *dir = getenv("SPARK_CONF_DIR");
    if (named != NULL) return vonk__properties_read(named, conf, err);
    if (dir == NULL) return VONK_OK;
    char *path = vonk__format("%s/spark-defaults.conf", dir);
    vonk_status status = access(path, F_OK) == 0 ? vonk__properties_read(path, conf, err) : VONK_OK;
    free(path);
    return status;
}

vonk_status vonk__flags_parse(char **args, vonk__flags *flags, vonk_error *err)
{
    *flags = (vonk__flags){.rest = args};
    parser p = {.flags = flags};
    vonk_status status = VONK_OK;
    while (status == VONK_OK && *flags->rest != NULL && **flags->rest == '-') {
        if (strcmp(*flags->rest, "--") == 0) {
            flags->rest++;
            break;
        }
        status = parse_flag(&p, err);
    }
    if (status == VONK_OK) status = read_defaults(p.properties, &flags->settings, err);
    vonk__conf_merge(&flags->settings, &p.from_conf);
    vonk__conf_merge(&flags->settings, &p.from_flags);
    vonk__conf_free(&p.from_conf);
    vonk__conf_free(&p.from_flags);
    return status == VONK_OK ? vonk__conf_check(&flags->settings, err) : status;
}
