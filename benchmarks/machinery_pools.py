"""mien's pool of workers beside threads alone and loky: `python benchmarks/machinery_pools.py PHOTO_FOLDER`.

Each embeds the same photos on every core. The time is elapsed time, and includes starting the workers.
"""

import argparse
import statistics
import time
from functools import partial
from itertools import islice

import loky

import mien
from mien._internal.parallel import cores, single_threaded, threaded
from mien.bulk.workers import attempt, embed_each
from mien.images.folders import find_photos

_worker = {}


def embed(model, path):
    return attempt(lambda path, _: model.embed(path), path, str(path))


def prepare(model):
    _worker.update(model=model, limit=single_threaded())
    _worker["limit"].__enter__()


def embed_in_worker(path):
    return embed(_worker["model"], path)


def with_loky(model, photos):
    with loky.ProcessPoolExecutor(cores(), initializer=prepare, initargs=(model,)) as pool:
        yield from pool.map(embed_in_worker, photos, chunksize=16)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument("--counts", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    model, photos = mien.load(), list(islice(find_photos(arguments.photos), max(arguments.counts)))
    pools = {
        "mien's pool": partial(embed_each, model),
        "Threads alone": partial(threaded, partial(embed, model)),
        "loky": partial(with_loky, model),
    }
    embed(model, photos[0])
    print(f"Photos a second on {cores()} cores\n| Photos | {' | '.join(pools)} |\n|---|---|---|---|")
    for count in arguments.counts:
        rates = {name: [] for name in pools}
        for name in [*pools] * arguments.repeats:
            start = time.perf_counter()
            rates[name].append(sum(1 for _ in pools[name](photos[:count])) / (time.perf_counter() - start))
        print(f"| {count:,} |", *(f"{statistics.median(each):.0f} |" for each in rates.values()), flush=True)


if __name__ == "__main__":
    import machinery_pools  # loky copies the functions of __main__, each with globals of its own

    machinery_pools.main()
