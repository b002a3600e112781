"""How a model's training file was read. It is saved with the model, so that later files are read alike."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from upweight.cli.reading.columns import KINDS, Reading
from upweight.cli.reading.dates import ORDERS
from upweight.cli.reading.options import ReadOptions

_KEY = "command_line"


@dataclass(frozen=True)
class Recipe:
    readings: dict[str, Reading]  # the model's features, in its order; none for LIBSVM
    target: str | None = None
    target_unit: str = ""
    weight: str | None = None
    columns: list[str] = field(default_factory=list)  # all that the file had
    has_header: bool = True
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: list[str] = field(default_factory=list)
    first_index: int | None = None  # of a LIBSVM file

    def attach(self, model: Any) -> None:
        readings = {
            name: {key: value for key, value in vars(reading).items() if value}
            for name, reading in self.readings.items()
        }
        model._facts[_KEY] = vars(self) | {"readings": readings}

    @classmethod
    def of(cls, model: Any) -> Self:
        return cls.saved(model._ensemble.schema, model._facts)

    @classmethod
    def saved(cls, schema: Any, facts: dict[str, Any]) -> Self:
        """A model's own or, if it was fitted in Python, what its schema implies."""
        if _KEY not in facts:
            readings = {name: Reading(kind) for name, kind in zip(schema.labels, schema.kinds, strict=True)}
            return cls(readings, has_header=schema.names is not None)
        try:
            saved = dict(facts[_KEY])
            readings = {name: Reading(**each) for name, each in saved.pop("readings").items()}
            recipe = cls(readings, **saved)
            if recipe._is_sound() and tuple(readings) == (schema.names or ()):
                return recipe
        except (TypeError, ValueError, KeyError, AttributeError):
            pass
        raise ValueError("The model file is damaged: its record of how to read data is not valid")

    def informing(self, options: ReadOptions) -> ReadOptions:
        """The user's options for a later file, with what the training file showed."""
        is_legacy = self.encoding is not None and not self.encoding.startswith("utf")
        return replace(
            options,
            missing=(*self.missing, *options.missing),
            expected_names=tuple(self.readings),
            expect_header=self.has_header,
            expected_encoding=self.encoding if is_legacy else None,
        )

    def _is_sound(self) -> bool:
        texts = [
            *self.columns,
            *self.missing,
            self.target_unit,
            *(each.unit for each in self.readings.values()),
        ]
        optional = (self.target, self.weight, self.encoding, self.separator)
        return (
            all(isinstance(each, list) for each in (self.columns, self.missing))
            and all(isinstance(each, str) for each in texts)
            and all(isinstance(each, str | None) for each in optional)
            and all(
                each.kind in KINDS and each.date_order in (None, *ORDERS) for each in self.readings.values()
            )
            and isinstance(self.has_header, bool)
            and self.decimal in (None, ".", ",")
            and self.first_index in (None, 0, 1)
        )
