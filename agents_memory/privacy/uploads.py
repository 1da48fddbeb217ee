"""What an erasure does to uploaded files, of which any may hold what is erased."""

from collections.abc import Collection

from django.db.models import QuerySet

from agents_memory.models import Integration, Upload, UploadPiece

State = Upload.State
# A shorter id is in any report by chance.
SHORTEST_ID = 3


def holds_files(integration: Integration) -> bool:
    """Then somebody may be in one of those alone."""
    return Upload.objects.filter(integration=integration, state=State.PREVIEW).exists()


def clear_uploads(integration: Integration, ids: Collection[str]) -> list[int]:
    """`ids` are the person's and their threads'. Returns the uploads that are being imported."""
    uploads = list(
        Upload.objects.filter(integration=integration).select_for_update().order_by("pk")
    )
    running = [each for each in uploads if each.state == State.IMPORTING and not each.failed_with]
    for upload in uploads:
        if upload in running:
            continue
        if upload.state in (State.PREVIEW, State.IMPORTING):
            upload.state, upload.failed_with = State.DISCARDED, None
            upload.pieces.all().delete()
        if any(
            len(each) >= SHORTEST_ID and each.casefold() in upload.name.casefold() for each in ids
        ):
            upload.name = "A file"
        _strip(upload)
    return [each.pk for each in running]


def have_ended(upload_ids: list[int]) -> bool:
    """If they have, nothing of their files is left afterwards."""
    uploads: QuerySet[Upload] = Upload.objects.filter(pk__in=upload_ids)
    if uploads.filter(state=State.IMPORTING, failed_with=None).exists():
        return False
    uploads.filter(state=State.IMPORTING).update(state=State.DISCARDED, failed_with=None)
    UploadPiece.objects.filter(upload__in=uploads).delete()
    for upload in uploads:
        upload.name = "A file"
        _strip(upload)
    return True


def _strip(upload: Upload) -> None:
    """Its counts stay. A refusal may quote the file, and an option may name its person."""
    upload.report = upload.report | {"problems": []}
    upload.options = upload.options | {"user": None} if upload.options else {}
    upload.save()
