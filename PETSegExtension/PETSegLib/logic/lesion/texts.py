"""Results as the lines and tables that the panel shows. A table is its headings and its rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from slicer.i18n import tr as _

from petseg.base import units
from petseg.base.errors import Flag, InputError
from petseg.lesion.candidates import Candidate
from petseg.lesion.findings import Findings
from petseg.lesion.result import Lesion
from petseg.lesion.settings import METHODS
from petseg.measures.lean import as_sul
from petseg.measures.reference import LABELS
from petseg.reports.columns import Column, heading, shown, total_columns
from petseg.workflows.lesions.figures import figure_columns, lesion_figures, method_description
from petseg.workflows.lesions.references import deauville_lines

TextTable = tuple[Sequence[str], Sequence[Sequence[str]]]
NO_TABLE: TextTable = (), ()
_FIGURE_LINES = ("volume_ml", "max", "peak"), ("mtv_ml", "mean", "tlg")


def _unit(column: Column) -> str:
    """The name of a figure in SUV says so already."""
    return "" if column.unit.startswith(units.SUV_BW) else column.unit


def _heading(column: Column) -> str:
    return heading(column.label, _unit(column))


def _stated(columns: Iterable[Column], figures: Mapping[str, object]) -> str:
    """Return figures on one line. An unknown unit is named once, in the panel's warning."""
    return "    ".join(
        f"{each.label} {shown(figures[each.key])} {'' if 'unknown' in each.unit else _unit(each)}".strip()
        for each in columns
        if figures[each.key] is not None
    )


def _columns(unit: str, keys: Sequence[str]) -> list[Column]:
    return [column for column in figure_columns(unit) if column.key in keys]


def flag_lines(flags: Iterable[Flag]) -> str:
    return "\n".join(flag.message for flag in flags)


def rule_lines(lesion: Lesion) -> str:
    """Return the rule that gave each region."""
    lines = [
        _("Volume, maximum and peak are of the outline: {rule}").format(rule=lesion.contour_rule),
        _("MTV, mean and TLG are of the fill: {rule}").format(rule=lesion.metabolic_rule),
    ]
    return "\n".join([*lines, _("The learned prior was used.")] if lesion.learned_prior else lines)


def replacing_line(replaced: Lesion | None) -> str:
    """Return what accepting would replace."""
    if replaced is None:
        return ""
    if replaced.edited:
        line = _("Accept replaces {name}, and its edits by hand.")
    elif replaced.regrouped:
        line = _("Accept replaces {name}, whose split or merge is repeated only roughly.")
    else:
        line = _("Accept replaces {name}.")
    return line.format(name=replaced.request.name)


def figure_lines(lesion: Lesion) -> str:
    """Return the contour's figures, and under them the metabolic region's."""
    if lesion.uptake is None:
        return ""
    return "\n".join(_stated(_columns(lesion.unit, keys), asdict(lesion.uptake)) for keys in _FIGURE_LINES)


def lesion_table(findings: Findings) -> TextTable:
    columns = figure_columns(findings.unit)
    rows = [
        [lesion.request.name, *(shown(figures.get(column.key)) for column in columns), method_description(lesion)]
        for lesion, figures in zip(findings.answers, map(lesion_figures, findings.answers), strict=True)
    ]
    return [_("Name"), *map(_heading, columns), _("Method")], rows


def lesion_flag_lines(findings: Findings) -> str:
    return "\n".join(f"{lesion.request.name}: {flag.message}" for lesion in findings.answers for flag in lesion.flags)


def totals_line(findings: Findings) -> str:
    if not findings.answers:
        return _("No lesion has been accepted.")
    count = _("Lesions: {count}").format(count=len(findings.tumours))
    left = [findings.uncounted.sentence(findings.unit)] if findings.uncounted and findings.uncounted.spots else []
    return "\n".join([count, _stated(total_columns(findings.unit), asdict(findings.totals)), *left])


def methods_table(results: Mapping[str, Lesion | InputError], unit: str) -> TextTable:
    columns, rows = _columns(unit, ("volume_ml", "mtv_ml", "mean", "tlg")), []
    for method, result in results.items():
        if isinstance(result, InputError):
            figures, notes = {}, result.message
        else:
            figures = asdict(result.uptake) if result.uptake else {}
            notes = " ".join([f"{result.contour_rule}.", *(flag.message for flag in result.flags)])
        rows.append([METHODS[method].label, *(shown(figures.get(column.key)) for column in columns), notes])
    return [_("Method"), *map(_heading, columns), _("Rule and notes")], rows


def candidate_table(candidates: Mapping[int, Candidate]) -> TextTable:
    rows = [
        [f"{number} {_candidate_name(each)}".strip(), *map(shown, (each.max, each.region.volume_ml, each.hottest_lps))]
        for number, each in candidates.items()
    ]
    return [_("Candidate"), _("Max"), _("ml"), _("Position (LPS mm)")], rows


def _candidate_name(candidate: Candidate) -> str:
    return _("normal {organ}").format(organ=candidate.normal) if candidate.normal else candidate.place


def reference_flag_lines(findings: Findings) -> str:
    return flag_lines(flag for flag in findings.flags if flag.code == "implausible_reference")


def deauville_text(findings: Findings, named_tracer: str | None) -> str:
    source = replace(findings.source, tracer=named_tracer or findings.source.tracer)
    return " ".join(deauville_lines(replace(findings, source=source)))


def reference_table(findings: Findings) -> TextTable:
    unit, rows = findings.unit, []
    mean, *lean = _columns(unit, ("mean", "sul_mean"))
    for kind, each in findings.references.items():
        figures = each.mean, each.sd, each.max, *(as_sul(each.mean, unit, findings.source) for _column in lean)
        rows.append([LABELS[kind].capitalize(), *map(shown, figures)])
    return ["Region", *(f"{name} ({mean.unit})" for name in ("Mean", "SD", "Max")), *(c.heading for c in lean)], rows
