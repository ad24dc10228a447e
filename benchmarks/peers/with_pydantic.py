"""pydantic: frozen models. Its core tests no field, as our checks cover them all."""

from typing import Any

from pydantic import BaseModel, model_validator

from benchmarks.peers import checks


def _validator(check: checks.Check) -> Any:
    def validate(self: Any) -> Any:
        check(self)
        return self

    return model_validator(mode="after")(validate)


class Pair(BaseModel, frozen=True):
    values: Any
    mask: Any

    _check = _validator(checks.pair_check())


class Step(BaseModel, frozen=True):
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: Any
    env: Any

    _check = _validator(checks.step_check())


class Episode(BaseModel, frozen=True):
    steps: Any
    tables: Any

    _check = _validator(checks.episode_check(Step))
