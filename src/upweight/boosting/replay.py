"""Sending rows through a member that is already fitted: for warm starts, and for validation rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from upweight.model.foreign import ForeignVoter
from upweight.model.forest import Forest, VotingTree
from upweight.model.walk import add_trees
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows

_WORTH_JOINING = 8  # trees


def revisit(rows: Rows, member: VotingTree | ForeignVoter) -> tuple[np.ndarray, np.ndarray]:
    """Leave each row in its leaf, and return the leaves' columns and votes.

    For a foreign member, whose rows are in memory, each row is a leaf of its own.
    """
    if isinstance(member, VotingTree):
        rows.each(MemoryRows.place, member.tree)
        return member.columns, member.values
    votes = rows.total(_votes_of, member)
    rows.each(MemoryRows.assign, np.arange(len(votes)), len(votes))
    return np.full(len(votes), member.column, np.int32), votes


def add_members(rows: MemoryRows, members: Sequence[Any]) -> None:
    """Add what the members say to the scores of rows that are only scored."""
    if len(members) >= _WORTH_JOINING and isinstance(members[0], VotingTree):
        add_trees(Forest.of(members), 0, len(members), rows.X, rows.scores, rows.team)
        return
    for member in members:
        rows.vote(*revisit(rows, member))


def _votes_of(rows: MemoryRows, member: ForeignVoter) -> np.ndarray:
    return np.ascontiguousarray(member.votes(rows.X))
