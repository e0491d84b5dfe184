"""Time the Gaussian process on one thread, on synthetic similarities: `python benchmarks/gp.py`."""

import argparse
import multiprocessing
import resource
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from sklearn import gaussian_process
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct
from threadpoolctl import threadpool_limits
from timing import Row, processor_seconds

from mien.gp import search
from mien.gp.classifier import GaussianProcessClassifier
from mien.gp.posterior import probability

INPUTS = 10
INDUCING = 64


def pairs(count, inputs=INPUTS):
    """Correlated scores of deviation 1, with labels whose log odds are a trend plus a bend."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, inputs)) + rng.normal(size=(count, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    odds = 4 * X.mean(axis=1) + 1.5 * np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    return X, odds + rng.logistic(size=count) > 0


seconds = partial(processor_seconds, statistics.median)


def decisions():
    posterior = GaussianProcessClassifier(inducing=INDUCING).fit(*pairs(2000)).posterior_
    X = pairs(100_000)[0]

    def decide(X):
        return probability(*posterior.latent(X))

    steps = {"latent mean": posterior.mean, "latent mean and variance": posterior.latent, "decision": decide}
    return [
        *(
            Row(f"{name}, in batches", 1e6 * seconds(step, X, repeats=5) / len(X), "µs a pair")
            for name, step in steps.items()
        ),
        Row("decision, one pair", 1e6 * seconds(decide, X[:1], repeats=1001), "µs"),
    ]


def beside_scikit_learn(count=3000):
    """Both are exact, with the same kernel, first guess and bounds."""
    X, y = pairs(count)
    ours = GaussianProcessClassifier("squared-exponential", ard=False)
    kernel = (
        ConstantKernel(1.0, search.WEIGHTS) * RBF(INPUTS**0.5, search.LENGTHS)
        + ConstantKernel(4 / INPUTS, np.divide(search.TREND, INPUTS)) * DotProduct(0, "fixed")
        + ConstantKernel(1.0, search.OFFSETS)
    )
    theirs = gaussian_process.GaussianProcessClassifier(kernel)
    our_time, their_time = seconds(ours.fit, X, y), seconds(theirs.fit, X, y)
    return [
        Row(f"exact fit of {count:,} pairs, mien", our_time, "s"),
        Row(f"exact fit of {count:,} pairs, scikit-learn", their_time, "s"),
        Row("exact fit, speed beside scikit-learn", their_time / our_time, "x"),
        Row("log marginal likelihood, mien", ours.log_marginal_likelihood_, ""),
        Row("log marginal likelihood, scikit-learn", theirs.log_marginal_likelihood_value_, ""),
    ]


def sparse_fit(count, inputs):
    """Run this in a process of its own: the peak is the whole process's."""
    with threadpool_limits(1):
        elapsed = seconds(GaussianProcessClassifier(inducing=INDUCING).fit, *pairs(count, inputs))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    name = f"sparse fit of {count:,} pairs, {inputs} inputs"
    return [Row(name, elapsed, "s"), Row(f"{name}, peak memory", peak / 1e6, "MB")]


def run(peer=True):
    """Every measurement, as rows of name, value and unit. `peer` adds the slow fit beside scikit-learn."""
    with threadpool_limits(1):
        rows = decisions()
        for inputs in (INPUTS, 70):
            # A spawned process would inherit this one's peak memory; the fork server's children don't.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
                rows += fresh.submit(sparse_fit, 20_000, inputs).result()
        return rows + beside_scikit_learn() if peer else rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="skip scikit-learn's fit, which is slow")
    for row in run(peer=not parser.parse_args().no_peer):
        print(f"{row.name:<56}{row.value:>12.3f} {row.unit}")


if __name__ == "__main__":
    main()
