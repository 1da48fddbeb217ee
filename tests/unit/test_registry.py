import pytest
from django.apps import apps
from django.db.models import CASCADE

from agents_memory.models import (
    Alias,
    ApiKey,
    Bucket,
    Fact,
    LoggedRecall,
    RecallCheck,
    Statement,
    Thread,
    Turn,
    WaitingSpan,
)
from agents_memory.privacy.declarations import Deleted, Owner
from agents_memory.privacy.registry import NO_PERSONAL_DATA, PERSONAL_DATA

OWNERS = {
    Owner.THREAD: Thread,
    Owner.BUCKET: Bucket,
    Owner.STATEMENT: Statement,
    Owner.FACT: Fact,
    Owner.KEY: ApiKey,
    Owner.ALIAS: Alias,
    Owner.RECALL: LoggedRecall,
    Owner.CHECK: RecallCheck,
    Owner.SPAN: WaitingSpan,
}


def foreign_keys(model, lookup):
    if lookup == "pk":
        return
    for name in lookup.split("__"):
        yield (field := model._meta.get_field(name))
        model = field.related_model


def test_every_model_says_whether_it_holds_personal_data():
    declared = [*(model._meta.label for model in PERSONAL_DATA), *NO_PERSONAL_DATA]
    assert sorted(declared) == sorted(model._meta.label for model in apps.get_models())


@pytest.mark.parametrize("label", NO_PERSONAL_DATA)
def test_a_table_with_no_personal_data_names_no_person_and_points_at_none(label):
    for field in apps.get_model(label)._meta.concrete_fields:
        assert field.column != "user_id"
        assert field.related_model not in PERSONAL_DATA


@pytest.mark.parametrize("model", PERSONAL_DATA, ids=lambda model: model.__name__)
def test_a_declaration_is_true_of_its_table(model):
    table = PERSONAL_DATA[model]
    for owner, lookup in table.belongs_to.items():
        path = list(foreign_keys(model, lookup))
        assert (path[-1].related_model if path else model) is OWNERS[owner]
        if table.erased == Deleted.BY_CASCADE:
            assert {field.remote_field.on_delete for field in path} == {CASCADE}
    assert table.expired if table.erased == Deleted.BY_EXPIRY else table.belongs_to


def test_no_table_claims_a_step_of_erasure_that_does_not_know_of_it():
    def erased(way):
        return {model for model, table in PERSONAL_DATA.items() if table.erased == way}

    assert erased(Deleted.BY_PURGE) == {Thread, Turn, Bucket}
    assert erased(Deleted.BY_REPLAY) == {Statement, Fact}
