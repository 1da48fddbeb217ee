from benchmarks.workers import share


def test_workers_share_a_backlog_and_live_turns_do_not_wait_for_it(new_install):
    shared = share(new_install.migrated(), exchanges=200)
    assert len(shared.vectors_by_worker) > 1
    assert shared.embedded_twice == 0
    assert shared.distilled == {1: 200}
    assert shared.backlog_left > 0
