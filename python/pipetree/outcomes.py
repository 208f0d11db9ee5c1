"""What the commands that are no runs give for each table. A `table` is `schema.table`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NewTable:
    """A table that `Pipeline.new` has put into a config."""

    table: str
    rows: int
    columns: list[str]
    key: list[str]
    """The columns that are unique together, which make it an scd2 table. Without any it is a timeline."""
    open_settings: list[str]
    """The settings that the file does not settle. They must be chosen in the config before the first load."""
    questions: list[str]
    """For each of those, what is not known."""
    has_total: bool
    """Whether the file's last line looks like a total, and the config leaves it out."""


@dataclass(frozen=True)
class TableInfo:
    table: str
    strategy: str
    parents: list[str]
    tags: list[str]


@dataclass(frozen=True)
class ColumnFlow:
    """One step of a column's way through the pipeline."""

    from_table: str
    from_column: str
    to_table: str
    to_column: str | None
    """`None` where the column only decides which rows the table has."""
    how: str
    """`copied`, `computed`, `aggregated` or `tested`."""


@dataclass(frozen=True)
class Plan:
    """One table's SQL, which is also what it prints as."""

    table: str
    title: str
    brief: list[str]
    """What a run does to a key, in plain sentences."""
    sql: str
    remarks: list[str]
    """What was found from the extract instead of the config, and how its columns differ from the table's."""
    explanation: str | None
    """DataFusion's plans, with `explain=True`."""

    def __str__(self) -> str:
        return self.sql


@dataclass(frozen=True)
class Verified:
    table: str
    rows: int | None
    """It is `None` if the table has not been loaded yet."""


@dataclass(frozen=True)
class Recovered:
    notes: list[str]
    """The version that the table goes on from, what is given up, and where its files go."""
    warnings: list[str]
    version: int | None


@dataclass(frozen=True)
class Tidied:
    table: str
    compacted: int
    """How many small files were joined."""
    removed: list[str]
    removed_bytes: int


@dataclass(frozen=True)
class Replayed:
    table: str
    folder: str
    """It has `replay.sql` and its inputs."""
    notes: list[str]


@dataclass(frozen=True)
class Story:
    """How one story in `tests/*.yaml` went."""

    name: str
    file: str
    faults: list[str]
    """What went otherwise than it says. It has passed if there is none."""
    updated: int
    """How many of its expectations have been written anew."""
