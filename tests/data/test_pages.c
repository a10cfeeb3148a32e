/* The pool of pages. */
#include "base/alloc.h"
#include "data/pages.h"
#include "test.h"

TEST(freed_pages_join_and_serve_any_size)
{
    const size_t unit = 1 << 20;
    assert_int_equal(vonk__pages_shrink(0), 0);
    uint8_t *start = vonk__pages_map(8 * unit, 0);
    const size_t order[] = {6, 0, 2, 1, 4, 7};
    for (size_t i = 0; i < VONK__COUNT(order); i++)
        vonk__pages_free(start + order[i] * unit, unit);
    assert_null(vonk__pages_reuse(4 * unit));
    assert_ptr_equal(vonk__pages_reuse(2 * unit), start + 6 * unit); /* The best fit. */
    assert_false(vonk__pages_reuse_at(start + 4 * unit, 2 * unit));
    vonk__pages_free(start + 3 * unit, unit);
    assert_true(vonk__pages_reuse_at(start, unit));
    assert_ptr_equal(vonk__pages_reuse(4 * unit), start + unit);
    assert_int_equal(vonk__pages_shrink(UINT64_MAX), 0);
    vonk__pages_free(start, 8 * unit);
    assert_int_equal(vonk__pages_shrink(5 * unit), 4 * unit);
    assert_int_equal(vonk__pages_shrink(0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(freed_pages_join_and_serve_any_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
