"""Correcting pairs and choosing criteria on the Response page."""

import pytest

from bodies import with_balls
from extension.lesion_steps import open_on, reload_scene
from petseg import Box, suggest_deauville
from petseg.phantoms.whole_body import LIVER_LPS, whole_body_phantom
from PETSegLib.logic.lesion.results import save_report
from PETSegLib.logic.scans import add_scan

A, B, C = (-40, 0, -200), (40, 0, -200), (60, 0, -20)


@pytest.fixture
def user():
    body = whole_body_phantom((0, 0, 0, 0)).volume
    belly = body.crop(body.grid.window_around(Box((0, 0, -104), (500, 500, 368)).corners()))
    before, baseline = with_balls(belly, [(A, 25, 12), (B, 25, 9)])
    after, follow_up = with_balls(belly, [(C, 16, 6), (B, 20, 4), (A, 20, 4.5)])
    user = open_on(before, "Baseline")
    first = user.logic.pet
    ids = user.logic.read.lesions.keep([("", lesion) for lesion in baseline.lesions])
    for segment_id, name in zip(ids, ("right", "left"), strict=True):
        user.logic.read.lesions.rename(segment_id, name)
    user.logic.read.place_references({"liver": LIVER_LPS})
    user.set("PET", add_scan(after, "Follow-up"))
    user.logic.read.lesions.keep([("", lesion) for lesion in follow_up.lesions])
    user.logic.read.place_references({"liver": LIVER_LPS})
    user.section("Response").set("Baseline PET", first)
    return user


def pairs(page):
    return [(row["Baseline"], row["Follow-up"], row["State"]) for row in page.rows()]


def test_a_correction_outlasts_a_deletion_and_the_scene_and_can_be_reset(user, tmp_path):
    page = user.section("Response")
    assert pairs(page) == [
        ("right", "Lesion 3", "persisting"),
        ("left", "Lesion 2", "persisting"),
        ("-", "Lesion 1", "new"),
    ]
    page.click_row(2)
    page.set("Paired with", "left")
    assert pairs(page)[1:] == [("left", "Lesion 1", "split *"), ("left", "Lesion 2", "split *")]
    page.click_row(0)
    page.set("Paired with", "None on the follow-up")
    user.logic.read.lesions.delete(user.logic.read.lesions.ids[0])
    reload_scene(user, tmp_path / "scene.mrb")
    assert pairs(page) == [("right", "-", "resolved *"), ("left", "Lesion 2", "persisting *"), ("-", "Lesion 3", "new")]
    page.click("Reset pairs")
    page.click("Keep names")
    assert pairs(page) == [("right", "right", "persisting"), ("left", "left", "persisting")]


def test_only_the_criteria_that_fit_the_tracer_are_offered(user):
    assert "Suggested Deauville score: 4" in user.section("Reference regions").text()
    page = user.section("Response")
    assert all(words in page.text() for words in ("PERCIST 1.0: Progressive", "Lugano", "Other progression"))
    page.set("Tracer", "PSMA")
    page.set("New lesion", "No")
    assert "RECIP 1.0: Partial response" in page.text()
    assert not any(words in page.text() for words in ("PERCIST", "Deauville", "Other progression"))
    assert "Deauville" not in user.section("Reference regions").text()


def test_no_deauville_score_while_a_hotter_candidate_is_undecided(user, tmp_path):
    references, find = user.section("Reference regions"), user.section("Find lesions")
    for segment_id in list(user.logic.read.lesions.ids):
        user.logic.read.lesions.delete(segment_id)
    find.click("Find")
    save_report(user.logic.read, tmp_path / "report.html")
    for text in (references.text(), (tmp_path / "report.html").read_text("utf-8")):
        assert "Deauville score: none. Uptake with a maximum" in text
    for candidate in user.logic.search.to_review(user.logic.read):
        user.logic.search.dismiss(user.logic.read, candidate)
    assert suggest_deauville(user.logic.read.findings())[0] == 1
    find.click("Find")
    find.click("Accept all")
    assert "for the reader to confirm" in references.text()
