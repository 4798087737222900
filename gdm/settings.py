"""The base of every section of a study file."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from gdm import locations


class Section(BaseModel):
    """An immutable table of settings. A docstring under a field is its reference entry."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        ser_json_inf_nan="strings",
    )


def _beside_study_file(location: str, info: ValidationInfo) -> str:
    return locations.resolve(location, (info.context or {}).get("folder", "."))


# A path or URL in a study file. Validation makes it absolute, from the file's own folder.
Location = Annotated[str, AfterValidator(_beside_study_file)]
