"""Whole jobs, by clicking: a lymphoma from baseline to response, and a read through files and back."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import slicer

import petseg
from extension.lesion_steps import (
    MODULE,
    accept_box,
    choose_method,
    click_at,
    column,
    draw_box,
    drawn,
    open_on,
    reload_scene,
    review_text,
    table,
)
from old_results import stored
from petseg import Box
from petseg.base.progress import Cancelled
from petseg.base.source import Source
from petseg.files.images import write_image
from petseg.phantoms.lesion import lesion_phantom
from petseg.phantoms.whole_body import whole_body_pair
from PETSegLib.logic.scans import add_scan
from PETSegLib.mrml import markups
from scans import dice
from standin import dialogs
from standin.database import load_series
from standin.user import open_module

SARCOMA_BOX = Box.from_corners((8, -50, -852), (134, 68, -732))


@pytest.fixture(scope="module")
def pair():
    return whole_body_pair()


def place_references(user, phantom):
    for button, point in (("Place liver", phantom.liver_lps), ("Place blood pool", phantom.aorta_lps)):
        user.section("Reference regions").click(button)
        click_at(user, point)


def review_candidates(user, phantom):
    """Accept each candidate that is a true lesion, and dismiss the others."""
    find = user.section("Find lesions")
    find.click("Find")
    find.click_row(0)
    while rows := [row for row in find.rows() if "normal" not in row["Candidate"]]:
        point = [float(each) for each in rows[0]["Position (LPS mm)"].split(",")]
        is_lesion = phantom.truth[tuple(np.rint(phantom.volume.grid.index_of(point)).astype(int))]
        user.press_key("A" if is_lesion else "D")


def test_a_lymphoma_from_baseline_to_response(pair, tmp_path):
    user = open_on(pair[0].volume, "Baseline")
    baseline = user.logic.pet
    user.click("Lymphoma preset")
    for phantom in pair:
        if phantom is pair[1]:
            user.set("PET", add_scan(phantom.volume, "Follow-up"))
        place_references(user, phantom)
        review_candidates(user, phantom)
        assert column(user, "Method") == ["suv4"] * len(np.unique(phantom.truth)[1:])
        assert phantom.truth[user.logic.read.findings().labels() > 0].astype(bool).mean() > 0.6
    assert float(user.section("Reference regions").rows()[0]["Mean (SUVbw)"]) == pytest.approx(2.3, rel=0.05)

    response = user.section("Response")
    response.set("Baseline PET", baseline)
    assert "Partial metabolic response (PMR), provisional" in response.text()
    assert "Baseline site" in drawn(user) and "Suggested Deauville score" in response.text()
    assert "All resolved" not in response.text()
    response.set("New lesion", "Yes")
    assert "Progressive metabolic disease" in response.text()
    response.set("New lesion", "No")
    response.set("Other progression", "No")
    said = response.text()
    assert "PERCIST 1.0: Partial metabolic response (PMR)" in said.splitlines()

    reload_scene(user, tmp_path / "scene.mrb")
    assert response.text() == said
    response.click("Save response…", tmp_path / "response")
    assert json.loads((tmp_path / "response/result.json").read_text())["category"] == "PMR"

    for _ in table(user):  # The response follows the read.
        user.section("Lesions").click_row(0)
        user.click("Delete")
    assert "but no contour on the follow-up" in response.text()
    response.set("Unmarked sites normal", "Yes")
    assert "Complete metabolic response" in response.text()


def test_a_failed_condition_has_its_own_line_and_those_without_facts_share_one(pair):
    first, second = (replace(pair[0].volume, source=Source(dose_mbq=dose_mbq)) for dose_mbq in (200, 400))
    response = open_on(second).section("Response")
    response.set("Baseline PET", add_scan(first, "Baseline"))
    [failed] = [line for line in response.text().splitlines() if "NOT MET" in line]
    [unchecked] = [line for line in response.text().splitlines() if "not checked" in line.lower()]
    assert failed.startswith("Doses") and "The same scanner; The same reconstruction" in unchecked


def test_two_patients_are_refused(pair):
    user = open_on(pair[0].volume)
    other = add_scan(replace(pair[1].volume, source=replace(pair[1].volume.source, patient_id="OTHER")), "Other")
    user.section("Response").set("Baseline PET", other)
    assert "different patients" in user.text() and not user.control("Save response…").isEnabled()


def test_candidates_count_only_when_accepted_and_can_be_found_from_the_liver(pair):
    user = open_on(pair[0].volume)
    find = user.section("Find lesions")
    find.set("Find above", "1.5 × liver mean + 2 SD")
    find.click("Find")
    assert user.logic.read.findings().references["liver"].mean == pytest.approx(2.3, rel=0.1)
    assert len(find.rows()) >= 6 and "No lesion has been accepted." in review_text(user)
    find.set("Find above", "A chosen level")
    find.set("Level", 17)
    find.click("Find")
    assert {row["Position (LPS mm)"].split(",")[-1].strip()[:2] for row in find.rows()} == {"-3"}  # The bladder.
    find.click("Clear list")
    assert "Candidate" not in drawn(user)


def test_normal_uptake_is_shown_in_its_own_colour_and_one_press_counts_it(pair):
    user = open_on(pair[0].volume)
    user.click("Lymphoma preset")
    (find := user.section("Find lesions")).click("Find")
    brain = drawn(user)["Normal uptake, set aside"].full() > 0
    user.click("Accept all")
    labels = user.logic.read.findings().labels()
    assert not labels[brain].any() and labels[pair[0].truth > 0].astype(bool).mean() > 0.9
    assert "left neck" in column(user, "Name")
    find.click_row(next(row for row, each in enumerate(find.rows()) if "normal brain" in each["Candidate"]))
    user.click("Accept selected")
    assert column(user, "Name")[-1] == "brain"


def test_the_preset_redoes_accepted_lesions_and_a_reference_region_avoids_them(pair):
    user = open_on(pair[0].volume)
    accept_box(user, pair[0].boxes[0])
    user.click("Lymphoma preset")
    assert column(user, "Method") == ["suv4"]
    user.section("Reference regions").click("Place liver")
    click_at(user, pair[0].boxes[0].center)
    assert "The liver region overlaps chest" in user.text() and not user.logic.read.reference_centers


def test_a_sarcoma_through_a_result_a_report_and_a_batch(shared, scene, tmp_path, petseg_cli):
    folder = shared / "data/dicom/sarcoma-001"
    user = open_module(MODULE)
    user.set("PET", load_series(folder))
    user.set("CT", load_series(folder, "CT"))
    accept_box(user, SARCOMA_BOX)
    user.section("Lesions").type_in_cell(0, 0, "<b>GTV</b>")
    rows, results = table(user), user.section("Report and results")
    assert rows[0]["SUVmax"] == "7.91"

    results.click("Save report…", tmp_path / "plain")
    results.set("Name the patient in the report", True)
    results.click("Save report…", tmp_path / "named.html")
    plain, named = ((tmp_path / name).read_text(encoding="utf-8") for name in ("plain.html", "named.html"))
    assert "Patient name" in named and "Patient name" not in plain and "&lt;b&gt;GTV" in plain
    assert str(tmp_path / "named.html") in dialogs.shown

    results.click("Save result…", tmp_path / "result")
    results.set("Case ID", "007")
    results.click("Add boxes to case list…", tmp_path / "cases.csv")
    assert petseg_cli("batch", tmp_path / "cases.csv", "--jobs", 1, "--out", tmp_path / "batch").status == 0
    for saved in (tmp_path / "result", tmp_path / "batch/007"):
        scene.Clear(0)
        results.click("Open result…", saved)
        assert table(user) == rows


def test_a_result_says_what_no_reader_has_checked(pair, tmp_path):
    user = open_on(pair[0].volume)
    user.click("Find")
    user.click("Accept all")
    read = user.logic.read
    assert [flag.code for flag in read.findings().flags].count("automatic_reference") == len(read.reference_centers) > 0
    read.place_references(read.reference_centers)
    assert "automatic_reference" not in [flag.code for flag in read.findings().flags]
    user.click("Save result…", tmp_path)
    user.set("PET", add_scan(pair[0].volume, "Again"))
    user.click("Open result…", tmp_path)
    assert user.logic.read is not read and user.logic.read.findings().unreviewed


def test_a_result_is_replaced_only_on_the_users_word(tmp_path):
    phantom = lesion_phantom()
    user = open_on(phantom.volume)
    results = user.section("Report and results")

    def saved_lesions():
        return len(json.loads((tmp_path / "result.json").read_text())["lesions"])

    draw_box(user, phantom.box)
    results.click("Save result…", tmp_path)
    assert saved_lesions() == 0 and "not accepted, so it was left out" in results.text()
    user.click("Accept")
    results.click("Save result…", tmp_path, False)
    results.click("Save result…", "")
    results.click("Save result…", tmp_path, True, dialogs.CANCEL)
    assert saved_lesions() == 0
    results.click("Save result…", tmp_path, True)
    assert saved_lesions() == 1


def test_a_result_without_its_file_opens_only_on_its_own_scan(tmp_path):
    phantom = lesion_phantom()
    user = open_on(phantom.volume)
    accept_box(user, phantom.box)
    results = user.section("Report and results")
    results.click("Save result…", tmp_path)
    user.set("PET", add_scan(lesion_phantom(contrast=5).volume, "Other"))
    results.click("Open result…", tmp_path)
    assert "Load this result's scan" in results.text() and not drawn(user)
    user.set("PET", add_scan(phantom.volume, "Again"))
    results.click("Open result…", tmp_path)
    assert dice(drawn(user)["Lesion 1"].full(), phantom.truth) > 0.9


def test_an_old_result_opens_on_the_scan_as_it_was_read_and_not_on_the_loaded_one(tmp_path):
    old = stored(tmp_path, beds=3, reading={"scan_time": "10:10"})
    user = open_on(petseg.read_volume(tmp_path / "pet"))
    user.section("Report and results").click("Open result…", old)
    assert user.logic.read.findings().lesions[0].uptake.max == pytest.approx(7.29, abs=0.01)


def test_boxes_are_saved_only_for_a_file_that_they_fit(scene, tmp_path):
    phantom = lesion_phantom()
    write_image(phantom.volume, tmp_path / "pet.nrrd")
    user = open_module(MODULE)
    user.set("PET", slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / "pet.nrrd"), "PET"))
    choose_method(user, "FHMC")
    accept_box(user, phantom.box)
    results = user.section("Report and results")
    results.set("Case ID", "a")
    results.click("Add boxes to case list…", tmp_path / "cases.csv")
    saved = (tmp_path / "cases.csv").read_bytes()
    assert b"pet.nrrd" in saved
    user.logic.pet.SetOrigin(np.add(user.logic.pet.GetOrigin(), 3))
    results.click("Add boxes to case list…", tmp_path / "cases.csv")
    assert "would not fit" in results.text() and (tmp_path / "cases.csv").read_bytes() == saved


def test_the_manuals_scripts_run(pair, scene, tmp_path, capsys):
    pet, follow_up = (add_scan(phantom.volume, "PET") for phantom in pair)
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    markups.set_box(roi, pair[0].boxes[0], pet)
    manual = (Path(__file__).resolve().parents[2] / "docs/slicer.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"^```py\n(.*?)^```", manual, re.DOTALL | re.MULTILINE))
    exec(script, {"pet": pet, "follow_up": follow_up, "roi": roi, "folder": tmp_path})
    assert capsys.readouterr().out.endswith("\nPMR\n") and (tmp_path / "result.json").exists()


def test_an_accepted_candidate_is_not_reported_as_cancelled(pair, monkeypatch):
    user = open_on(pair[0].volume)
    find = user.section("Find lesions")
    find.click("Find")
    find.click_row(2)

    def cancel(*_):
        raise Cancelled

    monkeypatch.setattr("PETSegLib.logic.lesion.reader.accept_candidate", cancel)
    user.click("Accept")
    assert "Cancelled" not in find.text() and len(table(user)) == 1
