from benchmarks.faults import KINDS, plan, run


def test_nothing_is_lost_to_one_fault_of_each_kind(new_install):
    # These two can strand a lease, which then runs out while the others happen.
    faults = sorted(plan(rounds=1, seed=1), key=lambda f: f.kind not in ("worker", "postgres"))
    result = run(new_install.migrated(), faults)
    assert set(result.faults) == set(KINDS)
    assert result.retries
    assert result.broken == dict.fromkeys(result.broken, 0)
