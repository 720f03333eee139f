"""Readying two scans' findings for a comparison: refusing a wrong pair, measuring alike, and flagging doubts."""

from dataclasses import replace

from petseg.base.errors import Flag, InputError
from petseg.base.source import different_patients
from petseg.base.volume import Volume
from petseg.lesion.findings import Findings
from petseg.lesion.result import NO_LESION, Lesion
from petseg.measures.peak import TRUE_SPHERE, peak_in
from petseg.measures.reference_doubts import IMPLAUSIBLE_REFERENCE
from petseg.measures.tracer import tracer_of
from petseg.workflows.lesions.references import HOTTER_UPTAKE, UNREAD, measure_references
from petseg.workflows.lesions.scan import has_old_peaks, on_scale_of
from petseg.workflows.lesions.undecided import with_undecided_flag
from petseg.workflows.response.changes import parameters_differ, tracers_of

_REMEASURED = Flag("peaks_remeasured", "The peaks, stored by PETSeg 0.2.0, were measured again in a true 1 ml sphere.")
_OLD_PEAKS = Flag("old_peaks", "The peaks have PETSeg 0.2.0's definition, since the scan is not at hand.")


def brought_up_to_date(findings: Findings, scan: Volume | None, tracer: str | None) -> Findings:
    """Return findings with the tracer that the reader names and, given their scan, today's peaks and checks."""
    if tracer is not None:
        if not tracer_of(tracer):
            raise InputError(f"{tracer!r} names no tracer; give one such as FDG or PSMA.", "--tracer")
        findings = replace(findings, source=replace(findings.source, tracer=tracer))
    is_old = has_old_peaks(findings)
    if scan is None:
        return replace(findings, flags=(*findings.flags, _OLD_PEAKS)) if is_old and findings.lesions else findings
    findings = on_scale_of(findings, scan)
    centers = {kind: each.center_lps for kind, each in findings.references.items()}
    references, doubts = measure_references(replace(scan, source=findings.source), centers, [])
    flags = (*(flag for flag in findings.flags if flag.code != IMPLAUSIBLE_REFERENCE), *doubts)
    findings = replace(findings, references=references, flags=flags)
    if is_old:
        answers = tuple(_with_true_peak(each, scan) for each in findings.answers)
        findings = replace(findings, answers=answers, flags=(*flags, _REMEASURED))
    return with_undecided_flag(scan, findings)


def _with_true_peak(lesion: Lesion, scan: Volume) -> Lesion:
    if lesion.uptake is None:
        return lesion
    return replace(
        lesion, uptake=replace(lesion.uptake, peak=peak_in(scan, lesion.contour), peak_definition=TRUE_SPHERE)
    )


def refuse_wrong_pair(baseline: Findings, follow_up: Findings) -> None:
    before, after = baseline.source, follow_up.source
    if different_patients(before.patient_id, after.patient_id):
        raise InputError("The two results are of different patients: their patient IDs differ.")
    if before.scan_date and after.scan_date and after.scan_date < before.scan_date:
        raise InputError("The follow-up was scanned before the baseline; give the earlier result first.")
    for name, findings in (("baseline", baseline), ("follow-up", follow_up)):
        if UNREAD in findings.flags:
            raise InputError(
                f"The {name} holds only reference regions, which is not the same as no disease; mark its lesions, or "
                "else record that it has none.",
                "--no-lesion",
            )
        if findings.lesions and not findings.tumours:
            raise InputError(
                f"None of the {name}'s structures is a tumour, which is not the same as no disease; measure its "
                "tumours with the type GTV, or else give a result that has no lesion."
            )


def pair_flags(baseline: Findings, follow_up: Findings) -> list[Flag]:
    """Return the doubts about the two scans as a pair, and then each scan's own."""
    before, after = baseline.source, follow_up.source
    flags = []
    if not (before.patient_id and after.patient_id):
        flags.append(Flag("patient_unchecked", "A scan has no patient ID: make sure that both are of one patient."))
    if before.series_uid and before.series_uid == after.series_uid:
        flags.append(Flag("same_scan", "Both results were made on the same scan."))
    if not tracers_of(baseline, follow_up):
        flags.append(Flag("tracer_assumed", "Neither scan names its tracer, so FDG is assumed.", ("--tracer",)))
    if parameters_differ(baseline, follow_up):
        message = "The scans were contoured with different parameters, which alone changes MTV and TLG."
        flags.append(Flag("parameters_differ", message))
    if len({each.contour_rule for each in (*baseline.lesions, *follow_up.lesions) if each.learned_prior}) > 1:
        message = "The scans were contoured with different learned priors, which alone changes MTV and TLG."
        flags.append(Flag("priors_differ", message))
    for name, findings in (("Baseline", baseline), ("Follow-up", follow_up)):
        own = (flag for flag in findings.flags if flag.code not in (NO_LESION.code, HOTTER_UPTAKE))
        flags += [replace(flag, message=f"{name}: {flag.message}") for flag in own]
        for lesion in findings.tumours:
            flags += [replace(flag, message=f"{name}, {lesion.request.name}: {flag.message}") for flag in lesion.flags]
    return flags
