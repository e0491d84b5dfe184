"""Group an unlabelled collection by person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mien._internal.files import PathLike
from mien._internal.spreadsheet import table_kind, write_table
from mien.bulk.sightings import ALL, PLACE_COLUMNS, Sighting, place_cells
from mien.bulk.workers import LOCAL, Run
from mien.collection.contents import Contents, Paths, read_contents
from mien.collection.grouping import UNGROUPED, group
from mien.model.loading import load
from mien.model.model import Model
from mien.model.template import Templates

COLUMNS = ("path", "person", *PLACE_COLUMNS, "reason", "error")
TABLE = table_kind("a table from `mien cluster`", COLUMNS)

_SEEN_TOGETHER = 0.25  # a share of a group's faces; fewer may be collages and mirrors


@dataclass(frozen=True, eq=False)
class Clusters:
    """`people[i]` is the number of the person in `contents.sightings[i]`, from 1 for the one seen most.

    It is None for a face that is too poor to place.
    """

    contents: Contents
    people: list[int | None]
    model: Model

    def groups(self) -> dict[int | None, list[Sighting]]:
        """Each person's faces, in the order of their numbers. Those of nobody come last."""
        groups: dict[int | None, list[Sighting]] = {person: [] for person in sorted(set(filter(None, self.people)))}
        for person, sighting in zip(self.people, self.contents.sightings, strict=True):
            groups.setdefault(person, []).append(sighting)
        return groups

    def rows(self) -> list[dict[str, Any]]:
        """The command's JSON: a row for each face, and then for each file without one."""
        rows = [
            each.to_dict() | {"person": person} | ({} if person else {"reason": f"the face {each.template.fault}"})
            for each, person in zip(self.contents.sightings, self.people, strict=True)
        ]
        nothing = {"box": None, "person": None}
        rows += [{"path": path, **nothing, "reason": "it gave no face"} for path in self.contents.faceless]
        return rows + [{"path": path, **nothing, "error": error} for path, error in self.contents.failed.items()]

    def write_table(self, path: PathLike, *, overwrite: bool = False) -> None:
        rows: Iterable[tuple[object, ...]] = (
            (row["path"], row["person"], *place_cells(row), row.get("reason"), row.get("error")) for row in self.rows()
        )
        write_table(path, COLUMNS, rows, kind=TABLE, overwrite=overwrite)

    def write_report(self, path: PathLike, run: Run = LOCAL, *, overwrite: bool = False) -> None:
        """One HTML page that shows each person's faces."""
        from mien.collection.reports import write_groups

        write_groups(path, self.groups(), self.contents, run, overwrite)

    def write_links(self, folder: PathLike, run: Run = LOCAL) -> None:
        """Fill a new or empty folder with a folder for each person, as `enroll` takes them."""
        from mien.collection.links import write_links

        write_links(folder, self.groups(), self.model, run)


def cluster(paths: Paths, *, model: Model | None = None, face: str = ALL, run: Run = LOCAL) -> Clusters:
    """Group the faces in photos, clips, folders and files from `mien embed`. No photo is moved or changed."""
    model = model or load()
    contents = read_contents(model, paths, run, face)
    if not (sightings := contents.sightings):
        return Clusters(contents, [], model)
    templates = Templates.of([each.template for each in sightings])
    labels = group(model, templates, partial(_seen_together, _company(sightings)), run.jobs, run.progress)
    return Clusters(contents, [None if label == UNGROUPED else label + 1 for label in labels.tolist()], model)


def _company(sightings: Sequence[Sighting]) -> list[list[int]]:
    """For each face, the rows of those that are in view beside it."""
    company: list[list[int]] = [[] for _ in sightings]
    in_view: list[int] = []
    for row, each in enumerate(sightings):  # a file's faces are adjacent, and a clip's are in order of their start
        in_view = [other for other in in_view if each.is_beside(sightings[other])]
        for other in in_view:
            company[other].append(row)
        company[row] += in_view
        in_view.append(row)
    return company


def _seen_together(company: list[list[int]], a: list[int], b: list[int]) -> bool:
    """Whether two groups share photos, which shows them to be two people however alike they are."""
    fewer, more = sorted((a, b), key=len)
    if not any(company[row] for row in fewer):
        return False
    others = set(more)
    return sum(not others.isdisjoint(company[row]) for row in fewer) > _SEEN_TOGETHER * len(fewer)
