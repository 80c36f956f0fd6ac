"""What each setting of a course file may hold, and the sentence for one that holds something else."""

import json
import re
from datetime import date, datetime, time, tzinfo
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)

Model = TypeVar("Model", bound=BaseModel)

# By pydantic's type of error. `key` is the setting's name, and `place` the heading above it.
_SENTENCES = {
    "extra_forbidden": "`{key}` means nothing in [{place}]. The settings there are {known}.",
    "model_type": "`{key}` must be a table, with a heading in square brackets.",
    "dict_type": "`{key}` must be a table, with a heading in square brackets.",
    "bool_type": "`{key}` must be true or false, without quotes, not {value!r}.",
    "list_type": "`{key}` must be a list in square brackets, not {value!r}.",
    "string_type": "`{key}` must be text in quotes, not {value}.",
    "datetime_type": "`{key}` must be a time such as 2027-03-01 23:59:00, not {value}.",
    "timezone_aware": '`{key}` needs a time zone. Add a line such as timezone = "Europe/Berlin" at the top.',
}


class _Slip(ValueError):
    """Its text is a pattern like those of _SENTENCES, for a check that does not know whose value it has."""


def _or_else(sentence: str) -> WrapValidator:
    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise _Slip(sentence) from None

    return WrapValidator(validate)


def _as_typed(text: str, info: ValidationInfo) -> str:
    if re.search(r"[\x00-\x1f]", text):  # In "C:\new", TOML reads \n as the end of a line.
        key, typed = info.field_name, json.dumps(text, ensure_ascii=False)
        raise ValueError(
            f"in `{key} = {typed}`, a backslash and the letter after it are read as one character. Write it as "
            f"`{key} = '{typed[1:-1]}'`."
        )
    return text


def _points_by_name(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return dict.fromkeys(value)
    if not isinstance(value, dict):
        raise _Slip('`{key}` must be a list such as ["softmax"], or points such as {{ softmax = 3 }}.')
    return value


def _in_zone(value: Any, info: ValidationInfo) -> Any:
    """A day alone means its last second. Pydantic's own parsing would take a bare number for a time."""
    if isinstance(value, str):
        try:
            value = date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value)
        except ValueError:
            return repr(value)
    if type(value) is date:
        value = datetime.combine(value, time(23, 59, 59))
    return value.replace(tzinfo=info.context) if isinstance(value, datetime) and not value.tzinfo else value


def _as_names(value: Any) -> Any:
    """One name needs no brackets, and a number no quotes."""
    return [str(x) if type(x) is int else x for x in (value if isinstance(value, list) else [value])]


def _fit_for_files(names: list[str]) -> list[str]:
    if unfit := [name for name in names if not re.fullmatch(r"\w[\w.-]{0,39}", name)]:
        raise ValueError(f"a marker's name goes into file names, so {unfit[0]!r} must be one short word.")
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError("`markers` has one name twice.")
    return names


Text = Annotated[str, AfterValidator(_as_typed)]
Amount = Annotated[
    int | float, Field(ge=0, le=1e6), _or_else("`{key}` must be a number, 0 or more, not {value!r}.")
]
Percent = Annotated[
    int | float, Field(ge=0, le=100), _or_else("`{key}` must be a number, from 0 to 100, not {value!r}.")
]
Points = Annotated[dict[str, Amount | None], BeforeValidator(_points_by_name)]
Moment = Annotated[AwareDatetime, BeforeValidator(_in_zone)]
Count = Annotated[
    int, Field(ge=0, le=1000), _or_else("`{key}` must be a whole number, 0 or more, not {value!r}.")
]
Days = Annotated[
    int | float, Field(ge=0, le=365), _or_else("`{key}` must be a number, from 0 to 365, not {value!r}.")
]
Names = Annotated[list[Text], BeforeValidator(_as_names)]
Ordinal = Annotated[
    int,
    Field(ge=1),
    _or_else("the attempt of `{key}` must be its number, from 1 for the first, not {value!r}."),
]
Attempt = Annotated[
    Literal["latest", "first", "on_time", "best"],
    _or_else('`{key}` must be "latest", "first", "on_time" or "best", not {value!r}.'),
]
Split = Annotated[
    Literal["question", "student", "none"],
    _or_else('`{key}` must be "question", "student" or "none", not {value!r}.'),
]


class LateTable(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    percent_per_day: Percent | None = None
    grace_minutes: Amount | None = None
    zero_after_days: Amount | None = None


class HabitsTable(BaseModel):
    """What may stand both at the top and under an assignment."""

    model_config = ConfigDict(strict=True)

    attempt: Attempt | None = None
    missing_is_zero: bool | None = None
    hold_upload: bool | None = None
    hide_names: bool | None = None
    markers: Annotated[Names, AfterValidator(_fit_for_files)] | None = None
    split: Split | None = None

    def habits(self) -> dict[str, Any]:
        return self.model_dump(include=set(HabitsTable.model_fields), exclude_none=True)


class AccommodationTable(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    extra_days: Days = 0
    late_days: Count | None = None
    drop_lowest: Count | None = None


class TotalsTable(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    weights: dict[str, Amount] = {}
    drop_lowest: Count = 0
    never_drop: Names = []
    late_days: Count = 0
    behind_below: Percent = 60
    column: Text = ""
    same_student: list[Annotated[list[Any], AfterValidator(lambda ids: list(map(str, ids)))]] = []


class AssignmentTable(HabitsTable):
    model_config = ConfigDict(strict=True, extra="forbid")

    due: Moment | None = None
    exercises: Points | None = None
    questions: Points | None = None
    extensions: dict[str, Moment] = {}
    nbgrader_name: Text = ""
    column: Text = ""
    full_credit: Names = []
    excused: Names = []
    attempts: dict[str, Ordinal] = {}

    @field_validator("nbgrader_name")
    @classmethod
    def _suits_nbgrader(cls, name: str) -> str:
        if re.search(r"[][*?+/\\]|^[\s.]|\s$", name):
            raise ValueError(
                f"nbgrader cannot work with the name {name!r}. It takes none of [ ] * ? + / \\, nor a space at an end."
            )
        return name

    @field_validator("extensions", mode="before")
    @classmethod
    def _has_whole_ids(cls, extensions: Any) -> Any:
        for who, value in extensions.items() if isinstance(extensions, dict) else ():
            if isinstance(value, dict) and value:
                while isinstance(value, dict) and value:
                    part, value = next(iter(value.items()))
                    who += f".{part}"
                raise ValueError(
                    f'in `{who} = {value}`, an id with a dot needs quotes. Write it as `"{who}" = {value}`.'
                )
        return extensions

    @model_validator(mode="after")
    def _extends(self) -> Self:
        if not self.due and "extensions" in self.model_fields_set:
            raise _Slip("[assignments.{key}] has extensions, and no `due` to extend.")
        for who, moment in self.extensions.items():
            if self.due and moment < self.due.replace(second=0):
                raise ValueError(
                    f"the extension of {who}, {moment:%Y-%m-%d %H:%M}, is before `due`, {self.due:%Y-%m-%d %H:%M}. "
                    "Is its year or its month wrong?"
                )
        return self


class _Zoned(BaseModel):
    """The one setting that is needed in order to read the others."""

    model_config = ConfigDict(strict=True)

    timezone: Text = ""


class CourseTable(HabitsTable, _Zoned):
    roster: Text = ""
    book: Text = ""
    late: LateTable | None = None
    assignments: dict[str, AssignmentTable] = {}
    accommodations: dict[str, AccommodationTable] = {}
    totals: TotalsTable = TotalsTable()
    assignment_folders: Annotated[
        list[Text], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
    ] = []


def validated(settings: dict[str, Any]) -> tuple[CourseTable, tzinfo | None]:
    """Raises ValueError, with a sentence about the first setting that is wrong."""
    name = _read(_Zoned, settings).timezone
    try:
        zone = ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f'there is no time zone {name!r}. Use a name such as "Europe/Berlin".') from error
    return _read(CourseTable, settings, zone), zone


def _read(model: type[Model], settings: dict[str, Any], zone: tzinfo | None = None) -> Model:
    try:
        return model.model_validate(settings, context=zone)
    except ValidationError as errors:
        error = errors.errors()[0]
    *place, key = (part for part in error["loc"] if isinstance(part, str))
    cause = error.get("ctx", {}).get("error")
    if cause and not isinstance(cause, _Slip):
        raise cause
    sentence = str(cause or _SENTENCES.get(error["type"], "`{key}` cannot be {value}."))
    tables: dict[str, type[BaseModel]] = {
        "late": LateTable,
        "totals": TotalsTable,
        "accommodations": AccommodationTable,
    }
    known = ", ".join(tables.get(place[0] if place else "", AssignmentTable).model_fields)
    raise ValueError(sentence.format(key=key, value=error["input"], place=".".join(place), known=known))
