"""What each set of criteria goes by, and what it concludes."""

from dataclasses import dataclass, field

from petseg.lesion.findings import Findings
from petseg.measures.comparability import Condition
from petseg.measures.percist import ReadersWord
from petseg.workflows.lesions.references import hottest
from petseg.workflows.response.changes import Change
from petseg.workflows.response.courses import NEW, NOT_COVERED, UPTAKE_LEFT, Course, names_of, with_status
from petseg.workflows.response.sites import Tracking


@dataclass(frozen=True, eq=False)
class Evidence:
    baseline: Findings
    follow_up: Findings
    tracking: Tracking
    courses: list[Course]
    changes: dict[str, Change]
    word: ReadersWord

    @property
    def left(self) -> list[Course]:
        """The baseline's lesions that count as disease although the follow-up has no contour there."""
        return with_status(self.courses, UPTAKE_LEFT)

    def hottest_after(self, figure: str) -> float | None:
        """Return the follow-up's highest "max" or "peak", with any uptake that is left with no contour."""
        return hottest(self.follow_up, figure, [each.after for each in self.left])

    @property
    def sites_measured(self) -> bool:
        return any(site.residual for site in self.tracking.sites.values())

    @property
    def seen_new(self) -> list[Course]:
        """The follow-up's lesions where the baseline scan shows nothing, or that the reader has paired with none."""
        return [
            each
            for each in with_status(self.courses, NEW)
            if each.by_reader or self.tracking.origins[each.follow_up[0]].residual
        ]

    @property
    def new_lesion(self) -> bool:
        """The reader's answer, or until there is one, whether the scans show a new lesion."""
        return bool(self.seen_new) if self.word.new_lesion is None else self.word.new_lesion

    @property
    def gaps(self) -> list[str]:
        """Why no criteria can be applied: there was no disease, or the follow-up does not show all of it."""
        if not self.baseline.tumours:
            return ["The baseline has no lesion."]
        missed = [each for each in with_status(self.courses, NOT_COVERED) if each.baseline]
        return [f"The follow-up scan does not cover the site of {names_of(missed)}."] if missed else []


@dataclass(frozen=True)
class Verdict:
    category: str
    by_figures: str | None
    reasons: list[str]
    asked: list[str] = field(default_factory=list)
    """The fields of `ReadersWord` that could change the category."""
    conditions: list[Condition] = field(default_factory=list)
