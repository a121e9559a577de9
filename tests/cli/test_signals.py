"""SIGTERM ends the command as Ctrl-C does."""

import os
import signal
from pathlib import Path

import pytest

import slimpyomo as sp
from slimpyomo.drivers.core.search import Search

FIT = ("fit", "t.csv", "--target", "sick", "--positive", "yes", "--model", "risk", "--out", "card.json")


@pytest.fixture(params=[signal.default_int_handler, signal.SIG_IGN], ids=["foreground", "background"], autouse=True)
def ctrl_c(request):
    previous = signal.signal(signal.SIGINT, request.param)
    yield
    signal.signal(signal.SIGINT, previous)


def terminate():
    assert callable(signal.getsignal(signal.SIGTERM)), "the signal would end the tests"
    signal.raise_signal(signal.SIGTERM)


def test_a_search_keeps_its_best_card_however_often_it_is_told_to_end(run, monkeypatch):
    def offer_and_terminate(search, candidate, offer=Search.offer):
        if is_best := offer(search, candidate):
            terminate()
            terminate()
        return is_best

    monkeypatch.setattr(Search, "offer", offer_and_terminate)
    assert "interrupted" in run(*FIT, code=130).out
    assert sp.load("card.json").kind == "risk"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_write_leaves_the_old_file_and_no_other(run, monkeypatch):
    sp.Scorecard({"fever": 1}, 0).save("card.json")
    Path("card.sql").write_text("old")
    monkeypatch.setattr(Path, "replace", lambda *_: terminate())
    run("export", "card.json", "--out", "card.sql", code=130)
    assert sorted(os.listdir()) == ["card.json", "card.sql", "t.csv"]
    assert Path("card.sql").read_text() == "old"
