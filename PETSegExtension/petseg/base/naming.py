"""Structures' names: what a name says that a structure is, and default names after AAPM TG-263."""

import re
import unicodedata

from petseg.base.anatomy import ANATOMY_OF_TYPE, HEART, LEFT, LUNG, RIGHT, Anatomy, organ
from petseg.base.structure import SHORT_NAME_LENGTH, TARGET_TYPES

# The SNOMED CT code and meaning of each organ, and its other spellings in small letters without spaces.
_ORGANS = (
    (HEART.kind.value, "Heart", "herz coeur corazon cuore"),
    ("15825003", "Aorta", ""),
    ("89837001", "Bladder", "urinarybladder blase harnblase vessie vejiga"),
    ("12738006", "Brain", "gehirn hirn cerveau"),
    ("15926001", "Brainstem", "hirnstamm"),
    ("76752008", "Breast", ""),
    ("71854001", "Colon", ""),
    ("38848004", "Duodenum", ""),
    ("32849002", "Esophagus", "oesophagus osophagus oesophage"),
    ("71341001", "Femur", ""),
    ("28231008", "Gallbladder", ""),
    ("64033007", "Kidney", "niere rein rinon"),
    ("4596009", "Larynx", ""),
    ("10200004", "Liver", "leber foie higado fegato"),
    (LUNG.kind.value, "Lung", "lunge poumon pulmon polmone"),
    ("91609006", "Mandible", "bonemandible"),
    ("15776009", "Pancreas", ""),
    ("45289007", "Parotid gland", "parotid parotis parotide"),
    ("41216001", "Prostate", "prostata"),
    ("34402009", "Rectum", "rektum"),
    ("2748008", "Spinal cord", "cord myelon ruckenmark rueckenmark moelle medula midollo"),
    ("78961009", "Spleen", "milz"),
    ("69695003", "Stomach", "magen"),
    ("69748006", "Thyroid", "glndthyroid thyroidgland"),
    ("44567001", "Trachea", ""),
    ("35039007", "Uterus", ""),
)
_CODED = {
    word: (value, meaning)
    for value, meaning, others in _ORGANS
    for word in (meaning.lower().replace(" ", ""), *others.split())
}


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NORMAL = frozenset(_CODED) | _vocabulary(
    """adrenal airway anus artery atrium background blood bloodpool bone bowel brachialplex bronchus bulb canal carina
    carotid cauda cava cavity cerebellum chestwall chiasm cochlea constrict constrictor cornea eye femoral glnd glottis
    heart hippocampus humerus ileum intestine jejunum lacrimal len lip marrow mediastinum musc muscle myocardium nerve
    nrv oar organ ovary pericardium pharynx pituitary plexus prv retina rib sacrum sigmoid skin skull spinal spine stem
    submand submandibular testis tongue ureter urethra vagina vein ventricle vertebra vertebrae ves vesicle vessel"""
)
_PARTS = _vocabulary(
    """a v ant anterior arch asc ascending bag base both brachial chest combined contra desc descending equina gland
    great head i inf inferior ipsi large lll lobe lower lul middle neck optic oral penile pool post posterior pulmonary
    ref reference rll rml rul s seminal small sup superior t c total upper urinary vena wall"""
)
_SIDES = dict.fromkeys(("l", "lt", "left", "li", "links"), LEFT) | dict.fromkeys(("r", "rt", "right", "re"), RIGHT)
_FILLERS = _vocabulary(
    """auto case contour ct edited final gt id label labelmap manual map mask p pet pt roi seg segment segmentation
    structure sub subject truth voi whole"""
)
_BODY = _vocabulary("body external outline outer patient aussenkontur korper")
_TUMOUR = _vocabulary(
    """cancer carcinoma focus hotspot lesion lymphnode lymphoma mass met meta metastase metastasis mtv neoplasm nodal
    node nodule primary recurrence sarcoma tumeur tumor tumour"""
)
_TARGET = re.compile(r"[gcp]tv|(?<![a-z])itv", re.IGNORECASE)
_GROWN = re.compile(r"\+\s*\d|\d\s*[cm]m|margin|expan", re.IGNORECASE)
_MINUS_TARGET = re.compile(r"(.+?)[\s_]*(?:-|minus|sub)[\s_]*i?[gcpi]tv", re.IGNORECASE)
_BONE_AT_LEVEL = re.compile(r"bone[\W_]*[ctls]\d", re.IGNORECASE)  # "Bone_L4" is how a bone lesion is named.
_LISTED_PLACES = ("liver", "spleen", "brain", "stomach", "lung", "kidney")  # TG-263's list has no parts of the body.
_PLACES = "|".join(("head", "neck", "chest", "abdomen", "pelvis", "thigh", "leg", "shoulder", "arm", *_LISTED_PLACES))
_BY_PLACE = re.compile(rf"(?:(left|right) )?({_PLACES})(?: (\d+))?")  # As PETSeg names a lesion.
_UNNAMED = re.compile(r"(?:Lesion|Structure|mask)(?: (\d+))?")


def identified(name: str, stated_type: str = "", anatomy: Anatomy | None = None) -> tuple[str, Anatomy | None]:
    """Return a structure's ROI type and anatomy, from what its file states and from its name. "" is an unknown type.

    A stated type holds, except that some programs call everything an organ. An organ's code is taken from a name only
    if the whole name means that organ, so "node near heart" is no heart.
    """
    if anatomy and anatomy.says_nothing:
        anatomy = None
    named_type, named_anatomy = _by_name(name)
    if stated_type not in ("", "ORGAN"):
        roi_type = stated_type
    elif named_type in TARGET_TYPES and (_TARGET.search(name) or not (stated_type or anatomy)):
        roi_type = named_type
    else:
        roi_type = _by_code(anatomy, named_type) if anatomy else stated_type or named_type
    if anatomy and anatomy.is_abnormal and roi_type != "GTV":
        anatomy = None
    return roi_type, anatomy or (None if roi_type in TARGET_TYPES else named_anatomy)


def mentions_an_organ(name: str) -> bool:
    return any(_is_in(_NORMAL, word) for word in _words(name))


def default_name(name: str, roi_type: str) -> str:
    """Return TG-263's name for a target that the user has not named, so "GTV2" for "Lesion 2".

    A tumour that went out as "liver" could be taken for the organ, so it becomes "GTV_Liver". A place that TG-263 does
    not list follows a caret, as in "GTV^Neck_L".
    """
    if roi_type not in TARGET_TYPES:
        return name
    if unnamed := _UNNAMED.fullmatch(name):
        return roi_type + (unnamed[1] or "")
    if placed := _BY_PLACE.fullmatch(name):
        side, place, number = placed.groups("")
        mark = "_" if place in _LISTED_PLACES else "^"
        return f"{roi_type}{number}{mark}{place.capitalize()}" + (f"_{side[0].upper()}" if side else "")
    return name


def margin_name(name: str, roi_type: str, reach_mm: float | None) -> str:
    """Return the name of a structure's margin. An organ's name gives `reach_mm`, if that is the same all round."""
    if roi_type in TARGET_TYPES and name[:3].upper() in TARGET_TYPES:
        return roi_type + name[3:]
    name = "_".join(name.split())
    if roi_type in TARGET_TYPES:
        return f"{roi_type}_{name}"[:SHORT_NAME_LENGTH]
    root, side = (name[:-2], name[-2:]) if name.endswith(("_L", "_R")) else (name, "")  # The side stays last.
    if reach_mm and reach_mm % 1 == 0:
        for reach in (f"{reach_mm:02.0f}", f"{reach_mm:.0f}"):
            if len(whole := f"{root}_PRV{reach}{side}") <= SHORT_NAME_LENGTH:
                return whole
    ending = f"_PRV{side}"
    return root[: SHORT_NAME_LENGTH - len(ending)].rstrip("_") + ending


def _by_code(anatomy: Anatomy, named_type: str) -> str:
    for roi_type, known in ANATOMY_OF_TYPE.items():
        if anatomy.kind.value == known.kind.value:
            return roi_type
    if anatomy.is_abnormal:
        return "GTV"
    return named_type or _by_name(anatomy.kind.meaning)[0] or "ORGAN"


def _by_name(name: str) -> tuple[str, Anatomy | None]:
    if (minus := _MINUS_TARGET.match(name)) and (rest := _by_name(minus[1])[0]) in ("ORGAN", "EXTERNAL"):
        return "ORGAN" if rest == "ORGAN" else "AVOIDANCE", None  # TG-263 writes lung without tumour as "Lungs-GTV".
    words = [word for word in _words(name) if not _is_in(_FILLERS, word)]
    target = match[0].upper() if (match := _TARGET.search(name)) else ""
    if target or any(_is_in(_TUMOUR, word) for word in words):
        is_wider = target in ("CTV", "ITV") or "bed" in words or _GROWN.search(name)
        return "PTV" if target == "PTV" else "CTV" if is_wider else "GTV", None
    if _BONE_AT_LEVEL.match(name):
        return "", None
    if words and _BODY.issuperset(words) and (words != ["patient"] or name.isalpha()):
        return "EXTERNAL", None
    sides = {_SIDES[word] for word in words if word in _SIDES}
    words = [word for word in words if word not in _SIDES and word != "patient"]
    if coded := _CODED.get("".join(words)) or _CODED.get("".join(words).removesuffix("s")):
        return "ORGAN", organ(*coded, sides.pop() if len(sides) == 1 else None)
    if mentions_an_organ(name) and all(_is_in(_NORMAL | _PARTS, word) for word in words):
        return "ORGAN", None
    return "", None


def _words(name: str) -> list[str]:
    """Split at capitals, digits and punctuation, and drop accents."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", plain)]


def _is_in(vocabulary: frozenset[str], word: str) -> bool:
    return word in vocabulary or word.removesuffix("s") in vocabulary
