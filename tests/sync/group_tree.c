/* Groups within groups. */
#include "calls.h"

static int make_a_child(void *out) {
    *(treadle_group **)out = new_group(TREADLE_FOREVER);
    return 0;
}

static treadle_group *new_child_of(treadle_group *parent) {
    treadle_group *child = NULL;
    assert_ok(treadle_group_go(parent, make_a_child, &child));
    assert_ok(treadle_group_wait(parent, TREADLE_FOREVER));
    return child;
}

GO_TEST(cancellation_goes_down_and_not_up_or_across) {
    treadle_group *root = new_group(TREADLE_FOREVER);
    treadle_group *left = new_child_of(root);
    treadle_group *right = new_child_of(root);
    treadle_group *leaf = new_child_of(left);
    treadle_group_cancel(left);
    assert_result(treadle_group_cancelled(leaf), -ECANCELED);
    assert_ok(treadle_group_cancelled(root));
    assert_ok(treadle_group_cancelled(right));
    treadle_group_cancel(root);
    assert_result(treadle_group_cancelled(right), -ECANCELED);
    treadle_group *late = new_child_of(root);
    assert_result(treadle_group_cancelled(late), -ECANCELED);
    treadle_group *all[] = {left, root, late, leaf, right};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_ok(treadle_group_join(all[i]));
}

GO_TEST(a_group_that_outlives_its_parent_still_hears_from_above) {
    for (int by_deadline = 0; by_deadline < 2; by_deadline++) {
        treadle_group *root =
            new_group(by_deadline ? treadle_after(5 * TREADLE_MS) : TREADLE_FOREVER);
        treadle_group *middle = new_child_of(root);
        treadle_group *leaf = new_child_of(middle);
        assert_ok(treadle_group_join(middle));
        assert_ok(treadle_group_go(leaf, sleep_until_cancelled, NULL));
        if (!by_deadline)
            treadle_group_cancel(root);
        assert_ok(treadle_group_join(root));
        assert_result(treadle_group_join(leaf), -ECANCELED);
    }
}

static int report_deadline(void *out) {
    *(treadle_deadline *)out = treadle_current_deadline();
    return 0;
}

static int64_t deadline_in_a_child(treadle_deadline own) {
    treadle_deadline seen = {0};
    treadle_group *child = new_group(own);
    assert_ok(treadle_group_go(child, report_deadline, &seen));
    assert_ok(treadle_group_join(child));
    return seen.ns;
}

static int compare_deadlines(void *arg) {
    int64_t outer = ((treadle_deadline *)arg)->ns;
    assert_result(treadle_current_deadline().ns, outer);
    assert_result(deadline_in_a_child(TREADLE_FOREVER), outer);
    assert_result(deadline_in_a_child((treadle_deadline){outer + 1}), outer);
    assert_result(deadline_in_a_child((treadle_deadline){outer - 1}), outer - 1);
    treadle_shield(true);
    assert_result(treadle_current_deadline().ns, INT64_MAX);
    assert_result(deadline_in_a_child((treadle_deadline){outer + 1}), outer + 1);
    return 1;
}

GO_TEST(the_current_deadline_is_the_earliest_above) {
    treadle_deadline deadline = treadle_after(AN_HOUR);
    treadle_group *root = new_group(deadline);
    assert_ok(treadle_group_go(root, compare_deadlines, &deadline));
    assert_result(treadle_group_join(root), 1);
}

static int join_a_patient_child(void *unused) {
    treadle_group *child = new_group(treadle_after(AN_HOUR));
    assert_ok(treadle_group_go(child, sleep_until_cancelled, unused));
    assert_result(treadle_group_join(child), -ECANCELED); /* It was not the child's deadline. */
    return -ECANCELED;
}

GO_TEST(only_the_group_whose_deadline_passed_times_out) {
    treadle_group *root = new_group(treadle_after(TREADLE_MS));
    assert_ok(treadle_group_go(root, join_a_patient_child, NULL));
    assert_result(treadle_group_join(root), -ETIMEDOUT);
}

/* Recursion would overflow the stack here, and quadratic time would outlast the test. */
enum { HUGE_TREE = UNDER_TSAN ? 500 : 200000 };
static treadle_group *groups[HUGE_TREE];

static void cancel_first(void *unused) {
    (void)unused;
    treadle_group_cancel(groups[0]);
}

static int extend_the_chain(void *arg) {
    intptr_t i = number_of(arg);
    groups[i] = new_group(TREADLE_FOREVER);
    if (i + 1 < HUGE_TREE)
        return treadle_group_go(groups[i], extend_the_chain, (void *)(i + 1));
    return treadle_go_with(&(treadle_attr){.stack_size = 16384}, cancel_first, NULL);
}

GO_TEST(a_deep_tree_is_cancelled_on_a_small_stack, .procs = 2) {
    assert_ok(extend_the_chain(NULL));
    assert_eventually(treadle_group_cancelled(groups[0]));
    treadle_group_cancel(groups[0]); /* It must not return before the first cancel is through. */
    assert_result(treadle_group_cancelled(groups[HUGE_TREE - 1]), -ECANCELED);
    for (int i = 0; i < HUGE_TREE; i++)
        assert_ok(treadle_group_join(groups[i]));
}

static int make_many_children(void *unused) {
    (void)unused;
    for (int i = 1; i < HUGE_TREE; i++)
        groups[i] = new_group(TREADLE_FOREVER);
    return 0;
}

GO_TEST(a_wide_tree_is_cancelled, .procs = 2) {
    groups[0] = new_group(TREADLE_FOREVER);
    assert_ok(treadle_group_go(groups[0], make_many_children, NULL));
    assert_ok(treadle_group_wait(groups[0], TREADLE_FOREVER));
    treadle_group_cancel(groups[0]);
    for (int i = 0; i < HUGE_TREE; i++) {
        assert_result(treadle_group_cancelled(groups[i]), -ECANCELED);
        assert_ok(treadle_group_join(groups[i]));
    }
}

typedef struct {
    uint64_t random;
    int depth;
} branch;

/* Each level is made, cancelled, timed out or joined while those above and below it are. */
static int grow(void *arg) {
    branch *me = arg;
    if (me->depth == 0)
        return random_below(&me->random, 2) ? sleep_until_cancelled(NULL) : 0;
    int fate = random_below(&me->random, 8);
    treadle_group *group = new_group(
        fate == 0 ? treadle_after(random_below(&me->random, 200) * TREADLE_US) : TREADLE_FOREVER);
    for (int i = 0; i < 3; i++) {
        branch twig = {(uint64_t)random_below(&me->random, INT32_MAX), me->depth - 1};
        assert_ok(
            treadle_group_go_with(group, &(treadle_attr){.arg_size = sizeof twig}, grow, &twig));
    }
    if (fate == 1 || me->depth == 4) {
        treadle_sleep(random_below(&me->random, 200) * TREADLE_US);
        treadle_group_cancel(group);
    }
    int result = treadle_group_join(group);
    assert_true(result == 0 || result == -ECANCELED || (result == -ETIMEDOUT && fate == 0));
    return 0;
}

GO_TEST(cancels_at_every_level_at_once_leave_nobody_waiting) {
    for (int round = 0; round < SCALED(300); round++)
        assert_ok(grow(&(branch){seed_random(round), 4}));
}
