from django.http import HttpRequest
from ninja import Router, Status

from foundation.web.requests import actor_of
from operations.demo import removing
from operations.demo.shapes import RemovalOut, removal_out

router = Router(tags=["memory"])


@router.delete("/demo", response={202: RemovalOut})
def remove_examples(request: HttpRequest) -> Status[RemovalOut]:
    """Remove what `alembic serve --demo` added. It is hidden at once, and `job` finishes the erasure."""
    return Status(202, removal_out(*removing.remove_examples(actor=actor_of(request))))
