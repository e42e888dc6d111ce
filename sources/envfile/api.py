from typing import Annotated

from ninja import Router
from pydantic import BaseModel, Field, StringConstraints

from pulsvault.api.common import ApiRequest
from sources.envfile import importing

router = Router(tags=["Sources"])


class EnvImport(importing.Destination):
    text: Annotated[str, StringConstraints(strip_whitespace=False)]
    save: Annotated[
        list[str], Field(max_length=importing.MAX_KEYS, description="The variables to save. None gives a preview.")
    ] = []


class KeyOut(BaseModel):
    variable: str
    provider: str
    path: str
    masked: str
    companions: list[str]
    target: str
    action: importing.Action | None
    problem: str
    source_id: int | None


class Imported(BaseModel):
    recognised: list[KeyOut]
    unrecognised: list[str]
    unreadable_lines: list[int]
    saved: list[str]


@router.post("/sources/import", response=Imported)
def import_env(request: ApiRequest, body: EnvImport) -> Imported:
    """Reads the text of a .env file, and saves the variables that `save` names."""
    destination = importing.Destination.model_construct(**body.model_dump(exclude={"text", "save"}))
    found = importing.preview(request.auth, destination, body.text)
    saved = importing.save(request.auth, destination, found.recognised, body.save)
    return Imported(
        recognised=[KeyOut.model_validate(vars(key)) for key in found.recognised],
        unrecognised=found.unrecognised,
        unreadable_lines=found.unreadable_lines,
        saved=[key.variable for key in saved],
    )
