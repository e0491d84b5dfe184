import gc
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from portraits import COLLINS, HOPPER, filmed, head, retaken, scene

import mien
from mien.tracking.tracker import MOST_KEPT, Tracker

BLANK = scene()


def spans(appearances):
    return sorted((round(each.start, 1), round(each.end, 1)) for each in appearances)


def test_people_who_cross_and_return_are_each_followed(model):
    crossing = [scene((HOPPER, 200, 40 * n, 0), (COLLINS, 200, 440 - 40 * n, 120)) for n in range(12)]
    frames = [*crossing, *[BLANK] * 15, *[scene((HOPPER, 220, 9, 9))] * 4]
    found = sorted(mien.track(frames, model=model, fps=4, rate=4), key=lambda each: each.start)
    assert spans(found) == [(0, 3), (0, 3), (6.8, 7.8)]
    hopper = [bool(model.compare(each.template, model.embed(HOPPER))) for each in found]
    assert (sorted(hopper[:2]), hopper[2]) == ([False, True], True)


def test_a_cut_parts_people_who_stand_in_one_place(model, studio):
    clip = filmed([person[0] for person in studio[:6] for _ in range(10)])
    np.testing.assert_allclose(spans(mien.track(clip, model=model)), [(n, n + 1) for n in range(6)], atol=0.35)


def test_blurred_and_missing_frames_do_not_break_an_appearance(model):
    face = head(HOPPER)
    frames = [face, face, face.filter(ImageFilter.GaussianBlur(5)), face, Image.new("L", face.size), face]
    assert spans(mien.track(frames, model=model, fps=2)) == [(0, 3)]


def test_an_appearance_ends_when_the_clip_goes_blank(model):
    clip = filmed([scene((HOPPER, 240, 0, 0))] * 10 + [BLANK] * 40 + [scene((HOPPER, 240, 0, 0))] * 10)
    np.testing.assert_allclose(spans(mien.track(clip, model=model)), [(0, 1), (5, 6)], atol=0.35)


def test_an_endless_stream_yields_as_it_goes(model):
    seen, face = [], np.asarray(head(HOPPER))
    stream = ((seen.append(n) or n / 30, face if n % 150 < 30 else BLANK) for n in count())
    assert [each.start for each in islice(mien.track(stream, model=model), 2)] == [0, 5]
    assert len(seen) < 260


def test_a_long_track_keeps_few_frames_from_all_of_it(model):
    def alive():
        return sum(type(each) is mien.Template for each in gc.get_objects())

    takes, tracker = [model.embed(retaken(HOPPER, take)) for take in range(3)], Tracker(model)
    before = alive()
    for frame in range(300):
        take = takes[frame // 100]
        copy = mien.Template(take.vector, take.quality, take.embedding, take.face)
        assert tracker.update(frame / 3, (frame + 1) / 3, [copy]) == []
    assert alive() - before <= MOST_KEPT + 2
    [appearance] = tracker.finish()
    assert (appearance.end, appearance.template.to_bytes()) == (100, model.pool(takes).to_bytes())


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        ([BLANK], {}, "fps="),
        ([(1, BLANK), (0, BLANK)], {}, "frame 2.*never fall"),
        ([(float("nan"), BLANK)], {}, "finite"),
        ([BLANK], {"fps": 0}, "fps must"),
        ([BLANK], {"rate": -1}, "rate must"),
        (HOPPER, {}, "not a video"),
    ],
)
def test_bad_streams_are_refused(model, frames, options, cause):
    with pytest.raises(mien.MienError, match=cause):
        list(mien.track(frames, model=model, **options))


def test_detect_gives_each_appearance_of_a_clip(run):
    Path("door.mp4").write_bytes(filmed([head(COLLINS)] * 10 + [head(HOPPER)] * 10))
    status, [row] = run("detect . --draw marked")
    assert (status, [(face["start"], face["end"]) for face in row["faces"]]) == (0, [(0, 1), (1, 2)])
    assert (len(row["faces"][0]["landmarks"]), len(list(Path("marked").iterdir()))) == (68, 2)
