/* The history of address spaces, against a page-by-page model. */
#include "harness.h"
#include "process/processes.h"

enum {
    PAGE = 4096,
    PAGES = 48
};

static void queue(struct processes *processes, u64 time, enum change_kind kind, u32 pid, u32 parent)
{
    struct change change = {time, kind, pid, parent, pid, parent, .until = time + 10};
    change.mapping = (struct mapping){.span = {time * PAGE, (time + 1) * PAGE}};
    processes_queue(processes, &change);
}

static struct process *at_time(struct processes *processes, u64 time, u32 pid)
{
    processes_advance(processes, time);
    return processes_get(processes, pid);
}

TEST(a_mapping_replaces_what_it_overlaps)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    owned(processes) processes = processes_new();
    u64 inode_of[PAGES] = {}, offset_of[PAGES] = {};
    queue(processes, 0, CHANGE_EXEC, 1, 0);
    for (u64 time = 1; time < 2000; time++) {
        int first = g_rand_int_range(random, 0, PAGES),
            end = g_rand_int_range(random, first, MIN(first + 9, PAGES)) + 1;
        struct mapping mapping = {{(u64)first * PAGE, (u64)end * PAGE}, time * PAGE, .inode = time};
        processes_queue(processes, &(struct change){time, CHANGE_MAP, 1, .mapping = mapping});
        for (int page = first; page < end; page++) {
            inode_of[page] = time;
            offset_of[page] = (time + page - first) * PAGE;
        }
        const struct process *process = at_time(processes, time, 1);
        for (u64 page = 0; page < PAGES; page++) {
            const struct mapping *found = process_find_mapping(process, page * PAGE);
            assert_int_equal(found ? found->inode : 0, inode_of[page]);
            assert_int_equal(found ? found->offset + page * PAGE - found->span.start : 0,
                             offset_of[page]);
        }
    }
}

TEST(changes_apply_in_order_of_time)
{
    owned(processes) processes = processes_new();
    queue(processes, 6, CHANGE_EXEC, 2, 0);
    queue(processes, 4, CHANGE_MAP, 1, 0);
    queue(processes, 3, CHANGE_FORK, 2, 1);
    queue(processes, 2, CHANGE_MAP, 1, 0);
    queue(processes, 1, CHANGE_EXEC, 1, 0);
    assert_int_equal(at_time(processes, 2, 1)->mappings->len, 1);
    assert_int_equal(at_time(processes, 5, 1)->mappings->len, 2);
    assert_int_equal(at_time(processes, 5, 2)->mappings->len, 1);
    assert_int_equal(at_time(processes, 6, 2)->mappings->len, 0);
}

TEST(a_process_ends_with_its_last_thread)
{
    owned(processes) processes = processes_new();
    queue(processes, 1, CHANGE_EXEC, 1, 0);
    processes_queue(processes, &(struct change){2, CHANGE_FORK, 1, 1, .tid = 2});
    queue(processes, 3, CHANGE_EXIT, 1, 0);
    queue(processes, 3, CHANGE_EXIT, 1, 0); /* told twice */
    processes_queue(processes, &(struct change){4, CHANGE_EXIT, 1, .tid = 2});
    assert_true(at_time(processes, 3, 1)->is_followed);
    assert_false(at_time(processes, 4, 1)->is_followed);
}

TEST(nothing_is_trusted_across_a_loss)
{
    owned(processes) processes = processes_new();
    queue(processes, 1, CHANGE_EXEC, 1, 0);
    queue(processes, 2, CHANGE_MAP, 1, 0);
    queue(processes, 3, CHANGE_LOST, 0, 0);
    queue(processes, 5, CHANGE_EXEC, 2, 0);
    queue(processes, 20, CHANGE_EXEC, 3, 0);
    queue(processes, 21, CHANGE_FORK, 4, 1);
    assert_int_equal(at_time(processes, 30, 1)->mappings->len, 0);
    assert_false(at_time(processes, 30, 1)->is_followed);
    assert_false(at_time(processes, 30, 2)->is_followed);
    assert_true(at_time(processes, 30, 3)->is_followed);
    assert_false(at_time(processes, 30, 4)->is_followed);
}

TEST(adoption_leaves_out_what_is_still_to_come)
{
    u32 self = (u32)getpid();
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct mapping));
    g_array_append_vals(shown, &(struct mapping){.span = {0, 10ULL * PAGE}, .inode = 7}, 1);
    owned(processes) processes = processes_new();
    queue(processes, 5, CHANGE_MAP, self, 0);
    processes_adopt(processes, self, shown);
    assert_true(at_time(processes, 4, self)->is_followed);
    assert_null(process_find_mapping(at_time(processes, 4, self), 5ULL * PAGE));
    assert_int_equal(process_find_mapping(at_time(processes, 4, self), 6ULL * PAGE)->inode, 7);
    assert_non_null(process_find_mapping(at_time(processes, 5, self), 5ULL * PAGE));

    queue(processes, 9, CHANGE_EXEC, self, 0);
    assert_false(processes_may_adopt(processes, self));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(changes_apply_in_order_of_time),
        cmocka_unit_test(a_process_ends_with_its_last_thread),
        cmocka_unit_test(nothing_is_trusted_across_a_loss),
        cmocka_unit_test(adoption_leaves_out_what_is_still_to_come),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
