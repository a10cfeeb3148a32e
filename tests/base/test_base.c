#include <locale.h>
#include <stdlib.h>

#include "base/conf.h"
#include "base/map.h"
#include "base/random.h"
#include "test.h"

TEST(map_agrees_with_an_array)
{
    enum { KEYS = 300 };
    static char cells[KEYS];
    void *model[KEYS] = {0};
    vonk__map map = {0};
    vonk__random random = {1};
    for (int step = 0; step < 20000; step++) {
        uint64_t key = vonk__random_below(&random, KEYS);
        void *value = vonk__random_below(&random, 2) ? &cells[step % KEYS] : NULL;
        void *old = value ? vonk__map_put(&map, key, value) : vonk__map_remove(&map, key);
        assert_ptr_equal(old, model[key]);
        model[key] = value;
    }
    for (uint64_t key = 0; key < KEYS; key++)
        assert_ptr_equal(vonk__map_get(&map, key), model[key]);
    vonk__map_free(&map);
}

TEST(reader_fails_on_every_cut_message)
{
    vonk__buf buf = {0};
    vonk__put_int(&buf, INT64_MIN);
    vonk__put_text(&buf, "spark");
    vonk__put_double(&buf, -1.5);
    for (size_t size = 0; size <= buf.size; size++) {
        vonk__reader in = vonk__reader_of((vonk__span){buf.data, size});
        bool same = vonk__get_int(&in) == INT64_MIN;
        same &= strcmp(vonk__get_text(&in), "spark") == 0;
        same &= vonk__get_double(&in) == -1.5;
        assert_int_equal(in.failed, size < buf.size);
        assert_int_equal(same, size == buf.size);
    }
    vonk__buf_free(&buf);
}

TEST(settings_have_units_and_name_their_faults)
{
    vonk__conf conf = {0};
    assert_string_equal(vonk__conf_text(&conf, "spark.master"), "local[*]");
    vonk__conf_set(&conf, "spark.driver.memory", "2G");
    vonk__conf_set(&conf, "spark.executor.memory", "3");
    assert_ok(vonk__conf_check(&conf, &err));
    assert_int_equal(vonk__conf_int(&conf, "spark.driver.memory"), 2L << 30);
    assert_int_equal(vonk__conf_int(&conf, "spark.executor.memory"), 3L << 20);
    vonk__conf_set(&conf, "spark.driver.memory", "lots");
    assert_fails(vonk__conf_check(&conf, &err), VONK_EINVAL, "spark.driver.memory is \"lots\"");
    vonk__conf_set(&conf, "spark.driver.memory", NULL);
    vonk__conf_set(&conf, "vonk.outptu.sync", "false");
    assert_fails(vonk__conf_check(&conf, &err), VONK_EINVAL, "no setting named vonk.outptu.sync");
    vonk__conf_free(&conf);
}

TEST(every_default_is_well_formed)
{
    vonk__conf conf = {0};
    for (size_t i = 0; i < vonk__setting_count; i++)
        vonk__conf_set(&conf, vonk__settings[i].name, vonk__settings[i].fallback);
    assert_ok(vonk__conf_check(&conf, &err));
    vonk__conf_free(&conf);
}

/* A locale of nothing but a decimal comma. localedef complains of the rest, and makes it anyway. */
#define MAKE_COMMA_LOCALE                                                                  \
    "cd $LOCPATH; printf 'CHARMAP\\n<U002C> \\\\x2c\\nEND CHARMAP\\n' >map; "              \
    "printf 'LC_NUMERIC\\ndecimal_point \"<U002C>\"\\nthousands_sep \"\"\\ngrouping -1\\n" \
    "END LC_NUMERIC\\n' | localedef -c -f ./map ./comma 2>/dev/null; test -d comma"

TEST(a_number_in_a_setting_has_a_point_in_any_locale)
{
    char dir[] = "/tmp/vonk-test-XXXXXX";
    assert_non_null(mkdtemp(dir));
    setenv("LOCPATH", dir, 1);
    assert_int_equal(system(MAKE_COMMA_LOCALE), 0);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_int_equal(system("rm -r $LOCPATH"), 0);
    assert_string_equal(localeconv()->decimal_point, ",");
    vonk__conf conf = {0};
    vonk__conf_set(&conf, "spark.speculation.quantile", "0.5");
    assert_ok(vonk__conf_check(&conf, &err));
    assert_true(vonk__conf_number(&conf, "spark.speculation.quantile") == 0.5);
    vonk__conf_free(&conf);
    setlocale(LC_NUMERIC, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(reader_fails_on_every_cut_message),
        cmocka_unit_test(settings_have_units_and_name_their_faults),
        cmocka_unit_test(every_default_is_well_formed),
        cmocka_unit_test(a_number_in_a_setting_has_a_point_in_any_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
