import time

import pytest

from accounting.benchmarks import note_bdii_figures
from tests.accounting.logs import DAY, T0, grid_line, sge_line

RULES = [
    {"type": "HEP-SPEC06", "value": 8, "hosts": ["OLD*", "wn0?"], "until": "2025-03-31"},
    {"type": "hepscore23", "value": 20.12345, "queues": ["fast"], "since": "2025-04-01"},
]


@pytest.mark.parametrize(
    ("batch", "grid", "expected"),
    [
        ({"host": "old1.example.org"}, {}, "HEPSPEC 8.0"),
        ({"host": "wn[03-04,17],x"}, {}, "HEPSPEC 8.0"),
        ({"host": "old1", "wall": DAY}, {}, "Si2k 1000.0"),
        ({"queue": "fast", "wall": DAY}, {}, "HEPscore23 20.123"),
        ({"wall": DAY}, {"queue": "fast"}, "HEPscore23 20.123"),
        ({"queue": "fast"}, {}, "Si2k 1000.0"),
    ],
)
def test_the_first_rule_that_fits_at_the_jobs_end(books, batch, grid, expected):
    books.configure(benchmarks=RULES, benchmark={"type": "SI2k", "value": 1000})
    books.add(grid_line(1, **grid), sge_line(1, **batch))
    books.publish()
    assert books.published("ServiceLevelType", "ServiceLevel") == [expected]


def test_a_bdiis_first_figure_covers_the_past_and_a_changed_one_does_not(books, monkeypatch):
    books.configure(bdii="ldap://unused.invalid")
    for now, figure in ((T0 + DAY, 2000), (T0 + 2 * DAY, 2000), (T0 + 3 * DAY, 3000)):
        with monkeypatch.context() as patch, books.store.writing() as connection:
            patch.setattr(time, "time", lambda now=now: now)
            note_bdii_figures(connection, {"ce:2119/jobmanager-sge-grid": figure})
    books.add(grid_line(1), sge_line(1), grid_line(2), sge_line(2, wall=4 * DAY))
    books.add(grid_line(3, queue="other"), sge_line(3))
    assert books.publish().benchmarks.missing
    assert books.published("ServiceLevel") == ["2000.0", "3000.0", "1.0"]
