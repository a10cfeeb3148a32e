/* The `vonk` command. It turns flags into settings, puts those in the environment
 * (proto/environment.h) and becomes the program, so signals and exit codes are the program's own.
 */
#pragma once

#include <stdio.h>

#include "base/conf.h"

enum { VONK__EXIT_USAGE = 2 };

/* What spark-submit's flags say. */
typedef struct vonk__flags {
    vonk__conf settings; /* Flags over --conf, and that over the properties file. */
    const char *status_of, *kill;
    bool help, version, verbose;
    char **rest; /* From the first argument that is no flag. Ends with NULL. */
} vonk__flags;

/* `args` ends with NULL. Free `flags->settings`, also on failure. */
vonk_status vonk__flags_parse(char **args, vonk__flags *flags, vonk_error *err);
void vonk__flags_describe(FILE *out);
/* Set what the value of a --conf flag, NAME=VALUE, says. */
vonk_status vonk__setting_parse(vonk__conf *conf, const char *pair, vonk_error *err);

/* Set what a file in the form of spark-defaults.conf sets. */
vonk_status vonk__properties_read(const char *path, vonk__conf *conf, vonk_error *err);

/* Commands take the arguments after their name, ending with NULL, and return the exit code. */
int vonk__submit_command(char **args);
int vonk__shell_command(char **args);
int vonk__python_command(char **args);
int vonk__history_command(char **args);

/* Print the message on stderr, and return `code`. */
int vonk__complain(int code, const char *format, ...) VONK__PRINTF(2, 3);
int vonk__print_version(void);
