"""How long the dose had decayed at the moment that each slice's values refer to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np

from petseg.base.errors import Flag
from petseg.base.reading_options import ReadingOptions, parse_time
from petseg.dicom.plane import acquisition_start, duration_s
from petseg.dicom.tags import Tags, parse_clock, parse_datetime, tag_name

_DAY, _HOUR = timedelta(days=1), timedelta(hours=1)
_AGREEMENT = timedelta(seconds=30)  # Times that differ by less change an F-18 SUV by under 0.3 %.
_MAX_HALF_LIVES = 10  # A thousandth of the dose is left: too little to image.
_ANY_DAY = date(2000, 1, 1)  # Stands in where both times are clock times, and only their difference counts.


class NoSuv(Exception):
    """SUV cannot be computed. The message completes "The scan has no SUV, because ..."."""


@dataclass(frozen=True)
class Decay:
    left: np.ndarray
    """For each slice, the fraction of the dose that had not decayed."""
    flags: tuple[Flag, ...] = ()


def lacking(what: str, keyword: str, option: str) -> str:
    return f"{what} ({tag_name(keyword)}, or give {option})"


def radiopharmaceutical(tags: Tags) -> Tags:
    return tags.item("RadiopharmaceuticalInformationSequence")


def decay_correction(tags: Tags) -> str:
    """Return "START", "ADMIN", "NONE" or, if unknown, "". Enhanced PET names its moment, which counts as START."""
    return tags.text("DecayCorrection") or {"YES": "START", "NO": "NONE"}.get(tags.text("DecayCorrected"), "")


def decay_at(planes: Sequence[Tags], series: Sequence[Tags], options: ReadingOptions) -> Decay:
    """Return the decay for `planes`, which are all or one frame of `series`."""
    first = series[0]
    correction = "START" if options.scan_time else decay_correction(first)
    if correction == "ADMIN":
        return Decay(np.ones(len(planes)))
    if correction not in ("START", "NONE"):
        raise NoSuv(f"it lacks {lacking('the kind of decay correction', 'DecayCorrection', '--scan-time')}")
    half_life_s = options.half_life_s or radiopharmaceutical(first).positive("RadionuclideHalfLife")
    if not half_life_s:
        raise NoSuv(f"it lacks {lacking('the half-life', 'RadionuclideHalfLife', '--half-life')}")
    rate = math.log(2) / half_life_s
    flags: tuple[Flag, ...] = ()
    if options.scan_time:
        moments = [_typed_scan_time(options, series)] * len(planes)
    elif correction == "NONE":
        moments = [_mean_activity_moment(plane, rate) for plane in planes]
    else:
        moment, flags = _correction_moment(series, rate)
        moments = [moment] * len(planes)
    injection, date_flags = injection_moment(first, options, min(moments), half_life_s)
    elapsed_s = np.array([(moment - injection).total_seconds() for moment in moments])
    # A dynamic scan may start before the injection, but no scan ends before it.
    too_early = elapsed_s.max() < -(_HOUR.total_seconds() if _is_dynamic(first) else 60)
    if too_early or elapsed_s.min() > _MAX_HALF_LIVES * half_life_s:
        raise NoSuv(
            f"its times put the scan {abs(elapsed_s.min()) / 60:,.0f} min {'before' if too_early else 'after'} "
            "the injection, which cannot be (give --injection-time or --scan-time)"
        )
    return Decay(np.exp(-rate * elapsed_s), flags + date_flags)


def scan_start(series: Sequence[Tags]) -> datetime | None:
    """Return the earliest acquisition, or failing that the series' own time."""
    starts = filter(None, map(acquisition_start, series))
    return min(starts, default=None) or series[0].moment("SeriesDate", "SeriesTime")


def injection_moment(
    tags: Tags, options: ReadingOptions, scan: datetime, half_life_s: float | None
) -> tuple[datetime, tuple[Flag, ...]]:
    """Return when the tracer was given, for a scan at about `scan`."""
    drug = radiopharmaceutical(tags)
    stamp, clock_text = drug.text("RadiopharmaceuticalStartDateTime"), drug.text("RadiopharmaceuticalStartTime")
    dated, clock = tags.stamp(stamp) or parse_datetime(stamp[:8], clock_text), parse_clock(clock_text)
    if options.injection_time:
        if isinstance(typed := parse_time(options.injection_time), datetime):
            return typed, ()
        dated, clock = dated and datetime.combine(dated, typed), typed
    lasts_days = (half_life_s or 0) > _DAY.total_seconds() / 4  # Cu-64, Zr-89 and I-124 are imaged days later.
    if dated and (lasts_days or -_HOUR <= scan - dated < _DAY - _HOUR):
        return dated, ()
    if not (clock := clock or (dated.time() if dated else None)):
        raise NoSuv(f"it lacks {lacking('the injection time', 'RadiopharmaceuticalStartTime', '--injection-time')}")
    if lasts_days:
        needed = lacking("the injection's date", "RadiopharmaceuticalStartDateTime", "--injection-time")
        raise NoSuv(f"its nuclide lasts for days and it lacks {needed}")
    message = "The injection's date does not fit the scan's, as after anonymisation, so SUV uses the clock times."
    return _last_before(clock, scan), (Flag("injection_date", message),) if dated and not options.injection_time else ()


def _is_dynamic(tags: Tags) -> bool:
    return "DYNAMIC" in tags.text("SeriesType") + tags.text("ImageType")


def _last_before(clock: time, scan: datetime) -> datetime:
    """Put a clock time on the scan's day, or the day before. A dynamic scan may start a little before it."""
    latest = scan + _HOUR
    moment = datetime.combine(latest, clock)
    return moment - _DAY if moment > latest else moment


def _typed_scan_time(options: ReadingOptions, series: Sequence[Tags]) -> datetime:
    typed = parse_time(options.scan_time or "")
    if isinstance(typed, datetime):
        return typed
    if start := scan_start(series):
        return _nearest(typed, start)
    injection = parse_time(options.injection_time) if options.injection_time else None
    if isinstance(injection, datetime):
        return _last_before(typed, injection + _DAY - 2 * _HOUR)
    return datetime.combine(_ANY_DAY, typed)


def _nearest(clock: time, near: datetime) -> datetime:
    moment = datetime.combine(near, clock)
    return moment + round((near - moment) / _DAY) * _DAY


def _mean_activity_moment(plane: Tags, rate: float) -> datetime:
    """Return the moment within a slice's acquisition at which the activity equalled its mean."""
    start, length_s = acquisition_start(plane), duration_s(plane)
    if not start or not length_s:
        keyword = "ActualFrameDuration" if start else "AcquisitionTime"
        raise NoSuv(f"it lacks {lacking('the time of each slice', keyword, '--scan-time')}")
    return start + timedelta(seconds=math.log(rate * length_s / -math.expm1(-rate * length_s)) / rate)


def _correction_moment(series: Sequence[Tags], rate: float) -> tuple[datetime, tuple[Flag, ...]]:
    """Return the moment that DecayCorrection START refers to, from the best evidence that the headers hold."""
    first = series[0]
    if stated := first.stamp(first.text("DecayCorrectionDateTime")):
        return stated, ()
    earliest = scan_start(series)
    # Only the private tags' clock counts, since anonymisers shift the public dates and overlook theirs.
    if ge_time := first.stamp(first.private(0x0009, 0x0D, "GEMS_PETD_01")):
        return _nearest(ge_time.time(), earliest or ge_time), ()
    if not earliest:
        raise NoSuv(f"it lacks {lacking('the time of the scan', 'SeriesTime', '--scan-time')}")
    if siemens_time := first.stamp(first.private(0x0071, 0x22, "SIEMENS MED PT")):
        moment = _nearest(siemens_time.time(), earliest)
        if abs(moment - earliest) < _HOUR - _AGREEMENT:  # Further off, it may be in another time zone.
            return moment, ()
    implied, series_time = _implied_start(series, rate), first.moment("SeriesDate", "SeriesTime")
    # A series time after the acquisition is that of a later reconstruction.
    if series_time and -timedelta(seconds=1) <= earliest - series_time < _DAY / 2:
        is_evidence = earliest != series_time and len(set(map(acquisition_start, series))) > 1
        longest_s = max(duration_s(plane) or 0 for plane in series)
        if not (implied and is_evidence and abs(implied - series_time).total_seconds() > longest_s):
            return series_time, ()
        message = "The beds' own times agree on another start than the series' time, so SUV takes theirs."
        return implied, (Flag("scan_time", message),)
    message = "The series' time is not that of the scan, so SUV takes the earliest acquisition as the scan's start."
    return (implied, ()) if implied else (earliest, (Flag("scan_time", message),))


def _implied_start(series: Sequence[Tags], rate: float) -> datetime | None:
    """Return the start that FrameReferenceTime counts from, if all slices agree on one."""
    offsets_ms = [plane.number("FrameReferenceTime") for plane in series]
    # GE counts to a frame's start, as must any scanner that writes 0; the others count to its mean activity.
    to_start = 0 in offsets_ms or series[0].text("Manufacturer").upper().startswith("GE")
    starts = []
    for plane, offset_ms in zip(series, offsets_ms, strict=True):
        begin = acquisition_start(plane)
        if not begin or offset_ms is None or not 0 <= offset_ms < 1e8 or not (to_start or duration_s(plane)):
            return None
        starts.append((begin if to_start else _mean_activity_moment(plane, rate)) - timedelta(milliseconds=offset_ms))
    starts.sort()
    return starts[len(starts) // 2] if starts[-1] - starts[0] <= _AGREEMENT else None
