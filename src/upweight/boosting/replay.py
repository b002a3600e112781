"""Sending rows through a member that is already fitted: for warm starts, and for validation rows."""

import numpy as np

from upweight.model.foreign import ForeignVoter
from upweight.model.forest import VotingTree
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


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


def recast(rows: Rows, member: VotingTree | ForeignVoter) -> None:
    """Add what the member says to the rows' scores."""
    rows.each(MemoryRows.vote, *revisit(rows, member))


def _votes_of(rows: MemoryRows, member: ForeignVoter) -> np.ndarray:
    return np.ascontiguousarray(member.votes(rows.X))
