"""How the whole-body figures of two scans differ, where they can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass

from petseg.base import units
from petseg.lesion.findings import Findings
from petseg.measures.lean import as_sul, sul_unit
from petseg.measures.peak import TRUE_SPHERE
from petseg.measures.tracer import tracer_in
from petseg.workflows.lesions.references import hottest
from petseg.workflows.response.courses import UPTAKE_LEFT, Course, with_status


@dataclass(frozen=True)
class Change:
    """One figure on both scans. `percent` is None where either lacks it or they may not be compared."""

    label: str
    unit: str
    baseline: float | None
    follow_up: float | None
    percent: float | None
    refusal: str = ""
    """Why the two figures may not be compared."""


def changes_between(baseline: Findings, follow_up: Findings, courses: Sequence[Course]) -> dict[str, Change]:
    """Return the change in the highest SULpeak and maximum, and in total MTV and TLG."""
    left = with_status(courses, UPTAKE_LEFT)
    unmarked = [each.after for each in left]
    of_tracer = "The scans used different tracers." if len(tracers_of(baseline, follow_up)) > 1 else ""
    comparable = baseline.unit == follow_up.unit and baseline.unit in units.STANDARDISED
    of_unit = "" if comparable else "Uptake can be compared only between scans in the same kind of SUV."
    of_lean = "" if sul_unit(baseline.unit) == sul_unit(follow_up.unit) else of_unit
    of_peak = peak_refusal(baseline, follow_up, left)
    before, after = _methods(baseline), _methods(follow_up)
    of_method = ""
    if before and after and before != after:
        of_method = f"The scans were contoured by different methods ({', '.join(before)}, then {', '.join(after)})."
    elif left and not after:
        of_method = "Uptake is left at the baseline's sites, but it has no contour."
    peaks = (
        as_sul(hottest(baseline, "peak"), baseline.unit, baseline.source),
        as_sul(hottest(follow_up, "peak", unmarked), follow_up.unit, follow_up.source),
    )
    unit = baseline.unit if baseline.unit == follow_up.unit else f"{baseline.unit}, then {follow_up.unit}"
    maxima = hottest(baseline, "max"), hottest(follow_up, "max", unmarked)
    first, second = baseline.totals, follow_up.totals
    return {
        "sul_peak": _change("Highest SULpeak", sul_unit(baseline.unit), *peaks, of_tracer or of_peak or of_lean),
        "max": _change("Highest maximum", unit, *maxima, of_tracer or of_unit),
        "mtv_ml": _change("Total MTV", "ml", first.mtv_ml, second.mtv_ml, of_tracer or of_method),
        "tlg": _change("Total TLG", f"{unit} × ml", first.tlg, second.tlg, of_tracer or of_method or of_unit),
    }


def tracers_of(baseline: Findings, follow_up: Findings) -> list[str]:
    """Return the different tracers that the scans name, the baseline's first."""
    named = (tracer_in(each.source) for each in (baseline, follow_up))
    return list({tracer.casefold(): tracer for tracer in named if tracer}.values())


def peak_refusal(baseline: Findings, follow_up: Findings, left: Sequence[Course]) -> str:
    """Return why the peaks may not be compared, or "". That arises where 0.2.0's could not be measured again."""
    scans = {"baseline": baseline, "follow-up": follow_up}
    uptakes = [(name, lesion.uptake) for name, each in scans.items() for lesion in each.tumours if lesion.uptake]
    old = [(name, uptake) for name, uptake in uptakes if uptake.peak_definition != TRUE_SPHERE]
    remedy = "and its scan is not at hand to measure them again."
    if old and (left or len(old) < len(uptakes)):
        return f"The {old[0][0]}'s peaks have PETSeg 0.2.0's definition, unlike the other scan's, {remedy}"
    if wrong := [name for name, uptake in old if uptake.peak > uptake.max * (1 + 1e-6)]:
        return f"The {wrong[0]}'s peaks, from PETSeg 0.2.0, take in a hotter neighbour, {remedy}"
    return ""


def parameters_differ(baseline: Findings, follow_up: Findings) -> bool:
    """Tell whether two scans that were contoured by the same methods had them set differently."""
    before, after = (
        {repr(lesion.request.settings.parameters()) for lesion in each.tumours} for each in (baseline, follow_up)
    )
    return _methods(baseline) == _methods(follow_up) and before != after


def percent_change(before: float | None, after: float | None) -> float | None:
    return None if not before or after is None else 100 * (after / before - 1)


def _methods(findings: Findings) -> list[str]:
    """Another learned prior makes `auto` another method. Only the contour's rule names its version."""
    rules = (
        (each.method, each.contour_rule if each.learned_prior else each.metabolic_rule) for each in findings.tumours
    )
    return sorted({f"{method}: {rule}" for method, rule in rules})


def _change(label: str, unit: str, before: float | None, after: float | None, refusal: str) -> Change:
    return Change(label, unit, before, after, None if refusal else percent_change(before, after), refusal)
