/** @file
 * Groups: goroutines that end together, as with Go's context and errgroup in one.
 *
 * A group is cancelled by its deadline, by treadle_group_cancel(), or by the first member to return
 * anything but 0. That cancels the groups that its members made, and theirs in turn. Every call of
 * a cancelled member that takes a deadline, other than `TREADLE_NOW`, then returns `-ECANCELED`.
 * All that a member did happens before a wait or join that counted it returns.
 */
#ifndef TREADLE_GROUP_H
#define TREADLE_GROUP_H

#include <treadle/chan.h>
#include <treadle/goroutine.h>

/** A set of goroutines, its members, which are cancelled and waited for together. */
typedef struct treadle_group treadle_group;

/** Makes an empty group. Never waits.
 *
 * The caller is no member. If it is a member of another group, and not shielded, that one is the
 * parent of the new one. A group may outlive its parent, but keeps the memory of all above it: to
 * hand work on from group to group without end, make each while shielded.
 * @param deadline When to cancel the group. A shutdown before then cancels it early.
 * @return A group that someone must join, or NULL if there is no memory or the runtime cannot
 * start.
 */
TREADLE_API treadle_group *treadle_group_new(treadle_deadline deadline);

/** Starts a member. It can wait only if the group has a limit.
 *
 * An accepted function always runs, even in a cancelled group. Members may call this during a join.
 * @param group The group.
 * @param fn The function. A result other than 0 cancels the group.
 * @param arg Passed to `fn`. The caller keeps what it points to alive.
 * @return 0, or an error of treadle_go(). With a limit, also `-ECANCELED` if the caller is
 * cancelled.
 */
TREADLE_API int treadle_group_go(treadle_group *group, int (*fn)(void *), void *arg);

/** Starts a member with a name, a stack size or its own copy of the argument.
 *
 * It can wait only if the group has a limit.
 * @param group The group.
 * @param attr As in treadle_go_with().
 * @param fn The function.
 * @param arg Passed to `fn`, or copied if `attr->arg_size` is set.
 * @return As treadle_group_go().
 */
TREADLE_API int treadle_group_go_with(treadle_group *group, const treadle_attr *attr,
                                      int (*fn)(void *), void *arg);

/** Starts a member, waiting no longer than a deadline for room under the group's limit.
 * @param group The group.
 * @param attr As in treadle_go_with().
 * @param fn The function.
 * @param arg Passed to `fn`, or copied if `attr->arg_size` is set.
 * @param deadline When to give up. `TREADLE_NOW` makes this errgroup's `TryGo`.
 * @return 0, `-ETIMEDOUT`, `-ECANCELED` or an error of treadle_go().
 */
TREADLE_API int treadle_group_try_go(treadle_group *group, const treadle_attr *attr,
                                     int (*fn)(void *), void *arg, treadle_deadline deadline);

/** Limits how many members there are at once. Never waits. Aborts if the group has members.
 *
 * Those who would start more wait their turn. If all members do so, none gets one.
 * @param group The group, which no other call may be using.
 * @param limit The most members, or 0 for no limit.
 */
TREADLE_API void treadle_group_set_limit(treadle_group *group, size_t limit);

/** Cancels a group and all below it. Never waits. They are all cancelled by the time it returns.
 * @param group The group. Cancelling it again does nothing.
 */
TREADLE_API void treadle_group_cancel(treadle_group *group);

/** Tells whether a group is cancelled, so that its creator can stop adding work. Never waits.
 * @param group The group.
 * @return 0 or `-ECANCELED`.
 */
TREADLE_API int treadle_group_cancelled(treadle_group *group);

/** Waits until a group has no members. It neither cancels nor frees the group.
 * @param group The group.
 * @param deadline When to give up.
 * @return 0, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_group_wait(treadle_group *group, treadle_deadline deadline);

/** Gives a channel for a select, which is closed as soon as the group has no members. Never waits.
 * @param group The group. If it is empty now, the channel is closed already.
 * @return A reference that the caller must release, before or after the join; NULL if there is no
 * memory. The channel carries no values.
 */
TREADLE_API treadle_chan *treadle_group_finished(treadle_group *group);

/** Waits for every member, and then frees the group. It cannot be cancelled.
 *
 * Aborts if the caller is a member.
 * @param group The group. Only its members may still use it.
 * @return 0 if all members returned 0, or else the first other result. `-ECANCELED` becomes
 * `-ETIMEDOUT` if the group's own deadline was what cancelled it.
 */
TREADLE_API int treadle_group_join(treadle_group *group);

/** Tells whether the caller is cancelled, for code that computes. Never waits.
 * @return 0 or `-ECANCELED`.
 */
TREADLE_API int treadle_cancelled(void);

/** Gives the time at which the caller will be cancelled, to pass on to other systems. Never waits.
 * @return The earliest deadline of its group and those above; `TREADLE_FOREVER` if it has none or
 * is shielded.
 */
TREADLE_API treadle_deadline treadle_current_deadline(void);

/** Hides cancellation from the caller, for clean-up. Never waits.
 * @param on While true, the caller sees no cancellation, and its new groups have no parent.
 * @return The previous setting.
 */
TREADLE_API bool treadle_shield(bool on);

/** A function to be called if a group is cancelled. */
typedef struct treadle_cancel_hook treadle_cancel_hook;

/** Arranges a call for when the caller's group is cancelled, or for now if it is. Never waits.
 *
 * This interrupts what Treadle cannot, with `sqlite3_interrupt` or `PQcancel` for instance. If the
 * caller is shielded or in no group, the call never comes.
 * @param fn The function. It runs at most once, as a goroutine in no group, and may block.
 * @param arg Passed to `fn`. The caller keeps what it points to alive until it removes the hook.
 * @return A hook that the caller must remove before it ends, or NULL if there is no memory.
 */
TREADLE_API treadle_cancel_hook *treadle_cancel_hook_add(void (*fn)(void *), void *arg);

/** Removes and frees a hook. If its function was started, this waits for it to return.
 *
 * It cannot be cancelled.
 * @param hook The hook.
 * @return Whether the function ran.
 */
TREADLE_API bool treadle_cancel_hook_remove(treadle_cancel_hook *hook);

#endif
