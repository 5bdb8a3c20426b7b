#include <stdlib.h>

#include "stress/scenes.h"

/* Node n's children are those from n * width + 1. */
struct tree {
    int size, width;
    uint64_t seed;
    treadle_waitgroup unfinished;
    atomic_uchar *runs;
};

struct node {
    struct tree *tree;
    int number;
};

static void grow(void *arg) {
    struct node me = *(struct node *)arg;
    struct tree *tree = me.tree;
    struct dice dice = {tree->seed ^ (uint64_t)me.number};
    tree->runs[me.number]++;
    for (int i = 1; i <= tree->width && me.number * tree->width + i < tree->size; i++) {
        treadle_attr attr = {.arg_size = sizeof me,
                             .name = one_in(&dice, 4) ? "node" : NULL,
                             .stack_size = one_in(&dice, 16) ? 65536U << roll(&dice, 6) : 0};
        assert_ok(treadle_go_with(&attr, grow, &(struct node){tree, me.number * tree->width + i}));
    }
    if (roll(&dice, tree->size) < 50)
        fidget(&dice);
    else if (one_in(&dice, 4))
        treadle_yield();
    treadle_waitgroup_done(&tree->unfinished);
}

void play_spawn_tree(struct dice *dice) {
    struct tree tree = {
        .size = roll_size(dice, 20000), .width = roll_size(dice, 2000), .seed = throw_dice(dice)};
    tree.runs = calloc((size_t)tree.size, sizeof *tree.runs);
    assert_non_null(tree.runs);
    treadle_waitgroup_add(&tree.unfinished, tree.size);
    grow(&(struct node){&tree, 0});
    assert_ok(treadle_waitgroup_wait(&tree.unfinished, TREADLE_FOREVER));
    for (int i = 0; i < tree.size; i++)
        assert_result(tree.runs[i], 1);
    free(tree.runs);
}

/* Each waits for its turn in a loop with no call, so only preemption lets the others have theirs.
 */
struct busy_relay {
    int runners;
    atomic_int turn;
};

static void await_turn_busily(struct actor *me) {
    struct busy_relay *relay = me->scene;
    while (relay->turn != relay->runners - 1 - me->number) {
    }
    fidget(&me->dice);
    relay->turn++;
}

void play_busy_relay(struct dice *dice) {
    struct busy_relay relay = {.runners = 2 + roll(dice, 3)};
    struct cast cast = {.dice = dice};
    cast_add(&cast, relay.runners, await_turn_busily, &relay);
    cast_join(&cast);
    assert_result(relay.turn, relay.runners);
}

void play_resizing(struct dice *dice) {
    for (int left = roll_size(dice, 10); left > 0; left--) {
        assert_at_least(treadle_set_procs(roll_size(dice, 64)), 1);
        assert_at_most(treadle_procs(), 64);
        assert_ok(treadle_sleep(roll_size(dice, 2000) * TREADLE_US));
    }
}

static void see_that_nothing_moves(void *unused) {
    (void)unused;
    static atomic_int stoppers;
    assert_result(++stoppers, 1);
    unsigned steps = steps_computed;
    burn_cpu(50 * TREADLE_US);
    assert_result(steps_computed, steps);
    stoppers--;
}

void play_stopping_the_world(struct dice *dice) {
    for (int left = roll_size(dice, 10); left > 0; left--) {
        assert_ok(treadle_stop_the_world(see_that_nothing_moves, NULL));
        assert_ok(treadle_sleep(roll_size(dice, 2000) * TREADLE_US));
    }
}
