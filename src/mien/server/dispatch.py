"""Take a request from the event loop to a thread, with the memory that it needs, and its answer back."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from mien._internal.parallel import cores
from mien.errors import GalleryUnavailableError
from mien.model.model import Model
from mien.server.bodies import read_fields
from mien.server.forms import Form
from mien.server.memory import Memory
from mien.server.monitoring import LOG
from mien.server.problems import EXPECTED, problem_of
from mien.server.settings import Settings
from mien.server.uploads import Uploads
from mien.server.workers import Lane

AnyForm = TypeVar("AnyForm", bound=Form)
_PROBES_WAITING = 16


class Dispatcher:
    """Clips and very large photos have a `slow` lane, and readiness checks a `probe` lane."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.memory = settings, Memory(settings.memory)
        threads = cores(settings.jobs)
        self.lanes = {
            "usual": Lane(threads, settings.max_waiting),
            "slow": Lane(max(threads // 2, 1), settings.max_waiting),
            "probe": Lane(1, _PROBES_WAITING),
        }

    async def answer(self, work: Callable[[], object], lane: str = "usual") -> Response:
        """What `work` returns, as JSON."""
        return await self.lanes[lane].run(lambda: _response(work))

    async def answer_form(
        self,
        request: Request,
        kind: type[AnyForm],
        work: Callable[[AnyForm, Uploads], object],
        model: Model,
        *,
        previewing: bool = False,
    ) -> Response:
        """The same, for work on the request's body. Uploaded templates must be the `model`'s."""
        try:
            form = kind.model_validate(await read_fields(request, self.memory))
        except ValidationError as error:
            return problem_of(error)
        postponed: list[Uploads] = []

        def finish(files: Uploads) -> object:
            with files.decoded():
                return work(form, files)

        def start() -> object:
            files = Uploads(form.uploads, model, self.memory, self._settings, previewing=previewing)
            if files.slow:
                postponed.append(files)
                return None
            return finish(files)

        response = await self.answer(start)
        return await self.answer(lambda: finish(postponed[0]), "slow") if postponed else response


def _response(work: Callable[[], object]) -> Response:
    """Errors end here, on the thread. Passed on through a future, they would keep their pixels until a collection."""
    try:
        return Response(to_json(work(), inf_nan_mode="null"), media_type="application/json")
    except EXPECTED as error:
        if isinstance(error, GalleryUnavailableError):
            LOG.warning("%s", error)
        return problem_of(error)
