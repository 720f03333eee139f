"""A response as a folder: from two result folders, to `result.json` and a report."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from petseg.base.progress import Progress, no_progress, tracked
from petseg.base.volume import Volume
from petseg.files.output import RESULT_FILE, refuse_existing, staged_folder
from petseg.files.result_json import result_document, write_result
from petseg.lesion.findings import Findings
from petseg.measures.lean import as_sul
from petseg.measures.percist import CATEGORY_NAMES, NOT_ASSESSABLE, QUESTIONS
from petseg.reports import page
from petseg.reports.columns import heading, shown
from petseg.reports.overlay import AMBER, RED, Outline, captioned, three_planes
from petseg.workflows.findings_folder import REPORT_FILE, read_scan_of
from petseg.workflows.findings_report import findings_picture, scan_facts
from petseg.workflows.response import Response
from petseg.workflows.sites import SEARCH_MARGIN_MM, Site

RESPONSE_FILES = (RESULT_FILE, REPORT_FILE)
CHANGE_HEADINGS = ("Figure", "Baseline", "Follow-up", "Change")
_MET = {True: "met", False: "NOT MET", None: "not checked"}


def scan_if_at_hand(findings: Findings, path: Path | None = None, progress: Progress = no_progress) -> Volume | None:
    """Return a stored read's scan, or None if it is no longer where it was and no `path` is given."""
    return (
        read_scan_of(findings, path, progress)
        if path or (findings.image and Path(findings.image.path).exists())
        else None
    )


def headline(response: Response) -> str:
    text = CATEGORY_NAMES[response.category]
    if response.category == NOT_ASSESSABLE and response.category_by_figures:
        text += f"; the figures alone give {response.category_by_figures}"
    return text + (", provisional until the reader answers" if response.questions else "")


def change_rows(response: Response) -> list[tuple[str, ...]]:
    """Return text for the cells under `CHANGE_HEADINGS`."""
    return [
        (
            heading(each.label, each.unit),
            shown(each.baseline),
            shown(each.follow_up),
            f"Not given. {each.refusal}" if each.refusal else "-" if each.percent is None else f"{each.percent:+.0f} %",
        )
        for each in response.changes.values()
    ]


def condition_rows(response: Response) -> list[tuple[str, ...]]:
    return [(each.name, _MET[each.met], each.detail) for each in response.conditions]


def deauville_line(response: Response) -> str:
    score = "none" if response.deauville is None else f"{response.deauville}, for the reader to confirm"
    return f"Suggested Deauville score: {score}. {response.deauville_reason}"


def refuse_taken(folder: Path, *, overwrite: bool) -> None:
    refuse_existing([folder / name for name in RESPONSE_FILES], overwrite=overwrite)


def save_response(
    response: Response,
    folder: str | Path,
    *,
    baseline_scan: Volume | None = None,
    follow_up_scan: Volume | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write `result.json` and `report.html`, which has pictures of the scans that are given."""
    folder = Path(folder)
    refuse_taken(folder, overwrite=overwrite)
    with staged_folder(folder, overwrite=overwrite) as scratch:
        (scratch / REPORT_FILE).write_text(_report(response, baseline_scan, follow_up_scan, progress), encoding="utf-8")
        write_result(scratch, _document(response))


def _document(response: Response) -> dict[str, Any]:
    follow_up = response.follow_up
    return result_document(
        "response",
        follow_up.unit,
        follow_up.source,
        response.flags,
        baseline_source=asdict(response.baseline.source),
        category=response.category,
        provisional=bool(response.questions),
        category_by_figures=response.category_by_figures,
        reasons=response.reasons,
        questions=response.questions,
        answers=asdict(response.word),
        changes={key: asdict(change) for key, change in response.changes.items()},
        conditions=[asdict(condition) for condition in response.conditions],
        deauville={"suggested": response.deauville, "reason": response.deauville_reason},
        sites=[site_figures(site, follow_up) for site in response.sites],
    )


def site_figures(site: Site, follow_up: Findings) -> dict[str, Any]:
    return {
        "name": site.name,
        "baseline_sul_peak": site.baseline_sul_peak,
        "sul_peak": as_sul(site.peak, follow_up.unit, follow_up.source),
        "max": site.max,
        "peak": site.peak,
    }


def _report(response: Response, before: Volume | None, after: Volume | None, progress: Progress) -> str:
    reads = response.baseline, response.follow_up
    scans = [
        (name, first, second)
        for (name, first), (_, second) in zip(*(scan_facts(each.source) for each in reads), strict=True)
        if first or second
    ]
    answers = [
        (QUESTIONS[name], "yes" if said else "no") for name, said in asdict(response.word).items() if said is not None
    ]
    pictures = [
        page.embedded(captioned(findings_picture(scan, findings), [name]), name)
        for name, scan, findings in zip(CHANGE_HEADINGS[1:3], (before, after), reads, strict=True)
        if scan
    ]
    return page.page(
        "PET response by PERCIST 1.0",
        page.tag("h2", headline(response)),
        *(page.tag("p", reason) for reason in response.reasons),
        page.notices(f"For the reader to answer: {question}" for question in response.questions.values()),
        page.facts(answers),
        page.table(CHANGE_HEADINGS, change_rows(response)),
        page.tag("p", deauville_line(response)),
        page.notices(flag.message for flag in response.flags),
        page.tag("h2", "Comparability"),
        page.table(("Condition", "State", "Baseline, then follow-up"), condition_rows(response)),
        *([page.table(("", *CHANGE_HEADINGS[1:3]), scans)] if scans else []),
        *pictures,
        *([page.tag("h2", "The baseline's sites on the follow-up")] if after and response.sites else []),
        *(
            _site_section(site, after, response.follow_up)
            for site in tracked(response.sites, progress, "Drawing")
            if after
        ),
    )


def _site_section(site: Site, after: Volume, follow_up: Findings) -> page.Html:
    figures, name = site_figures(site, follow_up), site.name
    if site.max is None:
        return page.tag("p", f"{name}: the follow-up does not cover this site.")
    outlines = [Outline(site.region, AMBER, f"Baseline contour + {SEARCH_MARGIN_MM:g} mm")]
    outlines += [Outline(lesion.contour, RED, "Follow-up lesions") for lesion in follow_up.lesions]
    points = site.region.points_lps()
    top = max([site.max, *(2 * reference.mean for reference in follow_up.references.values())])
    planes = three_planes(after, outlines, points.mean(axis=0), 2 * np.ptp(points, axis=0).max() + 20, (top, 0))
    course = f"SULpeak {shown(figures['baseline_sul_peak'])}, now {shown(figures['sul_peak'])}"
    line = f"{name}: {course}; maximum now {shown(site.max)}. Black is {shown(top)} ({after.unit})."
    return page.tag("p", page.embedded(captioned(planes, [line], outlines), name))
