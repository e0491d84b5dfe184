"""Who is in each slot, with their search code: kept in the store in blocks, and mirrored in memory."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import chain, count

import numpy as np

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien._internal.parallel import batches
from mien.gallery.codes import BLOCK, EMPTY, SLOTS, Coder, empty_blocks
from mien.gallery.entries import Person
from mien.gallery.store import LAST_CHANGE, DamageError, Transaction
from mien.model.template import Vectors
from mien.names import name_key

_TAGS = np.dtype(("<u8", SLOTS))
_BLOCKS_AT_ONCE = 64
_GROUP = 32  # scores, of which at first only the highest is looked at
_REFINED = 12  # slots that are estimated again, for each one that is wanted


def _tag(name: str) -> int:
    """A hash that look-alike names share. It is never 0, which marks an empty slot."""
    key = name_key(name).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little") | 1


def _highest(scores: Floats, count: int) -> Indices:
    """Where the `count` highest are, with any that tie. Empty slots are left out."""
    tops = (
        scores.reshape(_GROUP, -1).max(axis=0) if len(scores) % _GROUP == 0 and len(scores) > _GROUP * count else scores
    )
    # At least `count` scores reach the lowest of the `count` highest tops, and few more do.
    near = np.flatnonzero(scores >= _lowest_of(tops, count))
    highest: Indices = near[scores[near] >= _lowest_of(scores[near], count)]
    return highest


def _lowest_of(scores: Floats, count: int) -> float:
    return float(max(np.partition(scores, -count)[-count] if len(scores) > count else EMPTY, EMPTY / 2))


class Index:
    """A stored block holds its slots' codes, their names' tags, and then a roster of names and counts in JSON.

    Changes are made in the mirror, and `flush` stores them. A changed block's stamp differs from the stored one
    unless its transaction commits, so after a rollback `refresh` reads the block again.
    """

    def __init__(self, coder: Coder) -> None:
        self._coder = coder
        self._code_room, self._tag_room = np.zeros(0, BLOCK), np.zeros(0, _TAGS)
        self._rosters: list[bytes] = []
        self._stamps: dict[int, int] = {}
        self._last_change: int | None = None
        self._changed: dict[int, list[Person | None]] = {}
        self._uncoded: dict[int, Vectors] = {}
        self._vacancies: Iterator[int] | None = None
        self.members = 0

    @property
    def _codes(self) -> Array:
        return self._code_room[: len(self._rosters)]

    @property
    def _tags(self) -> Array:
        return self._tag_room[: len(self._rosters)].reshape(-1)

    def refresh(self, transaction: Transaction, last_change: int | None) -> None:
        """Start each transaction with this. It reads only the blocks that have changed."""
        self._changed, self._uncoded, self._vacancies = {}, {}, None
        if last_change is None:
            raise DamageError("a row is missing")
        if last_change == self._last_change:
            return
        self._last_change, stamps = None, transaction.stamps("mien_blocks")
        self._resize(len(stamps))
        stale = [block for block in range(len(stamps)) if stamps.get(block, -1) != self._stamps.get(block)]
        for part in batches(len(stale), _BLOCKS_AT_ONCE):
            for block, content in zip(stale[part], transaction.get("mien_blocks", stale[part]), strict=True):
                self._code_room[block : block + 1] = np.frombuffer(content, BLOCK, 1)
                self._tag_room[block] = np.frombuffer(content, _TAGS, 1, BLOCK.itemsize)
                self._rosters[block], self._stamps[block] = content[BLOCK.itemsize + _TAGS.itemsize :], stamps[block]
        self._last_change, self.members = last_change, int(np.count_nonzero(self._tags))

    def occupied(self) -> Bools:
        occupied: Bools = self._tags != 0
        return occupied

    def people(self) -> Iterator[tuple[int, Person]]:
        """Each member's slot, name and number of templates."""
        for block in range(len(self._rosters)):
            yield from ((block * SLOTS + place, each) for place, each in enumerate(self._roster(block)) if each)

    def slots_like(self, names: Sequence[str]) -> list[int]:
        """The slots of the members whose names look like one of these."""
        slots: list[int] = np.flatnonzero(np.isin(self._tags, np.array([*map(_tag, names)], np.uint64))).tolist()
        return slots

    def shortlist(self, query: Vectors, size: int, among: Bools | None = None) -> list[int]:
        """The slots that the codes put nearest. Ties are all kept, so that the order of the slots doesn't matter."""
        if among is not None and not among.any():
            return []
        if self.members <= size:
            everyone: list[int] = np.flatnonzero(self.occupied() if among is None else among).tolist()
            return everyone
        self._encode()
        scores = self._coder.estimate(query, self._codes if among is None else self._codes[: len(among) // SLOTS])
        if among is not None:
            scores[~among] = EMPTY
        near = _highest(scores, size * _REFINED)
        slots: list[int] = near[_highest(self._coder.refine(query, self._codes, near), size)].tolist()
        return slots

    def vacancy(self) -> int:
        """A slot for a new member: one that another has left, or else a new one."""
        if self._vacancies is None:
            self._vacancies = chain(np.flatnonzero(~self.occupied()).tolist(), count(len(self._tags)))
        return next(self._vacancies)

    def put(self, slot: int, person: Person, vector: Vectors) -> None:
        if slot >= len(self._tags):
            self._resize(slot // SLOTS + 1)
            self._codes[-1:], self._tags[-SLOTS:] = empty_blocks(1), 0
        self._set(slot, person)
        self._uncoded[slot] = vector

    def clear(self, slot: int) -> None:
        self._set(slot, None)
        self._uncoded.pop(slot, None)
        codes, place = self._codes[slot // SLOTS], slot % SLOTS
        codes["signs"][:, place], codes["scales"][:, place], codes["own"][place] = 0, 0, EMPTY

    def flush(self, transaction: Transaction) -> None:
        if not self._changed:
            return
        self._encode()
        for block, roster in self._changed.items():
            self._rosters[block] = json.dumps(roster, ensure_ascii=False, separators=(",", ":")).encode()
            content = self._codes[block].tobytes() + self._tag_room[block].tobytes() + self._rosters[block]
            transaction.put("mien_blocks", {block: content})
            self._stamps[block] = transaction.stamp
        transaction.put("mien_header", {LAST_CHANGE: b""})
        self._changed, self._last_change = {}, transaction.stamp

    def _roster(self, block: int) -> list[Person | None]:
        if block in self._changed:
            return self._changed[block]
        return [each and Person(*each) for each in json.loads(self._rosters[block])] or [None] * SLOTS

    def _set(self, slot: int, person: Person | None) -> None:
        block, place = divmod(slot, SLOTS)
        self._last_change = None
        self._stamps.pop(block, None)
        roster = self._changed[block] = self._roster(block)
        self.members += (person is not None) - (roster[place] is not None)
        roster[place], self._tag_room[block, place] = person, _tag(person.name) if person else 0

    def _encode(self) -> None:
        if self._uncoded:
            blocks, places = np.divmod(list(self._uncoded), SLOTS)
            signs, scales, own = self._coder.encode(np.array(list(self._uncoded.values())))
            self._codes["signs"][blocks, :, places], self._codes["scales"][blocks, :, places] = signs, scales
            self._codes["own"][blocks, places] = own
            self._uncoded = {}

    def _resize(self, blocks: int) -> None:
        if blocks > len(self._code_room):  # the spare half takes no memory until it is used
            codes, tags = np.zeros(2 * blocks, BLOCK), np.zeros(2 * blocks, _TAGS)
            codes[: len(self._rosters)], tags[: len(self._rosters)] = self._codes, self._tags.reshape(-1, SLOTS)
            self._code_room, self._tag_room = codes, tags
        for block in range(blocks, len(self._rosters)):
            self._stamps.pop(block, None)
        self._rosters[blocks:] = []
        self._rosters += [b"[]"] * (blocks - len(self._rosters))
