"""Dates give their season, weekday and hour, and a trend that stops."""

import numpy as np
import pandas as pd
import pytest

from ialcore import IALRegressor, NetworkRegressor
from ialcore.core import Table
from ialcore.core.columns import CODE, KINDS, Columns
from ialcore.data.cycles import DAY, moment_codes

START = pd.Timestamp("2020-01-01")


def test_a_wave_is_a_sine(level):
    seconds = np.append(np.random.default_rng(0).uniform(-4e9, 4e9, 999), np.nan)
    codes = np.array([(0, KINDS["wave"], 5, 1 / DAY, 0, 0, 0, 0)], CODE)
    found = Columns([seconds]).encode(codes, Table(1000, 1, level)).unpack()[:, 0]
    assert np.allclose(found, np.nan_to_num(np.sin(2 * np.pi * (seconds - 5) / DAY)), atol=1e-5)


@pytest.mark.parametrize(
    ("days", "step", "periods"),
    [(900, 1, [365, 7]), (300, 0.25, [7, 1]), (1000, 7, [365]), (1, 0.01, [])],
)
def test_only_cycles_that_repeat_and_vary_give_inputs(days, step, periods):
    codes = moment_codes(0, np.arange(0, days, step) * DAY, None)
    assert [round(1 / code[3] / DAY) for code in codes[1::2]] == periods


@pytest.mark.parametrize("model", [IALRegressor(), NetworkRegressor()], ids=repr)
@pytest.mark.parametrize("years", [2.2, 4])
def test_next_years_seasons_weekdays_and_hours(model, years):
    date = pd.date_range(START, periods=round((years + 1) * 365 * 3), freq="8h")
    y = (
        2 * np.cos(2 * np.pi * date.day_of_year / 365)
        + 2 * (date.day_of_week == 2)
        + (date.hour == 8)
    )
    y = y + 0.3 * np.random.default_rng(0).normal(size=len(y))
    X, n = pd.DataFrame({"date": date}), len(date) - 365 * 3
    assert model.set_params(random_state=0).fit(X[:n], y[:n]).score(X[n:], y[n:]) > 0.85


@pytest.mark.parametrize("model", [IALRegressor(), NetworkRegressor()], ids=repr)
@pytest.mark.parametrize("days", [200, 640, 1200])
def test_a_late_rise_neither_goes_on_nor_is_taken_for_a_season(model, days):
    rng = np.random.default_rng(0)
    day, x = np.arange(4 * (days + 200)) // 4, rng.normal(size=4 * (days + 200))
    y = x + np.clip((day - days + 80) / 20, 0, 3) + 0.1 * rng.normal(size=len(x))
    X = pd.DataFrame({"date": START + pd.to_timedelta(day, "D"), "x": x})
    model.set_params(random_state=0).fit(X[day < days], y[day < days])
    assert abs(np.mean(model.predict(X[day >= days + 100]) - y[day >= days + 100])) < 0.7
