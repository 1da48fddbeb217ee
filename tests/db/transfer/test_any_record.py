"""No record, however damaged, breaks an import."""

from hypothesis import given, settings

from agents_memory.tenancy.access import Access
from agents_memory.tenancy.credentials import ensure_integration
from agents_memory.transfer.importer import Options, import_files
from tests.damaged_files import files, source


def test_any_record_is_imported_or_refused_with_its_place(integration):
    access = Access(ensure_integration(integration))

    @settings(max_examples=60)
    @given(data=files())
    def check(data):
        report = import_files(access, source(data), Options("helper"), is_dry_run=True)
        assert report.counts or report.problems or report.remarks
        assert not [each for each in report.problems if "the database refused" in each]

    check()
