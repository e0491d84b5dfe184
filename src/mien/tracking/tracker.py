"""Join the faces of successive frames into tracks, by their looks and their places."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from mien._internal.arrays import Bools
from mien.faces.finder import Face
from mien.faces.quality import TURN
from mien.model.decision import Judgements
from mien.model.model import Model
from mien.model.template import Template, Templates

PATIENCE = 2.0
"""The seconds for which a face may be hidden or missed, and still be one appearance."""

MOST_KEPT = 16
"""The frames that a track's template is pooled from. So a long track has no more chances to match than a short one."""

_GLIMPSE = 0.5  # seconds; a face seen this briefly, while another is missing, is taken for that one half hidden

# The false-accept rates at which a face continues a track: from where the track was, and from anywhere.
_NEARBY_FAR, _ANYWHERE_FAR = 5e-3, 1e-4


@dataclass(frozen=True, eq=False)
class Appearance:
    """One person's stay in view, from `start` to `end` in seconds.

    `template` is pooled from frames spread over all of it. Its `face` is the clearest one, which was seen at `time`.
    """

    template: Template
    start: float
    end: float
    time: float


@dataclass(eq=False)
class _Track:
    """Once it has a usable face it keeps no others, apart from the place where it was `last`."""

    start: float
    end: float = 0.0
    frames: int = 0
    company: set["_Track"] = field(default_factory=set)  # those that shared a frame with it
    kept: list[Template] = field(default_factory=list)
    _offered: int = 0
    _stride: int = 1
    last: Template = field(init=False)
    recent: Template = field(init=False)
    best: tuple[Template, float] = field(init=False)

    def add(self, template: Template, start: float, end: float) -> None:
        self.last, self.end, self.frames = template, end, self.frames + 1
        if self.kept and template.fault and not self.recent.fault:
            return
        if not self.kept or (self.recent.fault and not template.fault):
            self.kept, self._offered, self._stride, self.best = [], 0, 1, (template, start)
        self.recent = template
        self.best = max(self.best, (template, start), key=lambda seen: _clarity(seen[0]))
        if self._offered % self._stride == 0:
            self.kept.append(template)
        if len(self.kept) > MOST_KEPT:
            self.kept, self._stride = self.kept[::2], 2 * self._stride
        self._offered += 1


class Tracker:
    """Takes frames in order of time. It holds only the tracks that are in view, so its memory is bounded."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tracks: list[_Track] = []
        accept = model.decision.accept
        self._nearby, self._anywhere = (accept.at(max(far, accept.least_rate)) for far in (_NEARBY_FAR, _ANYWHERE_FAR))

    def update(self, start: float, end: float, faces: Sequence[Template]) -> list[Appearance]:
        """Take the faces of the frame that is on show from `start` to `end`. Returns the appearances that are over."""
        over = self._close([track for track in self._tracks if start - track.end > PATIENCE])
        links = self._links(faces) if faces and self._tracks else {}
        seen = [links.get(row) or _Track(start) for row in range(len(faces))]
        self._tracks += [track for track in seen if not track.frames]
        for track, face in zip(seen, faces, strict=True):
            track.add(face, start, end)
            track.company.update(seen)
        return over

    def finish(self) -> list[Appearance]:
        """The appearances that last to the end."""
        return self._close(sorted(self._tracks, key=lambda track: track.end))

    def _links(self, faces: Sequence[Template]) -> dict[int, _Track]:
        """The track that each face continues. Looks decide, so a cut parts two people; a poor face goes by place."""
        tracks, stack = self._tracks, Templates.of(faces)
        near = _near([_face(each) for each in faces], [_face(track.last) for track in tracks])
        allowed, scores = np.zeros_like(near), np.zeros(near.shape)
        # The latest face has the nearest pose and light, and the clearest one outlasts a bad frame.
        for references in ([track.recent for track in tracks], [track.best[0] for track in tracks]):
            judged = self._model.judge_all(stack, Templates.of(references))
            allowed |= self._alike(judged, near)
            scores += judged.score
        allowed |= near & ~judged.usable
        # A link between usable faces comes first, so a poor face never takes a clear face's track.
        gains = np.where(allowed, 1 + near + judged.usable * (2 + np.maximum(scores, 0)), 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        return {int(row): tracks[column] for row, column in zip(rows, columns, strict=True) if allowed[row, column]}

    def _alike(self, judged: Judgements, near: Bools) -> Bools:
        """By the score alone. A verdict also wants certainty, which frames that share all their conditions lack."""
        pooled = judged.pooled.astype(np.intp)
        alike: Bools = judged.score > np.maximum(np.where(near, self._nearby[pooled], self._anywhere[pooled]), 0)
        return alike

    def _close(self, ended: Sequence[_Track]) -> list[Appearance]:
        appearances = []
        for track in ended:
            self._tracks.remove(track)
            pooled = self._model.pool(track.kept)
            if not (self._absorbed(track, pooled) or (track.frames == 1 and pooled.fault)):
                template = replace(pooled, face=track.best[0].face, faces=track.best[0].faces)
                appearances.append(Appearance(template, track.start, track.end, track.best[1]))
            for other in self._tracks:
                other.company.discard(track)
        return appearances

    def _absorbed(self, track: _Track, pooled: Template) -> bool:
        """Whether `track` is a piece of one that goes on, which then takes over its start and end.

        It is if the two were never seen together, and match when pooled. Less is asked if they take turns, and
        least if `track` lies wholly in the other's gaps, as a half-hidden face does.
        """
        for other in self._tracks:
            if other in track.company or other.start - track.end > PATIENCE:
                continue
            judged = self._model.judge(Templates.of([pooled]), Templates.of([self._model.pool(other.kept)]))
            interleaved = other.start < track.end and track.start < other.end
            within = other.start < track.start and track.end < other.end
            stray = within and (judged.mean[0] > 0 or track.end - track.start < _GLIMPSE)
            if stray or self._alike(judged, np.array([interleaved]))[0]:
                other.start, other.end = min(other.start, track.start), max(other.end, track.end)
                return True
        return False


def _face(template: Template) -> Face:
    assert template.face is not None
    return template.face


def _clarity(template: Template) -> float:
    """Highest for a large face that looks at the camera and whose landmarks fit."""
    return _face(template).size * _face(template).confidence * (1 - float(template.quality[TURN]))


def _near(faces: Sequence[Face], earlier: Sequence[Face]) -> Bools:
    """Whether each face is within a face's width of each `earlier` one."""
    centres, sizes = np.array([face.centre for face in faces]), np.array([face.size for face in faces])
    distances = np.abs(centres[:, None] - np.array([face.centre for face in earlier]))
    near: Bools = distances < np.minimum(sizes[:, None], np.array([face.size for face in earlier]))
    return near
