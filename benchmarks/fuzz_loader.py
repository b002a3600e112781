"""Damage saved models at random, and check that `upweight.load` refuses each or returns one that works.

    NUMBA_BOUNDSCHECK=1 OMP_NUM_THREADS=1 python -m benchmarks.fuzz_loader --seconds 180 [--seed 0]

It starts from the models in tests/io/version_1. A trial is named by its number, which `--seed N --trials 1`
repeats. Memory is capped, and a trial that hangs or crashes ends the run with a traceback.
"""

import argparse
import collections
import copy
import faulthandler
import io
import json
import random
import re
import resource
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import upweight as uw
from upweight.cli.recipe import Recipe
from upweight.compiled.team import Team
from upweight.explain.expectation import why_not_additive
from upweight.io.flat_trees import flat_trees
from upweight.model.forest import Forest

MODELS = Path(__file__).parents[1] / "tests" / "io" / "version_1"
_MOST_MEMORY, _MOST_SECONDS = 4 << 30, 300  # the seconds leave room for compiling
_NUMBERS = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 7, 255, 65_000, 10**7, 2**31 - 1, 2**53, 10**30]
_FLOATS = [0.0, -0.0, 0.5, 1.0, -1.0, 5e-324, 1e-300, 1e300, 1.7e308, -1.7e308, np.nan, np.inf, -np.inf]
_OTHERS = [None, True, False, "", "x", "\ud800", [], [[]], [0], {}, {"pairs": []}, "<U", "|O", "<M8[D]"]
_WORDS = [*uw.__all__, "votes", "log_odds", "multilabel", "shares", "identity", "median", "logit", "value"]


def damage(content: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.1:
        return damage_bytes(content, rng)
    return damage_zip(content, "model.json", rng)


def damage_bytes(content: bytes, rng: random.Random) -> bytes:
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        near_directory = rng.random() < 0.6  # elsewhere, a checksum catches nearly everything
        at = rng.randint(max(0, len(changed) - 1500) * near_directory, len(changed))
        length = rng.choice([1, 1, 2, 4, 8])
        changed[at : at + length] = rng.choice([rng.randbytes(length), b"\xff" * length, bytes(length), b""])
    return bytes(changed)


def damage_zip(content: bytes, document_name: str, rng: random.Random) -> bytes:
    """A sound zip, with its JSON or its arrays changed. A foreign learner is such a zip too."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(parts[document_name])
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        places = list(_places(document))
        arrays = [holder[key] for holder, key in places if _names_array(holder[key], parts)]
        if arrays and rng.random() < 0.55:
            _damage_array(rng.choice(arrays), parts, rng)
        else:
            _damage_value(places, rng)
    parts[document_name] = json.dumps(document).encode()
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return written.getvalue()


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        if key not in ("$array", "dtype", "shape") or "$array" not in value:
            yield value, key
            yield from _places(value[key])


def _names_array(value, parts):
    return isinstance(value, dict) and str(value.get("$array", value.get("file"))) in parts


def _damage_value(places, rng):
    holder, key = rng.choice(places)
    old, (other_holder, other_key) = holder[key], rng.choice(places)
    alike = {int: _NUMBERS, float: _FLOATS, str: _WORDS}.get(type(old), _OTHERS)
    options = [rng.choice(alike), rng.choice(_NUMBERS + _FLOATS + _OTHERS), other_holder[other_key]]
    if isinstance(old, list):
        options += [old[1:], old + old[:1], old[::-1]]
    if rng.random() < 0.15:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(rng.choice(options))


def _damage_array(entry, parts, rng):
    name = entry.get("$array", entry.get("file"))
    if parts[name].startswith(b"PK"):
        parts[name] = damage_zip(parts[name], "schema.json", rng)
        entry["shape"] = [len(parts[name])]
    elif parts[name].startswith(b"\x93NUMPY"):
        np.save(written := io.BytesIO(), _changed(np.load(io.BytesIO(parts[name])), rng))
        parts[name] = written.getvalue()
    elif (
        "$array" in entry and len(parts[name]) == np.prod(entry["shape"]) * np.dtype(entry["dtype"]).itemsize
    ):
        array = _changed(np.frombuffer(parts[name], entry["dtype"]).reshape(entry["shape"]), rng)
        parts[name] = array.tobytes()
        entry.update(dtype=array.dtype.str, shape=list(array.shape))
        if rng.random() < 0.05:
            entry["shape"] = rng.choices(_NUMBERS, k=rng.randrange(3))


def _changed(array, rng):
    array = np.array(array)
    if array.size and array.ndim and rng.random() < 0.25:
        axis = rng.randrange(array.ndim)
        kept = rng.choice([0, 1, array.shape[axis] - 1, array.shape[axis] + 1, 2 * array.shape[axis]])
        resized = array.take(np.arange(kept), axis, mode="wrap")
        return rng.choice([resized, resized, array.ravel(), array[::-1], array[..., None]])
    cells = array[rng.choice(array.dtype.names)] if array.dtype.names else array
    if cells.size and cells.dtype.kind in "iuf":
        at, other = rng.randrange(cells.size), cells.flat[rng.randrange(cells.size)]
        extreme = rng.choice(_FLOATS if cells.dtype.kind == "f" else _NUMBERS[:-1])
        value = np.array(rng.choice([extreme, extreme, other, cells.flat[at] + 1])).astype(cells.dtype)
        cells.flat[slice(None) if rng.random() < 0.15 else at] = value
    return array


def table_for(model):
    """Rows that suit whatever columns the model now claims."""
    schema, rng = model._ensemble.schema, np.random.default_rng(0)
    columns = [
        rng.choice(np.array([*schema.categories[j], "unseen"], object), 9)
        if kind == "category"
        else np.datetime64("2020-01-01", "s") + rng.integers(10**7, size=9)
        if kind == "date"
        else rng.normal(size=9) * 5
        for j, kind in enumerate(schema.kinds)
    ]
    table = pd.DataFrame({j: pd.Series(each, dtype=each.dtype) for j, each in enumerate(columns)})
    return table.set_axis(pd.Index(schema.names or range(len(columns)), object), axis=1)


def exercise(model):
    X, ensemble = table_for(model), model._ensemble
    for name in dir(type(model)):
        if name.endswith("_") and not name.startswith("_"):
            _read_attribute(model, name)
        elif name.startswith(("predict", "decision_function", "apply")) and hasattr(model, name):
            assert len(getattr(model, name)(X)) == len(X)
        elif name.startswith(("staged_predict", "staged_decision")):
            collections.deque(getattr(model, name)(X), 0)
    assert not pd.isna(ensemble.scores(ensemble.read(X), Team())).any(), "a score is NaN"
    for member in np.ravel(np.array(model.estimators_[0], object)) if hasattr(model, "estimators_") else ():
        assert hasattr(member, "predict")
    repr(model)
    if isinstance(ensemble.members, Forest):
        many = np.tile(ensemble.read(X), (100_000 // (len(X) * len(ensemble.members)) + 6, 1))
        ensemble.scores(many, Team())  # enough rows for the kernels that work in blocks
        str(uw.describe(model))
        flat_trees(ensemble)
    if not why_not_additive(ensemble):
        assert len(uw.shap_values(model, X).values) == len(X)


def _read_attribute(model, name):
    try:
        getattr(model, name)
    except AttributeError as error:
        if isinstance(model._ensemble.members, Forest) and "has no attribute" in str(error):
            raise  # not one of the messages that say why a fit lacks something


def trial(number: int, originals: list[Path], scratch: Path) -> tuple[str, str]:
    """The outcome, and for a failure, its cause."""
    rng = random.Random(number)
    original = rng.choice(originals)
    with warnings.catch_warnings(action="ignore"):
        scratch.write_bytes(damage(original.read_bytes(), rng))
        try:
            model = uw.load(scratch)
            Recipe.of(model)
        except ValueError:
            return "refused", ""
        except Exception as error:
            return "failed", _cause(error, original)
        try:
            exercise(model)
        except Exception as error:
            if "not finite" in str(error):  # huge numbers in a learner, which overflow on only some rows
                return "overflowed", ""
            return "failed", _cause(error, original)
    return "worked", ""


def _cause(error: Exception, original: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = next((frame for frame in frames[::-1] if "upweight" in Path(frame.filename).parts), frames[-1])
    return (
        f"{Path(ours.filename).name}:{ours.lineno} {type(error).__name__} | {original.stem}: {error!s:.150}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180, help="of CPU time")
    parser.add_argument("--trials", type=int, default=sys.maxsize)
    parser.add_argument("--seed", type=int, default=0, help="the first trial's number")
    parser.add_argument("--models", default="", help="a regular expression for the models' names")
    options = parser.parse_args()
    originals = [path for path in sorted(MODELS.glob("*.upweight")) if re.match(options.models, path.stem)]
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    faulthandler.enable()
    for original in originals:  # which also compiles, before the clock starts
        with warnings.catch_warnings(action="ignore"):
            exercise(uw.load(original))
    outcomes, places, stop = collections.Counter(), set(), time.process_time() + options.seconds
    with tempfile.TemporaryDirectory() as folder:  # after a crash, the file that caused it is still here
        for number in range(options.seed, options.seed + options.trials):
            faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
            outcome, cause = trial(number, originals, Path(folder, f"trial-{number}.upweight"))
            Path(folder, f"trial-{number}.upweight").unlink()
            outcomes[outcome] += 1
            if cause and (place := cause.split("|")[0]) not in places:
                places.add(place)
                print(f"trial {number}: {cause!a}", flush=True)
            if time.process_time() > stop:
                break
    print(dict(outcomes), f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")
    sys.exit(bool(places))


if __name__ == "__main__":
    main()
