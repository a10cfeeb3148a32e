/* The C API's shuffling steps, for building others from. They follow rdd/rdd.h, and read the
 * options that choose a partitioner. */
#pragma once

#include "driver/action.h"
#include "rdd/function.h"

vonk_rdd *vonk__combine_by_key(vonk_rdd *pairs, const char *name,
                               const vonk__fold_functions *functions, const vonk_options *options);
vonk_rdd *vonk__join_by_key(vonk_rdd *a, vonk_rdd *b, const char *name, vonk__join_kind kind,
                            const vonk_options *options);
