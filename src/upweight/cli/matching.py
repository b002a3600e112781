"""Finding a model's columns in a later file: by name, or else by position."""

from collections import Counter
from collections.abc import Sequence

from upweight.cli.reading.names import Names, listing
from upweight.cli.reading.source import Source
from upweight.cli.recipe import Recipe
from upweight.explain.words import counted


def match_columns(
    recipe: Recipe, source: Source, names: Names, spare: Sequence[str], has_names: bool
) -> dict[str, str]:
    """The file's name for each column of training. `spare` are others that flags name."""
    wanted = [*recipe.readings, *filter(None, (recipe.target, recipe.weight))]
    if source.has_header and (has_names or names.match(wanted[0])):
        places = {name: place for name in wanted if (place := names.match(name))}
        shared = Counter(places.values())  # Value may stand for value, but not for both value and VALUE
        places = {name: place for name, place in places.items() if shared[place] == 1 or name == place}
        absent = [name for name in recipe.readings if name not in places]
        if not absent:
            return places
        if recipe.has_header:
            raise ValueError(
                f"{source.file.title} lacks {counted(len(absent), 'column')} that the model needs: "
                f"{listing(absent)}. {names.suggestion(absent[0], shared)}"
            )
    elif recipe.has_header and source.options.header is not False:
        raise ValueError(
            f"{source.file.title} has no row that names the model's columns ({listing(wanted)}). "
            "If they stand in the same order as in training, give --no-header"
        )
    return _by_position(recipe, source, names, spare)


def _by_position(recipe: Recipe, source: Source, names: Names, spare: Sequence[str]) -> dict[str, str]:
    found = source.names
    unlabelled = [name for name in recipe.columns if name != recipe.target]
    flagged = names.find_all(spare, "A flag")
    pairings = [
        dict(zip(trained, now, strict=True))
        for width in {len(found), source.n_used or len(found)}  # with and without empty columns
        for trained, now in (
            (recipe.columns, found[:width]),
            (unlabelled, found[:width]),
            (list(recipe.readings), [name for name in found[:width] if name not in flagged]),
        )
        if len(trained) == len(now) and set(recipe.readings) <= set(trained)
    ]
    if len({tuple(each[name] for name in recipe.readings) for each in pairings}) > 1:
        raise ValueError(
            f"The columns of {source.file.title} could match the model's in more than one "
            f"way. Give it a header, with the model's names: {listing(list(recipe.readings))}"
        )
    if pairings:
        return max(pairings, key=len)
    expected = (
        f"{len(recipe.columns)}, or {len(unlabelled)} without the target"
        if unlabelled
        else len(recipe.readings)
    )
    raise ValueError(
        f"Without names, columns are matched by position. {source.file.title} has "
        f"{counted(len(found), 'column')}, and the model expects {expected}"
    )
